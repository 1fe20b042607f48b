// A job's open ports, and the roots that wait at them. It pairs those that accept with those that
// connect, in the order in which they came. It does no I/O and keeps no clock.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>

#include "base/clock.hpp"
#include "control/operations.hpp"
#include "runtime/checkpoint/saved_job.hpp"

namespace shoal::runtime {

class Ports {
 public:
  // Past these, a request fails.
  static constexpr std::size_t ports_max = 1 << 16;
  static constexpr std::size_t waiters_max = 1 << 16;

  struct Waiter {
    ProcessId process;
    std::uint64_t ticket = 0;
    std::uint32_t timeout_s = 0;
    Instant since;
    std::uint32_t context = 0;  // of one that accepts
    // Of one in another job: its link, and that job.
    std::uint64_t visitor = 0;
    std::optional<control::JobCard> card = {};
  };

  // It may not call back. A Meeting has the other job's card, but not this one's.
  using Answer = std::function<void(const Waiter& waiter, control::Outcome outcome)>;
  explicit Ports(Answer answer) : answer_(std::move(answer)) {}

  // These throw an Error of the class `port`.
  void open(std::uint64_t token, std::uint32_t owner);
  void close(std::uint64_t token);
  void accept(std::uint64_t token, Waiter waiter);
  void connect(std::uint64_t token, Waiter waiter);

  // Its ports close.
  void rank_gone(std::uint32_t index);
  void visitor_gone(std::uint64_t visitor);
  // Fails those that have waited too long. Says when to call it next.
  Instant expire(Instant now);

  decltype(SavedPorts::open) record() const;

 private:
  struct Port {
    std::uint32_t owner = 0;
    std::deque<Waiter> accepting = {};
    std::deque<Waiter> connecting = {};
  };

  Port& port_of(std::uint64_t token);
  void add(Port& port, std::deque<Waiter>& queue, Waiter waiter);
  void remove_if(const std::function<bool(const Waiter&)>& test);

  Answer answer_;
  std::map<std::uint64_t, Port> ports_;
};

}  // namespace shoal::runtime
