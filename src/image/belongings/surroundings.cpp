#include "image/belongings/surroundings.hpp"

#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>

#include "base/fd.hpp"
#include "image/belongings/proc.hpp"

namespace shoal::image {
namespace {

// Returns how many it has named.
int name_children_of(int thread, Arena& arena, Obstacles& obstacles) {
  std::pmr::string children(&arena);
  std::pmr::string name(&arena);
  read_whole_file(PathText("/proc/self/task/{}/children", thread).c_str(), children);
  int count = 0;
  std::string_view rest = children;
  for (std::string_view pid; !(pid = take_word(rest)).empty(); ++count) {
    read_whole_file(PathText("/proc/{}/comm", pid).c_str(), name);
    std::string_view lines = name;
    obstacles.add("has a child process, '{}' (pid {})", take_line(lines), pid);
  }
  return count;
}

}  // namespace

void ProcessSurroundings::look(Obstacles& obstacles) {
  struct stat status {};
  if (!read_link_target("/proc/thread-self/cwd", folder_)) {
    obstacles.add("cannot find its working folder: {}", errno_text());
  } else if (folder_.ends_with(deleted_suffix) && ::stat(folder_.c_str(), &status) != 0) {
    folder_.resize(folder_.size() - deleted_suffix.size());
    obstacles.add("works in the folder '{}', which has been removed", folder_);
  }
}

void ProcessSurroundings::list_needs(std::vector<NeededPath>& needed) const {
  needed.push_back({std::string(folder_), X_OK});
}

void ProcessSurroundings::record() {
  umask_ = ::umask(0);
  ::umask(umask_);
  for (int resource = 0; resource < RLIMIT_NLIMITS; ++resource) {
    ::getrlimit(resource, &limits_[resource]);
  }
}

bool ProcessSurroundings::restore(Obstacles& obstacles) const {
  ::umask(umask_);
  return ::chdir(folder_.c_str()) == 0 ||
         obstacles.add("cannot enter its working folder '{}': {}", folder_, errno_text());
}

void ProcessSurroundings::restore_limits() const {
  for (int resource = 0; resource < RLIMIT_NLIMITS; ++resource) {
    rlimit limit{};
    ::getrlimit(resource, &limit);
    limit.rlim_max = std::min(limit.rlim_max, limits_[resource].rlim_max);
    limit.rlim_cur = std::min(limit.rlim_max, limits_[resource].rlim_cur);
    ::setrlimit(resource, &limit);
  }
}

SpareDescriptors::SpareDescriptors() {
  ::getrlimit(RLIMIT_NOFILE, &before_);
  const rlimit lifted{before_.rlim_max, before_.rlim_max};
  ::setrlimit(RLIMIT_NOFILE, &lifted);
}

SpareDescriptors::~SpareDescriptors() { ::setrlimit(RLIMIT_NOFILE, &before_); }

void look_for_children(Arena& arena, Obstacles& obstacles) {
  siginfo_t ignored{};
  if (::waitid(P_ALL, 0, &ignored, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0) return;
  std::pmr::vector<int> threads(&arena);
  list_numbered_entries("/proc/self/task", threads);
  int named = 0;
  for (const int thread : threads) named += name_children_of(thread, arena, obstacles);
  // Not every kernel lists them.
  if (named == 0) obstacles.add("has a child process");
}

}  // namespace shoal::image
