// Who may leave MPI_Finalize. A rank waits there until all of its MPI_COMM_WORLD have come, for a
// peer may still need it. Spawned ranks have worlds of their own, and so can leave a job that goes
// on. A world is known by the number of its first rank.
#pragma once

#include <cstdint>
#include <unordered_map>
#include <utility>
#include <vector>

namespace shoal::runtime {

class Worlds {
 public:
  void add_worker(std::uint32_t world) { ++worlds_[world].workers; }

  void remove_worker(std::uint32_t world) {
    World& entry = worlds_.at(world);
    if (--entry.workers > 0) return;
    ready_.insert(ready_.end(), entry.waiting.begin(), entry.waiting.end());
    worlds_.erase(world);
  }

  void add_waiter(std::uint32_t world, std::uint32_t index) {
    const auto entry = worlds_.find(world);
    (entry == worlds_.end() ? ready_ : entry->second.waiting).push_back(index);
  }

  // For a rank that need wait for nobody.
  void add_ready(std::uint32_t index) { ready_.push_back(index); }
  std::vector<std::uint32_t> take_ready() { return std::exchange(ready_, {}); }

 private:
  struct World {
    std::size_t workers = 0;
    std::vector<std::uint32_t> waiting;
  };

  std::unordered_map<std::uint32_t, World> worlds_;
  std::vector<std::uint32_t> ready_;
};

}  // namespace shoal::runtime
