#include "image/threads/roll_call.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <unordered_set>

#include "base/clock.hpp"
#include "base/fd.hpp"
#include "base/raw_call.hpp"

namespace shoal::image::threads {
namespace {

using namespace std::chrono_literals;

// A thread in a slow write to a network file system takes no signal until that is over.
constexpr auto parking_patience = 10s;
// glibc blocks the signal too, but only for moments, as when it starts a thread.
constexpr auto patience_if_blocked = 2s;

class RollCall {
 public:
  RollCall(Roll& roll, ProcReader& proc, Obstacles& obstacles)
      : roll_(roll), proc_(proc), obstacles_(obstacles), known_(roll.get_allocator().resource()) {}

  bool run() {
    if (!folder_) return obstacles_.add("cannot list its threads: {}", errno_text());
    known_.insert(::gettid());
    // A listing may miss threads when others end. The kernel's count shows it.
    for (std::size_t waited_for = 0; known_.size() != thread_count();) {
      if (!signal_newcomers()) return false;
      for (; waited_for < roll_.size(); ++waited_for) {
        if (!await(roll_[waited_for])) return false;
      }
      if (Clock::now() > start_ + 2 * parking_patience) {
        return obstacles_.add("starts threads faster than they can be stopped");
      }
    }
    return true;
  }

 private:
  std::size_t thread_count() const {
    struct stat status {};
    ::fstat(folder_.get(), &status);
    return status.st_nlink - 2;
  }

  bool signal_newcomers() {
    ::lseek(folder_.get(), 0, SEEK_SET);
    alignas(dirent64) std::array<char, 4096> entries;
    for (ssize_t got; (got = ::getdents64(folder_.get(), entries.data(), entries.size())) > 0;) {
      for (ssize_t at = 0; at < got;) {
        const auto* entry = reinterpret_cast<const dirent64*>(entries.data() + at);
        at += entry->d_reclen;
        std::string_view name = entry->d_name;
        const int id = static_cast<int>(take_decimal(name));
        if (id > 0 && known_.insert(id).second && !signal(id)) return false;
      }
    }
    return true;
  }

  bool signal(int id) {
    Thread& thread = roll_.emplace_back(id, roll_.get_allocator().resource());
    if (id == ::getpid() && has_ended(thread)) return true;
    return ask(thread);
  }

  bool ask(Thread& thread) {
    thread.stage = Thread::expected;
    thread.seen = SeenCall::parse(proc_.read_of_thread(thread.id, "syscall"));
    errno = static_cast<int>(-thread.ask_to_park());
    return errno == 0 || errno == ESRCH ||
           obstacles_.add("has a thread that cannot be signalled: {}", errno_text());
  }

  // A main thread that has ended stays in the list, and in the count.
  bool has_ended(Thread& thread) {
    if (thread.id == ::getpid()) {
      if (!stat_field(proc_.read_of_thread(thread.id, "stat"), 3).starts_with('Z')) return false;
    } else {
      if (machine::raw_call(SYS_tgkill, ::getpid(), thread.id, 0) != -ESRCH) return false;
      known_.erase(thread.id);
    }
    thread.stage = Thread::ended;
    return true;
  }

  bool await(Thread& thread) {
    for (auto nap = 100us; thread.stage != Thread::ended; nap = std::min(2 * nap, 20'000us)) {
      if (thread.wait_until_parked(nap) || has_ended(thread)) break;
      if (thread.stage == Thread::in_vdso) {
        const timespec time_to_leave{.tv_sec = 0, .tv_nsec = 20'000};
        machine::raw_call(SYS_nanosleep, &time_to_leave);
        if (!ask(thread)) return false;
      }
      const Duration waited = Clock::now() - start_;
      if (waited > patience_if_blocked && is_deaf(thread)) {
        return give_up(thread, "it blocks signal 33");
      }
      if (waited > parking_patience) {
        return give_up(thread, "it is held in the kernel, or by a debugger");
      }
    }
    return true;
  }

  // The handler blocks the signal too, but has then taken it.
  bool is_deaf(const Thread& thread) {
    std::string_view status = proc_.read_of_thread(thread.id, "status");
    skip_past(status, "\nSigPnd:");
    const SignalSet pending = take_hexadecimal(status);
    skip_past(status, "\nSigBlk:");
    return (pending & take_hexadecimal(status) & only(park_signal)) != 0;
  }

  bool give_up(const Thread& thread, const char* reason) {
    std::string_view name = proc_.read_of_thread(thread.id, "comm");
    if (name.ends_with('\n')) name.remove_suffix(1);
    return obstacles_.add("has a thread that does not stop ({}, id {}): {}", name, thread.id,
                          reason);
  }

  Roll& roll_;
  ProcReader& proc_;
  Obstacles& obstacles_;
  std::pmr::unordered_set<int> known_;  // the ids that are in the kernel's count
  const Instant start_ = Clock::now();
  const Fd folder_{::open("/proc/self/task", O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
};

}  // namespace

bool park_all(Roll& roll, ProcReader& proc, Obstacles& obstacles) {
  return RollCall(roll, proc, obstacles).run();
}

}  // namespace shoal::image::threads
