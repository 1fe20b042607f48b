// What the coordinator knows of the ranks in a checkpoint.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/fd.hpp"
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
  // In a restart, these keep other jobs' checkpoints from clearing away what this job runs from.
  std::shared_ptr<Fd> hold_on_save = {};
  std::shared_ptr<Fd> hold_on_build = {};
};

}  // namespace shoal::runtime
