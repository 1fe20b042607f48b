#include "shim/appended_files.hpp"

#include <fcntl.h>

#include <charconv>
#include <climits>
#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <string_view>

#include "base/raw_call.hpp"
#include "shim/next.hpp"

extern "C" {
[[gnu::visibility("default")]] constinit shoal::shim::AppendedFiles shoal_shim_appended_files;
}

namespace shoal::shim {
namespace {

// Null if there is no room.
const char* keep_path(std::string_view path) {
  AppendedFiles& files = shoal_shim_appended_files;
  if (files.count.fetch_add(1) >= AppendedFiles::count_max) return nullptr;
  const std::size_t start = files.text_bytes.fetch_add(path.size() + 1);
  if (start + path.size() >= files.text.size()) return nullptr;
  return static_cast<const char*>(std::memcpy(&files.text[start], path.data(), path.size()));
}

void add_path(std::string_view path) {
  AppendedFiles& files = shoal_shim_appended_files;
  std::size_t place = 0;
  for (const char letter : path) place = place * 131 + static_cast<unsigned char>(letter);
  for (const char* kept = nullptr;; ++place) {
    std::atomic<const char*>& slot = files.paths[place % files.paths.size()];
    const char* found = slot;
    if (!found) {
      if (!kept) kept = keep_path(path);
      if (!kept) files.is_incomplete = true;
      if (!kept || slot.compare_exchange_strong(found, kept)) return;
    }
    if (found == path) return;
  }
}

// The kernel knows the absolute path. Not inlined, so that other opens need no room for one.
[[gnu::noinline]] void note_appended_file(int descriptor) {
  constexpr std::string_view folder = "/proc/thread-self/fd/";
  std::array<char, 40> link{};
  std::memcpy(link.data(), folder.data(), folder.size());
  std::to_chars(&link[folder.size()], &link.back(), descriptor);
  std::array<char, PATH_MAX> path;
  const long length = machine::raw_call(SYS_readlink, link.data(), path.data(), path.size());
  if (length > 0 && path[0] == '/') add_path({path.data(), static_cast<std::size_t>(length)});
}

int noted(int descriptor, int flags) {
  if (descriptor >= 0 && (flags & O_APPEND) && (flags & O_ACCMODE) != O_RDONLY) {
    note_appended_file(descriptor);
  }
  return descriptor;
}

FILE* noted(FILE* stream, const char* mode) {
  if (stream && mode[0] == 'a') note_appended_file(::fileno(stream));
  return stream;
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses)
#define SHOAL_WRAP_OPEN(name, parameters, ...)                                   \
  SHOAL_WRAPPER int name parameters {                                            \
    std::va_list rest;                                                           \
    va_start(rest, flags);                                                       \
    const bool has_mode = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE; \
    const mode_t mode = has_mode ? va_arg(rest, mode_t) : 0;                     \
    va_end(rest);                                                                \
    return noted(next::name(__VA_ARGS__, flags, mode), flags);                   \
  }
// NOLINTEND(bugprone-macro-parentheses)
SHOAL_WRAP_OPEN(open, (const char* path, int flags, ...), path)
SHOAL_WRAP_OPEN(open64, (const char* path, int flags, ...), path)
SHOAL_WRAP_OPEN(openat, (int folder, const char* path, int flags, ...), folder, path)
SHOAL_WRAP_OPEN(openat64, (int folder, const char* path, int flags, ...), folder, path)

SHOAL_WRAPPER FILE* fopen(const char* path, const char* mode) {
  return noted(next::fopen(path, mode), mode);
}

SHOAL_WRAPPER FILE* fopen64(const char* path, const char* mode) {
  return noted(next::fopen64(path, mode), mode);
}

}  // namespace shoal::shim
