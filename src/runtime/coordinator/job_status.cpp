// A Job as `shoal status` shows it.
#include <array>

#include "runtime/coordinator/job.hpp"

namespace shoal::runtime {

namespace {

const char* host_state(const Roster::Host& host) {
  constexpr std::array states{"unused", "starting", "starting", "up", "gone"};
  if (host.standing == Roster::Host::Standing::withdrawn) return nullptr;
  return host.belongs() ? states.at(static_cast<std::size_t>(host.state)) : "drained";
}

}  // namespace

JobStatus Job::status() const {
  JobStatus status;
  status.state = awaits_recovery_ ? "starting"
                 : ending_        ? "ending"
                 : !running()     ? "starting"
                 : roster_.paused ? "paused"
                                  : "running";
  if (const Operation* const operation = agenda_.running()) status.operation = operation->name();
  status.queued_operations = agenda_.waiting();
  for (const Host& host : roster_.hosts) {
    status.hosts.push_back({host.spec.name, host.spec.slots, host_state(host)});
  }
  for (const Rank& rank : roster_.ranks) {
    status.ranks.push_back({rank.host, rank.pid, state_of(status.ranks.size()), rank.moves});
  }
  for (const auto& [index, candidate] : roster_.candidates) {
    if (!candidate.is_standby) continue;
    status.standbys.push_back(
        {candidate.host, candidate.pid, candidate.joined ? "waiting" : "starting"});
  }
  return status;
}

const char* Job::state_of(std::uint32_t index) const {
  const Rank& rank = roster_.ranks[index];
  if (rank.has_left) return nullptr;
  if (rank.lost) return "lost";
  if (rank.exited || rank.finalized) return rank.exited ? "exited" : "finalized";
  if (!rank.joined) return "starting";
  if (agenda_.running() && agenda_.running()->is_moving(index)) return "moving";
  return rank.working ? "running" : "finishing";
}

}  // namespace shoal::runtime
