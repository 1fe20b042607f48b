// Clocks and timers go on from where they stood, whatever the new host's clocks read.
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <sys/times.h>
#include <sys/wait.h>

#include <csignal>
#include <map>

#include "base/fd.hpp"
#include "base/raw_call.hpp"
#include "rig/watching.hpp"

namespace shoal::rig {
namespace {

double seconds(timespec time) {
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) * 1e-9;
}
double seconds(timeval time) { return seconds(timespec{time.tv_sec, time.tv_usec * 1000}); }

double read(clockid_t clock) {
  timespec time{};
  EXPECT_EQ(::clock_gettime(clock, &time), 0) << clock;
  return seconds(time);
}

double used_by(int who) {
  rusage usage{};
  ::getrusage(who, &usage);
  return seconds(usage.ru_utime) + seconds(usage.ru_stime);
}

void compute_for(double span) {
  for (const double start = read(CLOCK_THREAD_CPUTIME_ID);
       read(CLOCK_THREAD_CPUTIME_ID) < start + span;)
    continue;
}

std::map<std::string, double> read_all() {
  tms ticks{};
  const double tick = 1.0 / static_cast<double>(::sysconf(_SC_CLK_TCK));
  const auto elapsed = static_cast<double>(::times(&ticks));
  return {{"monotonic", read(CLOCK_MONOTONIC)},
          {"raw", read(CLOCK_MONOTONIC_RAW)},
          {"coarse", read(CLOCK_MONOTONIC_COARSE)},
          {"boottime", read(CLOCK_BOOTTIME)},
          {"process", read(CLOCK_PROCESS_CPUTIME_ID)},
          {"thread", read(CLOCK_THREAD_CPUTIME_ID)},
          {"clock", static_cast<double>(::clock()) / CLOCKS_PER_SEC},
          {"times", elapsed * tick},
          {"times used", static_cast<double>(ticks.tms_utime + ticks.tms_stime) * tick},
          {"process usage", used_by(RUSAGE_SELF)},
          {"thread usage", used_by(RUSAGE_THREAD)}};
}

TEST(Clocks, TheRigGivesAnotherHostsClock) {
  const auto host_seconds = [] {
    timespec time{};
    machine::raw_call(SYS_clock_gettime, CLOCK_MONOTONIC, &time);
    return time.tv_sec;
  };
  const time_t before = host_seconds();
  must_hop({.uptime_shift = a_month});
  EXPECT_GE(host_seconds(), before + a_month);
  must_hop();
  EXPECT_LT(host_seconds(), before + a_month);
}

TEST(Clocks, NeitherStepBackNorLeap) {
  compute_for(0.1);
  for (const int shift : {a_month, 0, 2 * a_month, a_month, 0}) {
    const auto before = read_all();
    must_hop({.uptime_shift = shift});
    for (const auto& [name, after] : read_all()) {
      EXPECT_GE(after, before.at(name)) << name;
      EXPECT_LT(after, before.at(name) + 3600) << name;
    }
  }
}

TEST(Clocks, NeverStepForAThreadThatReadsThemAllTheTime) {
  const std::jthread reader([](const std::stop_token& stop) {
    for (double last = read(CLOCK_MONOTONIC); !stop.stop_requested();) {
      const double now = read(CLOCK_MONOTONIC);
      ASSERT_TRUE(now >= last && now < last + 3600) << now - last;
      last = now;
    }
  });
  for (int count = 1; count <= 10; ++count) must_hop({.uptime_shift = count % 2 * a_month});
}

TEST(Clocks, CountTheTimeThatAMoveTakes) {
  const double before = read(CLOCK_MONOTONIC);
  must_hop({.meanwhile = "sleep 0.2"});
  EXPECT_GE(read(CLOCK_MONOTONIC) - before, 0.2);
}

TEST(Clocks, DoNotCountTheTimeThatACheckpointLies) {
  const double steady = read(CLOCK_MONOTONIC), wall = read(CLOCK_REALTIME);
  if (!checkpoint().moved) {
    ::usleep(300'000);
    restart();
  }
  const double steady_span = read(CLOCK_MONOTONIC) - steady;
  EXPECT_GE(steady_span, 0);
  EXPECT_LE(steady_span, read(CLOCK_REALTIME) - wall - 0.25);
}

TEST(Clocks, AnotherThreadsCpuClockKeepsItsIdAndItsTime) {
  std::atomic<bool> computed = false, done = false;
  std::jthread thread([&] {
    compute_for(0.05);
    computed = true;
    done.wait(false);
  });
  clockid_t early = 0, late = 0;
  ::pthread_getcpuclockid(thread.native_handle(), &early);
  wait_until([&] { return computed.load(); });
  hop_every_way();
  ::pthread_getcpuclockid(thread.native_handle(), &late);
  EXPECT_GE(read(early), 0.05);
  EXPECT_GE(read(late), 0.05);
  done = true;
  done.notify_all();
}

TEST(Clocks, AChildStartsWithNoCpuTime) {
  compute_for(0.1);
  must_hop();
  const pid_t child = ::fork();
  if (child == 0)
    ::_exit(read(CLOCK_PROCESS_CPUTIME_ID) < 0.1 && used_by(RUSAGE_SELF) < 0.1 ? 0 : 1);
  int status = -1;
  ::waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST(Timers, IntervalTimersGoOn) {
  const itimerval setting{{7, 0}, {5000, 0}}, off{};
  for (const int which : {ITIMER_REAL, ITIMER_VIRTUAL, ITIMER_PROF})
    ::setitimer(which, &setting, nullptr);
  must_hop({.meanwhile = "sleep 0.1", .uptime_shift = a_month});
  must_hop();
  for (const int which : {ITIMER_REAL, ITIMER_VIRTUAL, ITIMER_PROF}) {
    itimerval left{};
    ::setitimer(which, &off, &left);
    EXPECT_EQ(left.it_interval.tv_sec, 7);
    EXPECT_GT(seconds(left.it_value), 4000);
    EXPECT_LT(seconds(left.it_value), which == ITIMER_REAL ? 4999.9 : 5001);
  }
}

timer_t make_timer(clockid_t clock, sigevent event) {
  timer_t timer{};
  EXPECT_EQ(::timer_create(clock, &event, &timer), 0);
  return timer;
}

sigevent signal_event(int notify, int signal, int value) {
  sigevent event{};
  event.sigev_notify = notify;
  event.sigev_signo = signal;
  event.sigev_value.sival_int = value;
  event._sigev_un._tid = ::gettid();
  return event;
}

TEST(Timers, PosixTimersKeepTheirIdsClocksAndSignals) {
  sigset_t set;
  ::sigemptyset(&set);
  ::sigaddset(&set, SIGRTMIN);
  ::pthread_sigmask(SIG_BLOCK, &set, nullptr);
  std::map<int, timer_t> timers;
  const itimerspec far{{3, 0}, {5000, 0}}, soon{{}, {0, 1}};
  for (const clockid_t clock :
       {CLOCK_REALTIME, CLOCK_MONOTONIC, CLOCK_PROCESS_CPUTIME_ID, CLOCK_THREAD_CPUTIME_ID}) {
    ::timer_delete(make_timer(clock, signal_event(SIGEV_NONE, 0, 0)));  // leaves a hole in the ids
    timers[clock] = make_timer(
        clock, signal_event(clock % 2 ? SIGEV_THREAD_ID : SIGEV_SIGNAL, SIGRTMIN, clock));
    ::timer_settime(timers[clock], 0, &far, nullptr);
  }
  hop_every_way();
  for (const auto& [clock, timer] : timers) {
    itimerspec left{};
    ASSERT_EQ(::timer_settime(timer, 0, &soon, &left), 0);
    EXPECT_EQ(left.it_interval.tv_sec, 3);
    EXPECT_NEAR(seconds(left.it_value), 4500, 500.1);
    siginfo_t info{};
    for (const timespec at_once{}; ::sigtimedwait(&set, &info, &at_once) < 0;) continue;
    EXPECT_EQ(info.si_value.sival_int, clock);
    ::timer_delete(timer);
  }
}

std::atomic<int> firings = 0;

sigevent counting_event() {
  sigevent event{};
  event.sigev_notify = SIGEV_THREAD;
  event.sigev_notify_function = [](sigval counter) {
    ++*static_cast<std::atomic<int>*>(counter.sival_ptr);
  };
  event.sigev_value.sival_ptr = &firings;
  return event;
}

timer_t timer_from_the_start = make_timer(CLOCK_MONOTONIC, counting_event());

TEST(Timers, ThoseThatStartThreadsGoOnFiring) {
  must_hop({.uptime_shift = a_month});
  const itimerspec far{{}, {static_cast<time_t>(read(CLOCK_MONOTONIC)) + 5000, 0}};
  itimerspec left{};
  ::timer_settime(timer_from_the_start, TIMER_ABSTIME, &far, nullptr);
  ::timer_gettime(timer_from_the_start, &left);
  EXPECT_NEAR(seconds(left.it_value), 4500, 500);
  // glibc serves the one that is made before the first move, and the shim the others.
  for (timer_t timer : {timer_from_the_start, make_timer(CLOCK_MONOTONIC, counting_event())}) {
    const itimerspec often{{0, 2'000'000}, {0, 1}};
    ::timer_settime(timer, 0, &often, nullptr);
    hop_every_way();
    wait_until([before = firings.load()] { return firings > before + 10; });
    EXPECT_EQ(::timer_delete(timer), 0);
  }
}

TEST(Timers, AreSetByTheProgramsClock) {
  for (const clockid_t clock : {CLOCK_MONOTONIC, CLOCK_BOOTTIME, CLOCK_REALTIME}) {
    const Fd descriptor(::timerfd_create(clock, 0));
    const std::array timers{make_timer(clock, signal_event(SIGEV_SIGNAL, SIGUSR1, 0)),
                            make_timer(clock, counting_event())};
    must_hop({.uptime_shift = (clock + 1) * a_month});
    const itimerspec setting{{}, {static_cast<time_t>(read(clock)) + 5000, 0}};
    itimerspec left{};
    ::timerfd_settime(descriptor.get(), TFD_TIMER_ABSTIME, &setting, nullptr);
    ::timerfd_gettime(descriptor.get(), &left);
    EXPECT_NEAR(seconds(left.it_value), 4500, 500) << clock;
    for (timer_t timer : timers) {
      ::timer_settime(timer, TIMER_ABSTIME, &setting, nullptr);
      ::timer_gettime(timer, &left);
      EXPECT_NEAR(seconds(left.it_value), 4500, 500) << clock;
      ::timer_delete(timer);
    }
  }
}

}  // namespace
}  // namespace shoal::rig
