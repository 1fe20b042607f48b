#include "image/threads.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <optional>

#include "base/raw_call.hpp"
#include "image/sanitizer.hpp"
#include "image/threads/process_state.hpp"
#include "image/threads/roll_call.hpp"
#include "image/threads/timers.hpp"

namespace shoal::image {

using namespace threads;

// All that one parking records.
struct ParkedRecord {
  Arena arena;
  ProcReader proc{&arena};
  Roll roll{&arena};
  std::pmr::vector<Thread*> others{&arena};  // those that are parked, the leader first
  Thread caller{::gettid(), &arena};
  SignalQueue process_signals{SignalQueue::Owner::process, &arena};
  Timers timers{&arena};
  int process_id = ::getpid();
  bool is_in_new_process = false;
};

struct Threads::Parts {
  bool record_parked(Obstacles& obstacles);
  void record_signals();
  void record_signals_of(Thread& thread);
  void release_all(std::chrono::nanoseconds passed);

  [[noreturn]] static void land(void* parts);
  [[noreturn]] static void become_caller(void* parts);
  bool rebuild(Obstacles& obstacles);
  bool start_successors(Obstacles& obstacles);
  void start_time(std::chrono::nanoseconds passed);

  // The caller leads the new process if it led the old one, or if that one's leader had ended.
  Thread& leader() {
    const bool is_other = !record->others.empty() && record->others[0]->id == record->process_id;
    return is_other ? *record->others[0] : record->caller;
  }

  const shim::Hooks* const shim =
      static_cast<const shim::Hooks*>(::dlsym(RTLD_DEFAULT, shim::hooks_symbol));
  std::optional<ParkedRecord> record;
  ProcessState process;
  Gap gap;

  SignalSet caller_mask = 0;
  stack_t caller_signal_stack{};
  void* caller_mark = nullptr;

