#include "rank/witness/crash_handler.hpp"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include <algorithm>
#include <atomic>
#include <csignal>

#include "base/raw_call.hpp"
#include "base/x86_64.hpp"
#include "control/rank_messages.hpp"
#include "rank/witness/stack.hpp"

namespace shoal::rank {
namespace {

using machine::raw_call;

constexpr std::array crash_signals{SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
// The program's own handlers run there too, if they ask for SA_ONSTACK. Unused pages cost nothing.
constexpr std::size_t signal_stack_bytes = 1 << 20;
constexpr std::size_t stack_guard_bytes = 64 << 10;

// A signal handler can be given nothing else.
struct LastWords {
  std::atomic<int> socket = -1;
  std::atomic<bool> begun = false;
  std::span<std::uint8_t> message;  // never freed
};
constinit LastWords last_words;

void send_last_words(int socket) {
  raw_call(SYS_sendto, socket, last_words.message.data(), last_words.message.size(),
           MSG_NOSIGNAL | MSG_DONTWAIT);
}

void report_crash(int socket, const siginfo_t& info, ucontext_t& context) {
  const auto record = last_words.message.last(control::Crash::record_bytes);
  StackWriter writer({reinterpret_cast<char*>(record.data()), record.size()});
  writer.add_number(info.si_signo, ' ');
  writer.add_number(static_cast<std::uint32_t>(info.si_code), ' ');
  writer.add_number(reinterpret_cast<std::uintptr_t>(info.si_addr), '\n');
  const std::uintptr_t place = machine::interrupted_place(context);
  writer.add_frame(place);
  // A stack that has been overwritten may crash the unwinder.
  send_last_words(socket);

  // After a call through a bad pointer, only the caller can be unwound.
  const mcontext_t registers = context.uc_mcontext;
  const bool went_astray = !is_loaded(place) && info.si_addr == reinterpret_cast<void*>(place);
  if (went_astray) machine::undo_call(context);
  Backtrace backtrace;
  backtrace.take();
  context.uc_mcontext = registers;

  bool has_begun = false;
  for (const Backtrace::Frame& frame : backtrace.frames()) {
    if (has_begun || (frame.interrupted && went_astray)) writer.add_frame(frame.place);
    has_begun |= frame.interrupted;
  }
  std::ranges::fill(record.subspan(writer.written().size()), 0);
  send_last_words(socket);
}

void on_crash(int signal, siginfo_t* info, void* context) {
  if (const int socket = last_words.socket; socket >= 0 && !last_words.begun.exchange(true)) {
    report_crash(socket, *info, *static_cast<ucontext_t*>(context));
  } else if (socket >= 0) {
    const timespec for_the_first_thread{.tv_sec = 2, .tv_nsec = 0};
    raw_call(SYS_nanosleep, &for_the_first_thread);
  }
  // It is delivered on return, so a core dump shows the place and the cause as they were.
  ::signal(signal, SIG_DFL);
  const long process = raw_call(SYS_getpid), thread = raw_call(SYS_gettid);
  if (raw_call(SYS_rt_tgsigqueueinfo, process, thread, signal, info) != 0) {
    raw_call(SYS_tgkill, process, thread, signal);
  }
}

// Without one, a thread whose stack has overflowed dies before any handler runs. It is never
// freed, for only that thread could give it up.
void give_thread_a_signal_stack() {
  stack_t present{};
  if (::sigaltstack(nullptr, &present) != 0 || !(present.ss_flags & SS_DISABLE)) return;
  void* const memory =
      ::mmap(nullptr, stack_guard_bytes + signal_stack_bytes, PROT_READ | PROT_WRITE,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
  if (memory == MAP_FAILED) return;
  ::mprotect(memory, stack_guard_bytes, PROT_NONE);
  const stack_t own{static_cast<char*>(memory) + stack_guard_bytes, 0, signal_stack_bytes};
  ::sigaltstack(&own, nullptr);
}

}  // namespace

CrashHandler::CrashHandler(int daemon_socket) {
  static auto* const message = new std::vector(control::encode(
      control::FromRank{control::Crash{std::string(control::Crash::record_bytes, '\0')}}));
  last_words.message = *message;
  last_words.socket = daemon_socket;
  ::pthread_atfork(nullptr, nullptr, [] { last_words.socket = -1; });

  struct sigaction ours {};
  ours.sa_sigaction = on_crash;
  ours.sa_flags = SA_SIGINFO | SA_ONSTACK;
  ::sigfillset(&ours.sa_mask);
  for (const int signal : crash_signals) {
    struct sigaction present {};
    if (::sigaction(signal, nullptr, &present) != 0 || present.sa_handler != SIG_DFL) continue;
    ::sigaction(signal, &ours, nullptr);
    if (signal == SIGSEGV) give_thread_a_signal_stack();
  }
}

CrashHandler::~CrashHandler() {
  last_words.socket = -1;
  for (const int signal : crash_signals) {
    struct sigaction present {};
    ::sigaction(signal, nullptr, &present);
    if (present.sa_sigaction == on_crash) ::signal(signal, SIG_DFL);
  }
}

}  // namespace shoal::rank
