// Handlers, masks, signal stacks and pending signals are as they were.
#include <sys/prctl.h>

#include <csignal>
#include <latch>
#include <vector>

#include "rig/watching.hpp"

namespace shoal::rig {
namespace {

sigset_t set_of(std::initializer_list<int> signals) {
  sigset_t set;
  ::sigemptyset(&set);
  for (const int signal : signals) ::sigaddset(&set, signal);
  return set;
}

using Taken = std::vector<std::tuple<int, int, int>>;  // signal, code, value

Taken take_all(const sigset_t& set) {
  Taken taken;
  siginfo_t info{};
  for (const timespec at_once{}; ::sigtimedwait(&set, &info, &at_once) > 0;) {
    taken.emplace_back(info.si_signo, info.si_code, info.si_code == SI_QUEUE ? info.si_int : 0);
  }
  return taken;
}

TEST(Signals, DispositionsStay) {
  static volatile int handled = 0;
  struct sigaction action {
  }, after{};
  action.sa_sigaction = [](int, siginfo_t* info, void*) { handled = info->si_int; };
  action.sa_flags = SA_SIGINFO | SA_RESETHAND;
  action.sa_mask = set_of({SIGHUP});
  ::sigaction(SIGUSR1, &action, nullptr);
  ::signal(SIGUSR2, SIG_IGN);
  hop_every_way();
  ::sigaction(SIGUSR1, nullptr, &after);
  EXPECT_TRUE(::sigismember(&after.sa_mask, SIGHUP));
  ::pthread_sigqueue(::pthread_self(), SIGUSR1, {42});
  EXPECT_EQ(handled, 42);
  EXPECT_EQ(::signal(SIGUSR1, SIG_DFL), SIG_DFL);
  EXPECT_EQ(::signal(SIGUSR2, SIG_DFL), SIG_IGN);
}

TEST(Signals, EachThreadKeepsItsMaskAndSignalStack) {
  std::latch ready(2), moved(1);
  const auto check = [&](int signal, const std::function<void()>& meanwhile) {
    std::vector<char> memory(1 << 16);
    stack_t stack{memory.data(), 0, memory.size()}, original{};
    ::sigaltstack(&stack, &original);
    sigset_t mask = set_of({signal});
    ::pthread_sigmask(SIG_SETMASK, &mask, nullptr);
    ready.arrive_and_wait();
    meanwhile();
    const sigset_t none = set_of({});
    ::pthread_sigmask(SIG_SETMASK, &none, &mask);
    for (const int other : {SIGHUP, SIGTERM, SIGINT})
      EXPECT_EQ(::sigismember(&mask, other), other == signal);
    ::sigaltstack(&original, &stack);
    EXPECT_EQ(stack.ss_sp, memory.data());
    EXPECT_EQ(stack.ss_size, memory.size());
    EXPECT_EQ(stack.ss_flags, 0);
  };
  const std::jthread other([&] { check(SIGHUP, [&] { moved.wait(); }); });
  check(SIGTERM, [&] {
    hop_every_way();
    must_hop({.on_this_thread = true});
    moved.count_down();
  });
}

TEST(Signals, PendingOnesKeepTheirOwnerOrderAndValues) {
  const int queued = SIGRTMIN + 1;
  const sigset_t set = set_of({SIGUSR1, SIGUSR2, queued});
  ::pthread_sigmask(SIG_BLOCK, &set, nullptr);
  std::latch moved(1);
  Taken others;
  std::jthread other([&] {
    moved.wait();
    others = take_all(set);
  });
  ::raise(SIGUSR1);
  ::kill(::getpid(), SIGUSR2);
  ::pthread_sigqueue(::pthread_self(), queued, {1});
  for (const int value : {2, 3}) ::pthread_sigqueue(other.native_handle(), queued, {value});
  for (const int value : {4, 5}) ::sigqueue(::getpid(), queued, {value});
  hop_every_way();
  must_hop({.on_this_thread = true});
  moved.count_down();
  other.join();
  // A thread takes its own, and then the process's.
  EXPECT_EQ(others, (Taken{{queued, SI_QUEUE, 2},
                           {queued, SI_QUEUE, 3},
                           {SIGUSR2, SI_USER, 0},
                           {queued, SI_QUEUE, 4},
                           {queued, SI_QUEUE, 5}}));
  EXPECT_EQ(take_all(set), (Taken{{SIGUSR1, SI_USER, 0}, {queued, SI_QUEUE, 1}}));
  ::pthread_sigmask(SIG_UNBLOCK, &set, nullptr);
}

TEST(Signals, AThreadMovesInsideAHandler) {
  static std::atomic<bool> moved = false;
  ::signal(SIGUSR1, [](int) { wait_until([] { return moved.load(); }); });
  Sleeper sleeper([] { ::raise(SIGUSR1); });
  hop_every_way();
  EXPECT_FALSE(sleeper.has_ended());
  moved = true;
}

TEST(Signals, TheProcessStillDiesWithItsDaemon) {
  must_hop();
  int signal = 0;
  ::prctl(PR_GET_PDEATHSIG, &signal);
  EXPECT_EQ(signal, SIGKILL);
}

}  // namespace
}  // namespace shoal::rig