  Thread* new_leader = nullptr;
  const char* lacking = nullptr;  // on the new host
  long start_error = 0;
  alignas(16) std::array<std::byte, 32 << 10> landing_stack;
};

Threads::Threads() : parts_(new Parts) { parts_->process.layout = RegisterLayout::of_this_host(); }

Threads::~Threads() {
  if (parts_->record) wait_until_at_most_parked(0);
}

void Threads::look_for_obstacles(Obstacles& obstacles) {
  if (has_shadow_stack()) obstacles.add("runs with a shadow stack (Intel CET)");
  if (ThreadState().record() < 0) {
    obstacles.add("runs on a kernel that was built without CONFIG_CHECKPOINT_RESTORE");
  }
}

bool Threads::park(Obstacles& obstacles) {
  Parts& parts = *parts_;
  if (parts.record) wait_until_at_most_parked(0);
  ParkedRecord& record = parts.record.emplace();
  open_parking(parts.shim);
  const bool all_parked = park_all(record.roll, record.proc, obstacles);
  // Not before: a thread in setuid() waits for this one to take a signal.
  parts.caller_mask = set_mask(all_signals);
  if (all_parked && parts.record_parked(obstacles)) return true;
  parts.release_all({});
  return false;
}

bool Threads::Parts::record_parked(Obstacles& obstacles) {
  for (Thread& thread : record->roll) {
    if (thread.stage == Thread::parked) record->others.push_back(&thread);
  }
  std::ranges::partition(record->others,
                         [&](const Thread* thread) { return thread->id == record->process_id; });
  if (const long error = record->caller.state.record(); error < 0) {
    errno = static_cast<int>(-error);
    return obstacles.add("cannot record its threads: {}", errno_text());
  }
  machine::raw_call(SYS_sigaltstack, nullptr, &caller_signal_stack);
  process.record();

  // A timer that fires meanwhile would be recorded both as running and as a signal, or as neither.
  record->timers.find(record->proc);
  record->timers.read();
  int attempts_left = 3;
  do {
    record_signals();
  } while (record->timers.read() && --attempts_left > 0);

  gap.begin();
  if (shim) {
    shim->thread_parks();
    shim->process_parks();
  }
  return true;
}

// Signals can be read only by taking them, so they are put back at once.
void Threads::Parts::record_signals() {
  for (Thread* thread : record->others) record_signals_of(*thread);
  record_signals_of(record->caller);
  record->process_signals.clear();
  while (record->process_signals.take_one(~only(park_signal))) continue;
  record->process_signals.put_back();
  record->caller.signals.put_back();
}

void Threads::Parts::record_signals_of(Thread& thread) {
  const auto run = [&](void (*task)(Thread&, void*), void* context) {
    &thread == &record->caller ? task(thread, context) : thread.run(task, context);
  };
  thread.signals.clear();
  bool took_any = false;
  // Only /proc tells a thread's own signals from its process's.
  for (;; took_any = true) {
    std::string_view status = record->proc.read_of_thread(thread.id, "status");
    skip_past(status, "\nSigPnd:");
    SignalSet own = take_hexadecimal(status) & ~(only(park_signal) | only(SIGKILL) | only(SIGSTOP));
    if (own == 0) break;
    own &= -own;
    run([](Thread& self, void* set) { self.signals.take_one(*static_cast<SignalSet*>(set)); },
        &own);
  }
  if (took_any && &thread != &record->caller) {
    run([](Thread& self, void*) { self.signals.put_back(); }, nullptr);
  }
}

Threads::Return Threads::with_landing(void (*save)(const Landing&, void*), void* context,
                                      Obstacles& obstacles) {
  Parts& parts = *parts_;
  parts.new_leader = &parts.leader();
  struct Call {
    void (*save)(const Landing&, void*);
    void* context;
    Landing landing;
  } call{save,
         context,
         {.entry = Parts::land,
          .argument = &parts,
          .stack_top = parts.landing_stack.data() + parts.landing_stack.size(),
          .thread_pointer = parts.new_leader->state.bases.thread_pointer}};
  const auto body = [](void* argument) {
    const Call& what = *static_cast<Call*>(argument);
    what.save(what.landing, what.context);
  };
  if (!shoal_call_with_mark(&parts.caller_mark, body, &call)) return Return::same_process;
  return parts.rebuild(obstacles) ? Return::new_process : Return::new_process_failed;
}

// On the restorer's thread, which stays the leader: the daemon's parent-death signal is set on it.
SHOAL_NEVER_UNWOUND void Threads::Parts::land(void* argument) {
  Parts& parts = *static_cast<Parts*>(argument);
  parts.gap.land();
  parts.lacking = parts.process.restore();
  ParkedRecord& record = *parts.record;
  if (parts.new_leader != &record.caller) {
    parts.new_leader->stage = Thread::expected;
    parts.start_error = shoal_start_thread(parts.caller_mark, become_caller, &parts,
                                           record.caller.state.bases.thread_pointer);
    if (parts.start_error > 0) {
      shoal_switch_stack(stack_below(parts.new_leader->frame), successor, parts.new_leader);
    }
  }
  become_caller(&parts);
}

SHOAL_NEVER_UNWOUND void Threads::Parts::become_caller(void* argument) {
  Parts& parts = *static_cast<Parts*>(argument);
  // The frames of `save` never returned, and have left their guard zones behind.
  constexpr std::size_t save_stack_bytes_max = 1 << 20;
  unpoison_stack(parts.caller_mark, save_stack_bytes_max);
  Thread& caller = parts.record->caller;
  caller.error = caller.state.restore();
  parts.caller_signal_stack.ss_flags &= ~SS_ONSTACK;
  machine::raw_call(SYS_sigaltstack, &parts.caller_signal_stack, nullptr);
  shoal_return_to(parts.caller_mark);
}

bool Threads::Parts::rebuild(Obstacles& obstacles) {
  record->is_in_new_process = true;
  const RegisterLayout layout = RegisterLayout::of_this_host();
  set_register_layouts(process.layout, layout);
  process.layout = layout;
  if (shim) {
    shim->thread_arrives(record->caller.state.cached_id);
    shim->set_clocks(0);
  }
  if (lacking) return obstacles.add("needs {}, which this host does not offer", lacking);
  if (!start_successors(obstacles)) return false;

  std::pmr::vector<IdChange> changes({{record->caller.id, ::gettid()}}, &record->arena);
  std::pmr::vector<pthread_t> handles(1, ::pthread_self(), &record->arena);
  for (const Thread* thread : record->others) {
    changes.push_back({thread->id, thread->new_id});
    handles.push_back(reinterpret_cast<pthread_t>(thread->state.bases.thread_pointer));
  }
  changes.push_back({record->process_id, ::getpid()});
  if (shim) shim->process_arrives(handles.data(), handles.size());
  return record->timers.create(changes, obstacles);
}

bool Threads::Parts::start_successors(Obstacles& obstacles) {
  const auto fail = [&](long error) {
    errno = static_cast<int>(-error);
    return obstacles.add("cannot start its {} threads again: {}", record->others.size() + 1,
                         errno_text());
  };
  // If the caller's successor could not be started, the leader has taken its place.
  if (new_leader != &record->caller && ::gettid() == ::getpid()) return fail(start_error);
  for (Thread* thread : record->others) {
    if (thread == new_leader) continue;
    thread->stage = Thread::expected;
    const long result = shoal_start_thread(stack_below(thread->frame), successor, thread,
                                           thread->state.bases.thread_pointer);
    if (result < 0) return fail(result);
  }
  for (const Thread* thread : record->others) {
    while (!thread->wait_until_parked(std::chrono::seconds(1))) continue;
    if (thread->error < 0) return fail(thread->error);
  }
  return record->caller.error == 0 || fail(record->caller.error);
}

void Threads::unpark() {
  Parts& parts = *parts_;
  const bool has_moved = parts.record->is_in_new_process;
  const std::chrono::nanoseconds passed =
      has_moved ? parts.gap.across_hosts(parts.record->proc) : parts.gap.on_this_host();
  if (has_moved) parts.start_time(passed);
  parts.release_all(passed);
}

void Threads::Parts::start_time(std::chrono::nanoseconds passed) {
  for (Thread* thread : record->others) {
    if (thread->signals.empty()) continue;
    thread->run([](Thread& self, void*) { self.signals.put_back(); }, nullptr);
  }
  record->caller.signals.put_back();
  record->process_signals.put_back();
  if (shim) shim->set_clocks(passed.count());
  record->timers.start(passed);
}

void Threads::Parts::release_all(std::chrono::nanoseconds passed) {
  close_parking(passed);
  // The kernel gives a process's signal to the main thread if it can, and programs count on that.
  if (Thread& main = leader(); &main != &record->caller && pending_signals() != 0) {
    main.release();
    wait_until_at_most_parked(record->others.size() - 1);
  }
  for (Thread& thread : record->roll) thread.release();
  set_mask(caller_mask);
}

}  // namespace shoal::image
