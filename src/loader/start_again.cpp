#include "loader/start_again.hpp"

#include <sys/syscall.h>

#include "loader/freestanding.hpp"

namespace shoal::loader {
namespace {

constinit Text longer_preloads;
constinit char program_path[4096] = {};

bool assign_same_variable(const char* left, const char* right) {
  for (; *left && *left == *right; ++left, ++right) {
    if (*left == '=') return true;
  }
  return false;
}

bool mentions_shim(const char* list) {
  for (; *list; ++list) {
    if (after(list, shim_name)) return true;
  }
  return false;
}

}  // namespace

void start_again_with(char* assignment, char** arguments, char** environment) {
  // By its real path, which gives the process its name.
  system_call(SYS_readlink, "/proc/self/exe", program_path, sizeof program_path - 1);
  if (after(last_part(program_path), "ld-linux")) return;  // its arguments are used up
  std::size_t count = 0;
  while (environment[count]) ++count;
  auto** const changed = static_cast<char**>(__builtin_alloca((count + 2) * sizeof(char*)));
  char** end = changed;
  for (; *environment; ++environment) {
    if (!assign_same_variable(*environment, assignment)) *end++ = *environment;
  }
  end[0] = assignment;
  end[1] = nullptr;
  system_call(SYS_execve, program_path, arguments, changed);
}

void ensure_shim(char** arguments, char** environment) {
  const char* preloads = "";
  for (char** entry = environment; *entry; ++entry) {
    if (const char* list = after(*entry, "LD_PRELOAD=")) preloads = list;
  }
  if (mentions_shim(preloads)) return;
  longer_preloads << "LD_PRELOAD=" << preloads << (*preloads ? ":" : "") << shim_name;
  if (!mentions_shim(longer_preloads.data())) return;  // it did not fit
  start_again_with(longer_preloads.data(), arguments, environment);
}

}  // namespace shoal::loader
