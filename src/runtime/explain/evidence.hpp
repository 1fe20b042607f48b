// What the ranks of a job have said in one hearing.
#pragma once

#include <map>

#include "control/explanations.hpp"

namespace shoal::runtime {

struct RankEvidence {
  bool has_ended() const { return state == "finalized" || state == "exited" || state == "lost"; }
  // It slept in MPI from one question to the next, and only a frame from the job can wake it.
  bool is_still() const {
    return before && before == after && after->asleep && after->hope == control::Hope::none;
  }

  std::string host;
  std::string state;  // as in RankStatus
  // Every `before` was taken before any `after`.
  std::optional<control::Pulse> before = {};
  std::optional<control::Pulse> after = {};
  std::vector<control::Testimony> testimonies = {};
  std::vector<control::Attendance> attendance = {};
};

struct Evidence {
  // All ranks were still at one moment, and had read every frame that any had written.
  bool proves_deadlock() const;
  bool frames_are_under_way() const;

  std::uint32_t job = 0;
  // Unless it is empty, the coordinator may yet wake ranks. It completes "the job ...".
  std::string disturbance;
  std::map<std::uint32_t, RankEvidence> ranks;  // but for those that have left
};

}  // namespace shoal::runtime
