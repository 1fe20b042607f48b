// What the coordinator knows of the ranks in a checkpoint.
#pragma once

#include <string>
#include <vector>

#include "control/transit_messages.hpp"

namespace shoal::runtime {

struct SavedRank {
  control::ImageRecord image;
  control::UnreadInput input;
  std::vector<std::uint32_t> companions;  // that must restart on its host
};

struct SavedJob {
  std::uint32_t id = 0;  // of the job; process ids hold it, so a restart keeps it
  std::string folder;    // where the images are; absolute
  std::vector<SavedRank> ranks;
};

}  // namespace shoal::runtime
