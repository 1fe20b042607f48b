#include "image/threads/parking.hpp"

#include <elf.h>
#include <linux/futex.h>
#include <sys/auxv.h>

#include <climits>

#include "base/raw_call.hpp"

namespace shoal::image::threads {
namespace {

using machine::raw_call;

static_assert(park_signal == shim::errand_signal);

// A signal handler can be given nothing else. It outlives every Thread.
struct Parking {
  Disposition glibcs;
  const shim::Hooks* shim = nullptr;
  std::span<const std::byte> vdso;
  std::chrono::nanoseconds time_parked{};
  int rounds = 0;
  // A handler counts itself before it reads `open_round`; close_parking() is followed by a wait for
  // the count. So no handler uses a record that has been freed.
  std::atomic<int> open_round = 0;
  std::atomic<std::uint32_t> inside = 0;
  RegisterLayout layout_before;
  RegisterLayout layout_now;
};
constinit Parking parking;

void sleep_while(const std::atomic<std::uint32_t>& word, std::uint32_t value,
                 const timespec* limit = nullptr) {
  raw_call(SYS_futex, &word, FUTEX_WAIT_PRIVATE, value, limit);
}

void wake_all(const std::atomic<std::uint32_t>& word) {
  raw_call(SYS_futex, &word, FUTEX_WAKE_PRIVATE, INT_MAX);
}

// It fails if the thread has been released meanwhile.
void report(Thread& thread, std::uint32_t from, Thread::Stage to) {
  thread.stage.compare_exchange_strong(from, to);
  wake_all(thread.stage);
}

std::span<const std::byte> find_vdso() {
  const auto* start = reinterpret_cast<const std::byte*>(::getauxval(AT_SYSINFO_EHDR));
  if (!start) return {};
  return {start, reinterpret_cast<const Elf64_Ehdr*>(start)->e_shoff};  // that table comes last
}

bool is_in_vdso(ucontext_t* frame) {
  const auto start = reinterpret_cast<std::uintptr_t>(parking.vdso.data());
  return CallSite(frame).next_instruction() - start < parking.vdso.size();
}

SHOAL_NEVER_UNWOUND void stay_parked(Thread& thread) {
  report(thread, Thread::expected, Thread::parked);
  for (std::uint32_t stage; (stage = thread.stage) != Thread::released;) {
    if (stage == Thread::has_task) {
      thread.task(thread, thread.task_context);
      report(thread, Thread::has_task, Thread::parked);
    } else {
      sleep_while(thread.stage, stage);
    }
  }
  resume_call(thread.frame, thread.seen, parking.shim, parking.time_parked);
}

void leave_parking() {
  --parking.inside;
  wake_all(parking.inside);
}

SHOAL_NEVER_UNWOUND void on_park_signal(int signal, siginfo_t* info, void* context) {
  static constexpr SeenCall unseen;
  auto* frame = static_cast<ucontext_t*>(context);
  if (info->si_code != SI_QUEUE || info->si_pid != raw_call(SYS_getpid)) {
    if (parking.glibcs.has_handler()) parking.glibcs.handler(signal, info, context);
    return;
  }
  if (info->si_errno == shim::errand_mark) {
    parking.shim->run_errand(static_cast<shim::Errand*>(info->si_ptr));
    return resume_call(frame, unseen, parking.shim);
  }
  ++parking.inside;
  auto* thread = static_cast<Thread*>(info->si_ptr);
  if (info->si_errno != parking.open_round) {
    resume_call(frame, unseen, parking.shim);
  } else if (is_in_vdso(frame) && thread->vdso_excuses_left-- > 0) {
    report(*thread, Thread::expected, Thread::in_vdso);
  } else {
    thread->frame = frame;
    thread->error = thread->state.record();
    if (parking.shim) parking.shim->thread_parks();
    stay_parked(*thread);
  }
  leave_parking();
}

}  // namespace

long Thread::ask_to_park() {
  siginfo_t info{};
  info.si_signo = park_signal;
  info.si_code = SI_QUEUE;
  info.si_errno = parking.open_round;
  info.si_pid = static_cast<pid_t>(raw_call(SYS_getpid));
  info.si_ptr = this;
  return raw_call(SYS_rt_tgsigqueueinfo, info.si_pid, id, park_signal, &info);
}

bool Thread::wait_until_parked(std::chrono::nanoseconds limit) const {
  const timespec span{limit.count() / std::nano::den, limit.count() % std::nano::den};
  if (stage == expected) sleep_while(stage, expected, &span);
  return stage == parked;
}

void Thread::run(void (*function)(Thread&, void*), void* context) {
  task = function;
  task_context = context;
  stage = has_task;
  wake_all(stage);
  while (stage == has_task) sleep_while(stage, has_task);
}

void Thread::release() {
  stage = released;
  wake_all(stage);
}

void open_parking(const shim::Hooks* shim) {
  parking.shim = shim;
  parking.vdso = find_vdso();
  parking.open_round = ++parking.rounds;
  const Disposition current = Disposition::of(park_signal);
  if (current.handler == on_park_signal) return;
  parking.glibcs = current;
  constexpr unsigned long has_restorer = 0x04000000;
  // SA_ONSTACK as in glibc's: runtimes with small stacks, such as Go's, count on it.
  const Disposition ours{.handler = on_park_signal,
                         .flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK | has_restorer,
                         .restorer = shoal_return_from_signal,
                         .mask = all_signals};
  ours.apply_to(park_signal);
}

void close_parking(std::chrono::nanoseconds time_parked) {
  parking.time_parked = time_parked;
  parking.open_round = 0;
}

void wait_until_at_most_parked(std::uint32_t count) {
  for (std::uint32_t inside; (inside = parking.inside) > count;) {
    sleep_while(parking.inside, inside);
  }
}

void set_register_layouts(const RegisterLayout& before, const RegisterLayout& now) {
  parking.layout_before = before;
  parking.layout_now = now;
}

// The frame holds the thread's signal mask and alternate stack too.
SHOAL_NEVER_UNWOUND void successor(void* argument) {
  Thread& thread = *static_cast<Thread*>(argument);
  thread.error = thread.state.restore();
  thread.new_id = static_cast<int>(raw_call(SYS_gettid));
  if (parking.shim) parking.shim->thread_arrives(thread.state.cached_id);
  stay_parked(thread);
  ucontext_t* const frame = thread.frame;
  // The layouts change only in the next new process.
  leave_parking();
  parking.layout_now.resume(frame, parking.layout_before);
}

}  // namespace shoal::image::threads
