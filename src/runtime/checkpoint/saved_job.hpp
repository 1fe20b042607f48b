// What the coordinator knows of the ranks in a checkpoint.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/fd.hpp"
#include "control/transit_messages.hpp"

namespace shoal::runtime {

struct SavedRank {
  control::ImageRecord image;
  control::UnreadInput input;
  std::vector<std::uint32_t> companions;  // that must restart on its host, as places in `ranks`
  std::uint32_t index = 0;                // its job-wide number
  std::uint32_t world = 0;
  std::uint32_t application_number = 0;
  bool retiring = false;
};

// A program that can change its number of ranks.
struct Malleable {
  std::uint32_t least = 1;
  std::uint32_t most = 1;
  std::vector<std::uint32_t> work = {};  // its ranks' job-wide numbers, in their order
};

struct SavedPorts {
  std::vector<std::array<std::uint64_t, 2>> open;  // each one's token, and the rank that opened it
  std::map<std::string, std::string> names;
};

struct SavedJob {
  std::uint32_t id = 0;          // of the job; process ids hold it, so a restart keeps it
  std::string folder;            // where the images are; absolute
  std::vector<SavedRank> ranks;  // those that had not ended, as in JobSpec::ranks
  std::uint32_t next_index = 0;
  std::optional<Malleable> malleable = {};
  SavedPorts ports = {};
  // In a restart, these keep other jobs' checkpoints from clearing away what this job runs from.
  std::shared_ptr<Fd> hold_on_save = {};
  std::shared_ptr<Fd> hold_on_build = {};
};

}  // namespace shoal::runtime
