// The locks that a process holds on files: those of fcntl(2), both kinds, and of flock(2).
#pragma once

#include "image/belongings/descriptors.hpp"

namespace shoal::image {

class FileLocks {
 public:
  explicit FileLocks(Arena& arena) : arena_(arena), locks_(&arena) {}

  void look(const Descriptors& descriptors, Obstacles& obstacles);
  // A move lets go of each lock for a moment, and whoever waits for it would then get it.
  void look_for_waiters(Obstacles& obstacles) const;

  // It may be called again. It waits a few seconds for the old process's locks to go.
  bool take(Obstacles& obstacles) const;

 private:
  struct Lock {
    enum class Owner : std::uint8_t { process, description, flock };

    const Descriptor* descriptor = nullptr;
    Owner owner = Owner::process;
    bool exclusive = false;
    off_t start = 0;
    off_t bytes = 0;  // zero for all that follows
  };

  void add(const Descriptor& descriptor, std::string_view line, Obstacles& obstacles);
  static bool try_to_take(const Lock& lock);

  Arena& arena_;
  std::pmr::vector<Lock> locks_;
};

}  // namespace shoal::image
