// Files that the program appends to, and does not have open for writing at a checkpoint. A restart
// cuts them back like the others, but does not need them.
#pragma once

#include "image/belongings/contents.hpp"
#include "image/belongings/descriptors.hpp"
#include "image/belongings/rewinder.hpp"
#include "shim/appended_files.hpp"

namespace shoal::image {

class ClosedLogs {
 public:
  explicit ClosedLogs(Arena& arena) : logs_(&arena) {}

  // It syncs them too.
  void record(const shim::AppendedFiles& appended, const Descriptors& descriptors);
  // Their lengths, taken when every rank stands.
  bool send(ContentsStream& stream, Obstacles& obstacles) const;

  bool restore(const ContentsStream& stream, Obstacles& obstacles);
  bool rewind(Rewinder& rewinder) const;

 private:
  struct Log {
    const char* path;
    std::uint64_t length = UINT64_MAX;
  };

  std::pmr::vector<Log> logs_;
  bool is_incomplete_ = false;
};

}  // namespace shoal::image
