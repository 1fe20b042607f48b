#include "mpi/comm/companions.hpp"

#include <set>

namespace shoal::mpi {

Companions::~Companions() {
  while (!ties_.empty()) ties_.pop_front();
}

std::vector<std::uint32_t> Companions::of(ProcessId self) {
  std::set<std::uint32_t> others;
  for (const Tie& tie : ties_) {
    const Group& members = *tie.members;
    for (int rank = 0; rank < members.size(); ++rank) others.insert(members[rank].index);
  }
  others.erase(self.index);
  return {others.begin(), others.end()};
}

}  // namespace shoal::mpi
