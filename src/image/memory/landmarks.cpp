#include "image/memory/landmarks.hpp"

#include <sys/syscall.h>

#include <cerrno>
#include <charconv>

#include "base/fd.hpp"

namespace shoal::image {
namespace {

ssize_t read_at_once(const char* path, void* data, std::size_t bytes) {
  const Fd file(::open(path, O_RDONLY | O_CLOEXEC));
  return file ? ::read(file.get(), data, bytes) : -1;
}

}  // namespace

bool Landmarks::record(Obstacles& obstacles) {
  std::array<char, 2048> text{};
  const ssize_t vector_bytes =
      read_at_once("/proc/thread-self/auxv", auxiliary_vector_.data(), sizeof auxiliary_vector_);
  if (vector_bytes < 0 ||
      read_at_once("/proc/thread-self/stat", text.data(), text.size() - 1) < 0) {
    return obstacles.add("cannot read its state in /proc: {}", errno_text());
  }

  // Numbered as in proc(5). The second is the name, in parentheses, and may hold anything.
  std::array<__u64, 52> field{};
  std::string_view rest = text.data();
  rest.remove_prefix(rest.rfind(')'));
  for (std::size_t number = 3; number < field.size(); ++number) {
    rest.remove_prefix(rest.find(' ') + 1);
    std::from_chars(rest.begin(), rest.end(), field[number]);
  }
  map_ = {.start_code = field[26],
          .end_code = field[27],
          .start_data = field[45],
          .end_data = field[46],
          .start_brk = field[47],
          .brk = static_cast<__u64>(::syscall(SYS_brk, 0L)),
          .start_stack = field[28],
          .arg_start = field[48],
          .arg_end = field[49],
          .env_start = field[50],
          .env_end = field[51],
          .auxv = auxiliary_vector_.data(),
          .auxv_size = static_cast<__u32>(vector_bytes),
          .exe_fd = static_cast<__u32>(-1)};  // only a privileged process may change it
  return true;
}

bool Landmarks::restore(Obstacles& obstacles) {
  const auto set = [&] { return ::prctl(PR_SET_MM, PR_SET_MM_MAP, &map_, sizeof map_, 0L) == 0; };
  if (set()) return true;
  // An older kernel has room for fewer entries. Only debuggers miss them.
  map_.auxv_size = 0;
  return set() || obstacles.add("cannot be given its heap back (PR_SET_MM_MAP): {}", errno_text());
}

}  // namespace shoal::image
