#include "rank/witness/census.hpp"

#include <dirent.h>
#include <linux/futex.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <vector>

#include "image/threads/proc_text.hpp"

namespace shoal::rank {
namespace {

namespace proc = image::threads;

std::vector<int> own_threads() {
  std::vector<int> ids;
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(::opendir("/proc/self/task"), ::closedir);
  while (const dirent* const entry = folder ? ::readdir(folder.get()) : nullptr) {
    if (const int id = std::atoi(entry->d_name)) ids.push_back(id);
  }
  return ids;
}

// `call` is as in /proc/PID/syscall. pthread_join waits on a word that is not private, and that
// holds the other thread's id.
bool waits_for_a_thread(std::string_view call, const std::vector<int>& threads) {
  if (proc::take_decimal(call) != SYS_futex) return false;
  const auto argument = [&] {
    proc::skip_past(call, "0x");
    return proc::take_hexadecimal(call);
  };
  argument();
  const int operation = static_cast<int>(argument());
  const int value = static_cast<int>(argument());
  const bool has_limit = argument() != 0;
  const int command = operation & FUTEX_CMD_MASK;
  return (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET) && !has_limit &&
         ((operation & FUTEX_PRIVATE_FLAG) || std::ranges::count(threads, value) > 0);
}

}  // namespace

std::optional<std::uint64_t> switches_of_blocked_threads() {
  const std::vector<int> threads = own_threads();
  if (threads.empty()) return std::nullopt;
  proc::ProcReader reader(std::pmr::get_default_resource());
  std::uint64_t switches = 0;
  for (const int id : threads) {
    if (reader.read_of_thread(id, "comm").starts_with("shoal-")) continue;
    if (!waits_for_a_thread(reader.read_of_thread(id, "syscall"), threads)) return std::nullopt;
    std::string_view status = reader.read_of_thread(id, "status");
    if (!proc::skip_past(status, "\nvoluntary_ctxt_switches:")) return std::nullopt;
    switches += proc::take_decimal(status);
  }
  return switches;
}

}  // namespace shoal::rank
