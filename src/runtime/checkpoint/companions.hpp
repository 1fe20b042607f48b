#pragma once

#include "runtime/placement.hpp"

namespace shoal::runtime {

using RankGroup = std::vector<unsigned>;

// The ranks that must share a host, as places in `ranks`; largest first.
std::vector<RankGroup> companion_groups(const std::vector<SavedRank>& ranks);

// Changes a restart's placement so that ranks which must share a host do. A placement that suits
// them stays as it is. Throws an Error if the hosts' limits leave no room.
void gather_companions(JobSpec& job, const PlacementRules& rules);

}  // namespace shoal::runtime
