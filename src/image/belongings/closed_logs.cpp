#include "image/belongings/closed_logs.hpp"

#include <algorithm>

namespace shoal::image {

void ClosedLogs::record(const shim::AppendedFiles& appended, const Descriptors& descriptors) {
  const auto identity = [](SameFile file) { return std::pair(file[0]->device, file[0]->inode); };
  const std::pmr::vector<SameFile> open_files = descriptors.by_file(Descriptor::Kind::file);
  is_incomplete_ = appended.is_incomplete;
  for (const char* path : appended.paths) {
    struct stat status {};
    if (!path || ::stat(path, &status) != 0 || !S_ISREG(status.st_mode)) continue;
    const auto open =
        std::ranges::equal_range(open_files, std::pair(status.st_dev, status.st_ino), {}, identity);
    if (open.empty()) {
      ::fdatasync(Fd(::open(path, O_RDONLY | O_CLOEXEC)).get());
    } else if (std::ranges::any_of(open[0], &Descriptor::writes)) {
      continue;
    } else {
      ::fdatasync(open[0][0]->number);  // closing one of our own would drop the program's locks
    }
    logs_.push_back({path});
  }
}

bool ClosedLogs::send(ContentsStream& stream, Obstacles& obstacles) const {
  for (Log log : logs_) {
    find_true_length(AT_FDCWD, log.path, log.length);
    if (!stream.send_number(log.length)) {
      return obstacles.add("cannot save the length of '{}': {}", log.path, errno_text());
    }
  }
  return true;
}

bool ClosedLogs::restore(const ContentsStream& stream, Obstacles& obstacles) {
  for (Log& log : logs_) {
    if (!stream.receive_number(log.length)) {
      return obstacles.add("cannot read the length of '{}': {}", log.path, errno_text());
    }
  }
  return true;
}

bool ClosedLogs::rewind(Rewinder& rewinder) const {
  if (is_incomplete_) {
    rewinder.remark(
        PathText("the program appended to more files than can be noted; of those "
                 "that were closed at the checkpoint, only {} are cut back",
                 logs_.size()));
  }
  return std::ranges::all_of(logs_, [&](const Log& log) {
    std::uint64_t length = 0;
    return !find_true_length(AT_FDCWD, log.path, length) || length <= log.length ||
           rewinder.cut_tail(log.path, static_cast<off_t>(log.length));
  });
}

}  // namespace shoal::image
