// Where processes are, and who waits to hear. The coordinator's askers are hosts, and its directory
// is the authority. A daemon's askers are its ranks.
#pragma once

#include <optional>
#include <set>
#include <unordered_map>
#include <utility>

#include "control/rank_messages.hpp"

namespace shoal::runtime {

template <class Asker>
class Directory {
 public:
  // Null until the process has published or ended, and while it has withdrawn.
  const control::Location* find(ProcessId process) const {
    const auto entry = known_.find(process);
    return entry == known_.end() ? nullptr : &entry->second;
  }

  // True if nobody else was waiting for that process.
  bool await(ProcessId process, Asker asker) {
    std::set<Asker>& askers = waiting_[process];
    const bool first = askers.empty();
    askers.insert(asker);
    return first;
  }

  std::set<Asker> take_askers(ProcessId process) {
    auto entry = waiting_.extract(process);
    return entry ? std::move(entry.mapped()) : std::set<Asker>{};
  }

  // Gives the entry as it now stands. A process that has ended stays so.
  const control::Location& publish(control::Location location) {
    control::Location& entry = entry_of(location.process, location.host);
    if (entry.fate == control::Fate::running) entry = std::move(location);
    return entry;
  }

  void withdraw(ProcessId process) {
    const control::Location* entry = find(process);
    if (entry && entry->fate == control::Fate::running) known_.erase(process);
  }

  // For a process that is gone for good, and whose end is on record elsewhere.
  void erase(ProcessId process) { known_.erase(process); }

  const control::Location& end(ProcessId process, HostId host, control::Fate fate) {
    control::Location& entry = entry_of(process, host);
    if (entry.fate == control::Fate::running) entry.fate = fate;
    return entry;
  }

 private:
  control::Location& entry_of(ProcessId process, HostId host) {
    return known_.try_emplace(process, control::Location{process, {}, 0, host, {}}).first->second;
  }

  std::unordered_map<ProcessId, control::Location> known_;
  std::unordered_map<ProcessId, std::set<Asker>> waiting_;
};

}  // namespace shoal::runtime
