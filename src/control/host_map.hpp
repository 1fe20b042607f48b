// The host of each of a row of ranks. Ranks that fill hosts in turn, or go round them, take the
// same few bytes however many they are; each break in such a pattern adds a stripe.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <vector>

#include "base/ids.hpp"

namespace shoal::control {

class Archive;

// `ranks` consecutive ranks on one host.
struct HostRun {
  HostId host{};
  std::uint32_t ranks = 0;
};

class HostMap {
  // Runs of one length, on evenly spaced hosts and round again. The last run may be short.
  struct Stripe {
    std::uint32_t begin = 0;  // its first rank
    std::uint32_t first_host = 0;
    std::uint32_t host_step = 0;
    std::uint32_t hosts = 1;
    std::uint32_t run_ranks = 1;

    HostId host_in_run(std::uint32_t run) const {
      return HostId{first_host + run % hosts * host_step};
    }
    bool operator==(const Stripe&) const = default;
  };

 public:
  // Goes over the longest runs, in order.
  class Iterator {
   public:
    using iterator_category = std::input_iterator_tag;
    using value_type = HostRun;
    using difference_type = std::ptrdiff_t;
    using pointer = void;
    using reference = HostRun;

    Iterator(const HostMap& map, std::uint32_t rank) : map_(&map), rank_(rank) {}
    HostRun operator*() const { return map_->run_from(rank_); }
    Iterator& operator++() {
      rank_ += (**this).ranks;
      return *this;
    }
    bool operator==(const Iterator&) const = default;

   private:
    const HostMap* map_;
    std::uint32_t rank_;
  };

  HostMap() = default;
  HostMap(std::initializer_list<HostRun> runs) : HostMap(std::vector(runs)) {}
  HostMap(const std::vector<HostRun>& runs);

  void append(HostId host, std::uint32_t ranks = 1);

  // Of ranks.
  std::uint32_t size() const { return size_; }
  HostId operator[](std::uint32_t rank) const { return run_from(rank).host; }
  // The rest of that rank's run.
  HostRun run_from(std::uint32_t rank) const;
  Iterator begin() const { return {*this, 0}; }
  Iterator end() const { return {*this, size_}; }
  // The same hosts give the same stripes, however they were appended.
  bool operator==(const HostMap&) const = default;

  // By rank.
  operator std::vector<HostId>() const;

  friend void fields(Archive& archive, HostMap& map);

 private:
  friend void fields(Archive& archive, Stripe& stripe);

  bool extend_last_stripe(HostRun run);
  std::uint32_t take_back_last_run();

  std::vector<Stripe> stripes_;
  std::uint32_t size_ = 0;
};

}  // namespace shoal::control
