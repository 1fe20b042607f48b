#include "shim/program_path.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <climits>
#include <cstring>

#include "base/raw_call.hpp"
#include "shim/clocks.hpp"
#include "shim/next.hpp"

namespace shoal::shim {
namespace {

constexpr const char* own_link = "/proc/self/exe";

constinit std::array<char, PATH_MAX> program_path{};

bool is_stale_link(const char* path) {
  if (epoch == 0 || !program_path[0] || std::strncmp(path, "/proc/", 6) != 0) return false;
  int process = 0;
  const char* rest = std::from_chars(path + 6, path + std::strlen(path), process).ptr;
  return std::strcmp(path, own_link) == 0 ||
         (process == ::getpid() && std::strcmp(rest, "/exe") == 0);
}

ssize_t copy_program_path(char* buffer, std::size_t bytes) {
  bytes = std::min(bytes, std::strlen(program_path.data()));
  std::memcpy(buffer, program_path.data(), bytes);
  return static_cast<ssize_t>(bytes);
}

}  // namespace

void note_program_path() {
  if (program_path[0]) return;
  machine::raw_call(SYS_readlink, own_link, program_path.data(), program_path.size() - 1);
}

SHOAL_WRAPPER ssize_t readlink(const char* path, char* buffer, std::size_t bytes) noexcept {
  if (is_stale_link(path)) return copy_program_path(buffer, bytes);
  return next::readlink(path, buffer, bytes);
}

SHOAL_WRAPPER ssize_t readlinkat(int folder, const char* path, char* buffer,
                                 std::size_t bytes) noexcept {
  if (is_stale_link(path)) return copy_program_path(buffer, bytes);
  return next::readlinkat(folder, path, buffer, bytes);
}

SHOAL_WRAPPER char* realpath(const char* path, char* resolved) noexcept {
  return next::realpath(path && is_stale_link(path) ? program_path.data() : path, resolved);
}

// What _FORTIFY_SOURCE makes of these three. libc's own would bypass them.
// NOLINTBEGIN(bugprone-reserved-identifier)
SHOAL_WRAPPER ssize_t __readlink_chk(const char* path, char* buffer, std::size_t bytes,
                                     std::size_t room) noexcept {
  if (room < bytes) __chk_fail();
  return readlink(path, buffer, bytes);
}

SHOAL_WRAPPER ssize_t __readlinkat_chk(int folder, const char* path, char* buffer,
                                       std::size_t bytes, std::size_t room) noexcept {
  if (room < bytes) __chk_fail();
  return readlinkat(folder, path, buffer, bytes);
}

SHOAL_WRAPPER char* __realpath_chk(const char* path, char* resolved, std::size_t room) noexcept {
  if (room < PATH_MAX) __chk_fail();
  return realpath(path, resolved);
}
// NOLINTEND(bugprone-reserved-identifier)

}  // namespace shoal::shim
