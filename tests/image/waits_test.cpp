// A call that parking interrupts goes on as if nothing had happened.
#include <linux/futex.h>
#include <poll.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <threads.h>

#include <algorithm>
#include <condition_variable>
#include <csignal>
#include <future>
#include <list>
#include <map>
#include <mutex>

#include "base/fd.hpp"
#include "rig/watching.hpp"

namespace shoal::rig {
namespace {

using namespace std::chrono_literals;
using Steady = std::chrono::steady_clock;

timespec as_timespec(std::chrono::nanoseconds time) { return {time / 1s, (time % 1s).count()}; }

timespec in(std::chrono::nanoseconds span, clockid_t clock = CLOCK_MONOTONIC) {
  timespec now{};
  ::clock_gettime(clock, &now);
  return as_timespec(now.tv_sec * 1s + now.tv_nsec * 1ns + span);
}

// Each wait gives 0 when its time is up, or else an error's number.
using Wait = std::function<int(std::chrono::milliseconds)>;
int outcome(long result, int at_the_end = 0) {
  return result >= 0 || errno == at_the_end ? 0 : errno;
}

sigset_t set_of(int signal) {
  sigset_t set;
  ::sigemptyset(&set);
  if (signal != 0) ::sigaddset(&set, signal);
  return set;
}

int futex_wait(int operation, const timespec& limit) {
  int word = 0;
  return outcome(::syscall(SYS_futex, &word, operation, 0, &limit, nullptr, ~0U), ETIMEDOUT);
}

template <class Call>
int on_epoll(Call call) {
  const Fd set(::epoll_create1(0));
  epoll_event event{};
  return outcome(call(set.get(), &event));
}

template <class Call>
int on_semaphore(Call call, const timespec& limit) {
  sem_t semaphore;
  ::sem_init(&semaphore, 0, 0);
  return outcome(call(&semaphore, &limit), ETIMEDOUT);
}

int sleep_on(clockid_t clock, int flags, const timespec& time) {
  return ::clock_nanosleep(clock, flags, &time, nullptr);
}

using Span = std::chrono::milliseconds;

// A signal of the program's ends these.
const std::map<std::string, Wait> interruptible_waits{
    {"sleep", [](Span span) { return ::sleep(span / 1s) == 0 ? 0 : errno; }},
    {"usleep", [](Span span) { return outcome(::usleep(span / 1us)); }},
    {"nanosleep",
     [](Span span) {
       const timespec time = as_timespec(span);
       return outcome(::nanosleep(&time, nullptr));
     }},
    {"thrd_sleep",
     [](Span span) {
       const timespec time = as_timespec(span);
       return ::thrd_sleep(&time, nullptr) == -1 ? EINTR : 0;
     }},
    {"clock_nanosleep for",
     [](Span span) { return sleep_on(CLOCK_REALTIME, 0, as_timespec(span)); }},
    {"clock_nanosleep until",
     [](Span span) { return sleep_on(CLOCK_MONOTONIC, TIMER_ABSTIME, in(span)); }},
    {"clock_nanosleep until uptime",
     [](Span span) { return sleep_on(CLOCK_BOOTTIME, TIMER_ABSTIME, in(span, CLOCK_BOOTTIME)); }},
    {"clock_nanosleep until date",
     [](Span span) { return sleep_on(CLOCK_REALTIME, TIMER_ABSTIME, in(span, CLOCK_REALTIME)); }},
    {"poll", [](Span span) { return outcome(::poll(nullptr, 0, static_cast<int>(span / 1ms))); }},
    {"ppoll",
     [](Span span) {
       const timespec time = as_timespec(span);
       return outcome(::ppoll(nullptr, 0, &time, nullptr));
     }},
    {"select",
     [](Span span) {
       timeval time{span / 1s, span % 1s / 1us};
       return outcome(::select(0, nullptr, nullptr, nullptr, &time));
     }},
    {"epoll_wait",
     [](Span span) {
       return on_epoll([&](int set, epoll_event* event) {
         return ::epoll_wait(set, event, 1, static_cast<int>(span / 1ms));
       });
     }},
    {"epoll_pwait2",
     [](Span span) {
       const timespec time = as_timespec(span);
       return on_epoll([&](int set, epoll_event* event) {
         return ::epoll_pwait2(set, event, 1, &time, nullptr);
       });
     }},
    {"sigtimedwait",
     [](Span span) {
       const timespec time = as_timespec(span);
       const sigset_t set = set_of(SIGUSR2);
       return outcome(::sigtimedwait(&set, nullptr, &time), EAGAIN);
     }},
    {"futex for", [](Span span) { return futex_wait(FUTEX_WAIT_PRIVATE, as_timespec(span)); }},
    {"futex until", [](Span span) { return futex_wait(FUTEX_WAIT_BITSET_PRIVATE, in(span)); }},
    {"futex until date",
     [](Span span) {
       return futex_wait(FUTEX_WAIT_BITSET | FUTEX_CLOCK_REALTIME, in(span, CLOCK_REALTIME));
     }},
    {"sem_timedwait until date",
     [](Span span) { return on_semaphore(::sem_timedwait, in(span, CLOCK_REALTIME)); }},
    {"sem_clockwait",
     [](Span span) {
       return on_semaphore(
           [](sem_t* semaphore, const timespec* limit) {
             return ::sem_clockwait(semaphore, CLOCK_MONOTONIC, limit);
           },
           in(span));
     }},
};

const std::map<std::string, Wait> waits_that_outlast_signals{
    {"condition_variable",
     [](Span span) {
       std::mutex mutex;
       std::unique_lock lock(mutex);
       return std::condition_variable().wait_for(lock, span) == std::cv_status::timeout ? 0
                                                                                        : EAGAIN;
     }},
    {"pthread_cond_timedwait",
     [](Span span) {
       pthread_condattr_t attributes;
       ::pthread_condattr_init(&attributes);
       ::pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
       pthread_cond_t condition;
       ::pthread_cond_init(&condition, &attributes);
       std::mutex mutex;
       const std::lock_guard lock(mutex);
       const timespec limit = in(span);
       return ::pthread_cond_timedwait(&condition, mutex.native_handle(), &limit) - ETIMEDOUT;
     }},
    {"timed_mutex",
     [](Span span) {
       std::timed_mutex mutex;
       const std::lock_guard lock(mutex);
       return std::async([&] { return mutex.try_lock_for(span) ? EAGAIN : 0; }).get();
     }},
    {"future",
     [](Span span) {
       std::promise<void> promise;
       return promise.get_future().wait_for(span) == std::future_status::timeout ? 0 : EAGAIN;
     }},
};

const std::map<std::string, Wait> endless_waits{
    {"pause", [](Span) { return outcome(::pause()); }},
    {"sigsuspend",
     [](Span) {
       const sigset_t none = set_of(0);
       return outcome(::sigsuspend(&none));
     }},
    {"endless poll", [](Span) { return outcome(::poll(nullptr, 0, -1)); }},
    {"read",
     [](Span) {
       int ends[2];
       if (::pipe(ends) != 0) return errno;
       const Fd in(ends[0]), out(ends[1]);
       return outcome(::read(in.get(), ends, 1));
     }},
};

std::map<std::string, Wait> joined(std::map<std::string, Wait> some,
                                   const std::map<std::string, Wait>& more) {
  some.insert(more.begin(), more.end());
  return some;
}

// The steady clocks count the least time that a move can have taken, so they fall behind the date.
clockid_t clock_of(const std::string& wait) {
  if (wait.ends_with("until date")) return CLOCK_REALTIME;
  return wait.ends_with("until uptime") ? CLOCK_BOOTTIME : CLOCK_MONOTONIC;
}

class Waiters {
 public:
  Waiters(const std::map<std::string, Wait>& waits, Span span, int expected) {
    for (const auto& [name, wait] : waits) {
      sleepers_.emplace_back([=, name = name, wait = wait] {
        const timespec due = in(span, clock_of(name));
        EXPECT_EQ(wait(span), expected) << name;
        const timespec end = in(0s, clock_of(name));
        const bool early = std::tie(end.tv_sec, end.tv_nsec) < std::tie(due.tv_sec, due.tv_nsec);
        EXPECT_FALSE(expected == 0 && early) << name << " ended early";
      });
    }
  }

