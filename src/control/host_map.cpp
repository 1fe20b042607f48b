#include "control/host_map.hpp"

#include <algorithm>

#include "control/archive.hpp"

namespace shoal::control {

HostMap::HostMap(const std::vector<HostRun>& runs) {
  for (const HostRun& run : runs) append(run.host, run.ranks);
}

// A stripe takes only whole runs. One that took part of a run would leave all that follow it out of
// step with the hosts.
void HostMap::append(HostId host, std::uint32_t ranks) {
  if (ranks == 0) return;
  if (size_ > 0 && (*this)[size_ - 1] == host) ranks += take_back_last_run();
  if (stripes_.empty() || !extend_last_stripe({host, ranks})) {
    stripes_.push_back({size_, static_cast<std::uint32_t>(host), 0, 1, ranks});
  }
  size_ += ranks;
}

bool HostMap::extend_last_stripe(HostRun run) {
  Stripe& stripe = stripes_.back();
  const std::uint32_t ranks = size_ - stripe.begin;
  if (run.ranks > stripe.run_ranks || ranks % stripe.run_ranks != 0) return false;
  const std::uint32_t runs = ranks / stripe.run_ranks;
  if (stripe.host_in_run(runs) == run.host) return true;
  const std::uint32_t distance = static_cast<std::uint32_t>(run.host) - stripe.first_host;
  if (runs == 1) stripe.host_step = distance;
  if (runs != stripe.hosts || distance != runs * stripe.host_step) return false;
  ++stripe.hosts;
  return true;
}

// Gives its length.
std::uint32_t HostMap::take_back_last_run() {
  Stripe& stripe = stripes_.back();
  const std::uint32_t runs_left = (size_ - 1 - stripe.begin) / stripe.run_ranks;
  const std::uint32_t length = size_ - stripe.begin - runs_left * stripe.run_ranks;
  size_ -= length;
  stripe.hosts = std::min(stripe.hosts, runs_left);
  if (runs_left == 1) stripe.host_step = 0;
  if (runs_left == 0) stripes_.pop_back();
  return length;
}

HostRun HostMap::run_from(std::uint32_t rank) const {
  const auto next = std::ranges::upper_bound(stripes_, rank, {}, &Stripe::begin);
  const Stripe& stripe = *std::prev(next);
  const std::uint32_t place = rank - stripe.begin;
  const std::uint32_t end = next == stripes_.end() ? size_ : next->begin;
  return {stripe.host_in_run(place / stripe.run_ranks),
          std::min(stripe.run_ranks - place % stripe.run_ranks, end - rank)};
}

HostMap::operator std::vector<HostId>() const {
  std::vector<HostId> hosts;
  hosts.reserve(size_);
  for (const HostRun run : *this) hosts.insert(hosts.end(), run.ranks, run.host);
  return hosts;
}

void fields(Archive& archive, HostMap::Stripe& stripe) {
  archive(stripe.begin, stripe.first_host, stripe.host_step, stripe.hosts, stripe.run_ranks);
}

void fields(Archive& archive, HostMap& map) {
  archive(map.stripes_, map.size_);
  std::uint32_t end = map.size_;
  for (auto stripe = map.stripes_.rbegin(); stripe != map.stripes_.rend(); ++stripe) {
    Archive::require(stripe->begin < end && stripe->hosts > 0 && stripe->run_ranks > 0);
    end = stripe->begin;
  }
  Archive::require(end == 0);
}

void Archive::transfer(std::vector<HostRun>& runs) {
  constexpr std::uint32_t first_ranks_max = 1 << 20;
  HostMap map(runs);
  transfer(map);
  // A few bytes can stand for any number of runs.
  require(map.size() <= first_ranks_max);
  if (reading_) runs.assign(map.begin(), map.end());
}

}  // namespace shoal::control
