#include "image/threads/interrupted_call.hpp"

#include <sys/syscall.h>

#include <algorithm>
#include <array>

#include "image/threads/proc_text.hpp"
#include "image/threads/signals.hpp"
#include "image/threads/timers.hpp"
#include "image/threads/x86_64.hpp"

namespace shoal::image::threads {
namespace {

// These fail with EINTR in spite of SA_RESTART (signal(7)), and have then done nothing.
constexpr std::array<int, 33> never_restarted{
    SYS_nanosleep, SYS_clock_nanosleep, SYS_pause, SYS_rt_sigsuspend, SYS_rt_sigtimedwait, SYS_poll,
    SYS_ppoll, SYS_select, SYS_pselect6, SYS_epoll_wait, SYS_epoll_pwait, SYS_epoll_pwait2,
    SYS_futex, SYS_msgrcv, SYS_msgsnd, SYS_semop, SYS_semtimedop, SYS_io_getevents,
    SYS_io_pgetevents,
    // On a socket with a time limit.
    SYS_readv, SYS_writev, SYS_recvfrom, SYS_recvmsg, SYS_recvmmsg, SYS_sendto, SYS_sendmsg,
    SYS_sendmmsg, SYS_accept, SYS_accept4, SYS_connect, SYS_sendfile, SYS_read, SYS_write};
// Small numbers are too common in code to be taken for a call's.
constexpr std::span<const int> known_by_code{never_restarted.data(), never_restarted.size() - 2};

// These wait, and fail with EINTR for a handler that lacks SA_RESTART.
constexpr std::array<int, 16> restartable_waits{
    SYS_read,   SYS_readv,   SYS_write,           SYS_writev,      SYS_recvfrom, SYS_recvmsg,
    SYS_sendto, SYS_sendmsg, SYS_accept,          SYS_accept4,     SYS_wait4,    SYS_waitid,
    SYS_flock,  SYS_futex,   SYS_mq_timedreceive, SYS_mq_timedsend};

bool is_one_of(long number, std::span<const int> numbers) {
  return std::ranges::find(numbers, number) != numbers.end();
}

long number_of_failed_call(const CallSite& site, const SeenCall& seen) {
  const bool is_the_one_seen =
      seen.next_instruction == site.next_instruction() &&
      seen.stack_pointer == site.stack_pointer() &&
      std::ranges::equal(seen.call.arguments, site.call().arguments,
                         [](long left, long right) { return left == right; });
  if (is_the_one_seen && is_one_of(seen.call.number, never_restarted)) return seen.call.number;
  return site.number_in_code(known_by_code);
}

// These calls have written the time that is left into their limit.
void count_down(const shim::SystemCall& call, std::chrono::nanoseconds passed) {
  const bool is_select = call.number == SYS_select;
  if (!is_select && call.number != SYS_pselect6 && call.number != SYS_ppoll) return;
  const long limit = call.arguments[call.number == SYS_ppoll ? 2 : 4];
  if (limit == 0) return;
  if (is_select) {
    shorten(*reinterpret_cast<timeval*>(limit), passed);
  } else {
    shorten(*reinterpret_cast<timespec*>(limit), passed);
  }
}

}  // namespace

SeenCall SeenCall::parse(std::string_view text) {
  SeenCall seen;
  if (text.empty() || text.front() < '0' || text.front() > '9') return seen;  // "running", or -1
  seen.call.number = take_decimal(text);
  for (long& argument : seen.call.arguments) argument = static_cast<long>(take_hexadecimal(text));
  seen.stack_pointer = take_hexadecimal(text);
  seen.next_instruction = take_hexadecimal(text);
  return seen;
}

void resume_call(ucontext_t* frame, const SeenCall& seen, const shim::Hooks* shim,
                 std::chrono::nanoseconds time_parked) {
  CallSite site(frame);
  const bool failed = site.failed_with_eintr();
  shim::SystemCall call = site.call();
  if (failed) call.number = number_of_failed_call(site, seen);
  if (shim) shim->thread_resumes(failed ? &call : nullptr);

  const Interruption interruption = claim_signals(frame->uc_sigmask.__val[0]);
  if (failed) {
    if (interruption == Interruption::none && call.number != shim::SystemCall::unknown) {
      count_down(call, time_parked);
      site.repeat(call);
    }
  } else if (interruption != Interruption::none && site.will_repeat()) {
    const bool ends = is_one_of(call.number, restartable_waits)
                          ? interruption == Interruption::always
                          : is_one_of(call.number, never_restarted);
    if (ends) site.fail_with_eintr();
  }
}

}  // namespace shoal::image::threads