  bool any_ended() const { return std::ranges::any_of(sleepers_, &Sleeper::has_ended); }
  bool all_ended() const { return std::ranges::all_of(sleepers_, &Sleeper::has_ended); }
  std::list<Sleeper>& all() { return sleepers_; }

 private:
  std::list<Sleeper> sleepers_;
};

void handle(int signal) {
  struct sigaction action {};
  action.sa_handler = [](int) {};
  ::sigaction(signal, &action, nullptr);
}

// A wait that began anew at each hop, or kept another host's deadline, would never end.
void hop_until_timed_waits_end(const std::function<Options(int)>& options) {
  Waiters waiters(joined(interruptible_waits, waits_that_outlast_signals), 1s, 0);
  for (int count = 0; !waiters.all_ended(); ++count) must_hop(options(count));
}

TEST(Waits, EndOnTimeThoughTheProcessMovesAllTheWhile) {
  hop_until_timed_waits_end([](int count) { return Options{.uptime_shift = count % 2 * a_month}; });
}

TEST(Waits, EndOnTimeThoughEveryMoveIsTakenBack) {
  hop_until_timed_waits_end([](int) { return Options{.taken_back = true}; });
}

TEST(Waits, EndAfterOneMoveToAYoungerHost) {
  must_hop({.uptime_shift = a_month});
  const Waiters waiters(joined(interruptible_waits, waits_that_outlast_signals), 1s, 0);
  must_hop();
}

TEST(Waits, AreEndedOnlyByASignalOfThePrograms) {
  handle(SIGUSR1);
  Waiters waiters(joined(interruptible_waits, endless_waits), 1h, EINTR);
  hop_every_way();
  EXPECT_FALSE(waiters.any_ended());
  // One that comes just before the call is made again is handled before it, as at its start.
  for (Sleeper& sleeper : waiters.all()) {
    wait_until(
        [&] { return sleeper.has_ended() || ::pthread_kill(sleeper.handle(), SIGUSR1) != 0; });
  }
}

TEST(Waits, AreEndedByASignalThatCameWhileTheThreadWasParked) {
  handle(SIGUSR1);
  for (const auto& [name, wait] : joined(interruptible_waits, endless_waits)) {
    // This thread is the only one that takes the signal.
    const Waiters waiter({{name, wait}}, 1h, EINTR);
    const sigset_t set = set_of(SIGUSR1);
    ::pthread_sigmask(SIG_BLOCK, &set, nullptr);
    must_hop({.taken_back = true, .meanwhile = "kill -USR1 " + std::to_string(::getpid())});
    wait_until([&] { return waiter.all_ended(); });
    ::pthread_sigmask(SIG_UNBLOCK, &set, nullptr);
  }
}

TEST(Waits, AnAlarmDuringAMoveEndsTheMainThreadsPause) {
  handle(SIGALRM);
  const Waiters bystander({{"poll", interruptible_waits.at("poll")}}, 1s, 0);
  const int main_id = ::gettid();
  std::jthread mover([&] {
    wait_until([&] {
      int call = -1;
      std::ifstream("/proc/self/task/" + std::to_string(main_id) + "/syscall") >> call;
      return call == SYS_pause;
    });
    must_hop({.on_this_thread = true, .meanwhile = "sleep 0.3", .before_stop = [] {
                ::ualarm(200'000, 0);
              }});
  });
  EXPECT_EQ(outcome(::pause()), EINTR);
}

TEST(Waits, ASleepTellsWhatIsLeftOfIt) {
  handle(SIGUSR1);
  const Steady::time_point start = Steady::now();
  timespec time = as_timespec(1h);
  Sleeper sleeper([&] { EXPECT_EQ(outcome(::nanosleep(&time, &time)), EINTR); });
  const Steady::time_point asleep = Steady::now();
  hop_every_way();
  const Steady::duration slept_at_least = Steady::now() - asleep;
  wait_until([&] { return sleeper.has_ended() || ::pthread_kill(sleeper.handle(), SIGUSR1) != 0; });
  const auto slept = 1h - (time.tv_sec * 1s + time.tv_nsec * 1ns);
  EXPECT_GE(slept, slept_at_least);
  EXPECT_LE(slept, Steady::now() - start);
}

TEST(Waits, AReadGetsWhatIsWrittenAfterwards) {
  int ends[2];
  ASSERT_EQ(::socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
  const Fd ours(ends[0]), theirs(ends[1]);
  // With a time limit, the kernel does not repeat the call by itself.
  const timeval limit{3600, 0};
  ::setsockopt(ours.get(), SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
  char letter = 0;
  Sleeper reader([&] { EXPECT_EQ(::read(ours.get(), &letter, 1), 1); });
  hop_every_way();
  EXPECT_EQ(::write(theirs.get(), "x", 1), 1);
  reader.join();
  EXPECT_EQ(letter, 'x');
}

TEST(Waits, ShortOnesNeverFailWhereverParkingFindsThem) {
  std::atomic<bool> done = false;
  std::list<std::jthread> threads;
  for (const auto& [name, wait] : interruptible_waits) {
    if (name == "sleep" || name.starts_with("epoll")) continue;
    threads.emplace_back([&, name = name, wait = wait] {
      while (!done) ASSERT_EQ(wait(1ms), 0) << name;
    });
  }
  for (int count = 0; count < 20; ++count) must_hop({.uptime_shift = count % 2 * a_month});
  done = true;
}

}  // namespace
}  // namespace shoal::rig
