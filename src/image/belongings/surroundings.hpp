// What a process inherits and may change: its working folder, umask and resource limits.
#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include <array>
#include <string>
#include <vector>

#include "image/offer.hpp"
#include "image/parked.hpp"

namespace shoal::image {

class ProcessSurroundings {
 public:
  explicit ProcessSurroundings(Arena& arena) : folder_(&arena) {}

  void look(Obstacles& obstacles);
  void list_needs(std::vector<NeededPath>& needed) const;
  void record();

  bool restore(Obstacles& obstacles) const;
  // Last of all, because the limits may forbid what rebuilding takes. None goes above this host's.
  void restore_limits() const;

 private:
  std::pmr::string folder_;
  mode_t umask_ = 0;
  std::array<rlimit, RLIMIT_NLIMITS> limits_{};
};

// Lifts the soft limit on descriptors while it lives, for a program that has used up its own.
class SpareDescriptors {
 public:
  SpareDescriptors();
  SpareDescriptors(const SpareDescriptors&) = delete;
  ~SpareDescriptors();

 private:
  rlimit before_{};
};

// A child cannot come along, and one that has ended still has a status to give.
void look_for_children(Arena& arena, Obstacles& obstacles);

}  // namespace shoal::image
