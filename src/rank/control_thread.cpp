#include "rank/control_thread.hpp"

#include <poll.h>
#include <pthread.h>

#include <array>
#include <csignal>

namespace shoal::rank {
namespace {

constexpr Duration courtesy = std::chrono::microseconds(100);

// A new thread inherits the mask of the one that starts it.
class AllSignalsBlocked {
 public:
  AllSignalsBlocked() {
    sigset_t all;
    ::sigfillset(&all);
    ::pthread_sigmask(SIG_SETMASK, &all, &before_);
  }
  AllSignalsBlocked(const AllSignalsBlocked&) = delete;
  ~AllSignalsBlocked() { ::pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

}  // namespace

ControlThread::ControlThread(Duties duties)
    : duties_(std::move(duties)),
      random_(duties_.detach_seed * 1000003 + duties_.core.connector.self().id.index) {
  if (duties_.detach_seed != 0) next_detach_ = Clock::now();
  const AllSignalsBlocked blocked;
  thread_ = std::thread([this] { run(); });
}

ControlThread::~ControlThread() {
  stopping_ = true;
  duties_.alarm.set(Clock::now());
  const engine::Left outside(duties_.gate);
  thread_.join();
}

void ControlThread::run() noexcept {
  ::pthread_setname_np(::pthread_self(), "shoal-control");
  engine::Core& core = duties_.core;
  try {
    for (bool minding = false, more = true;;) {
      const Instant until = std::min(minding ? Instant::max() : next_look_, next_detach_);
      // A program that waits for the gate must get it before this thread takes it again.
      const Instant at_once = duties_.gate.program_waits() ? Clock::now() + courtesy : Instant{};
      const News news = wait(more ? at_once : until);
      const Instant now = Clock::now();
      const bool away = !minding && program_is_away(now);
      if (!news.any && !away && !more && now < next_detach_) continue;

      duties_.gate.take_over();
      if (stopping_) return duties_.gate.hand_back();
      if (news.alarm) duties_.alarm.silence();
      if (news.message) duties_.on_message(*news.message);
      if (now >= next_detach_) detach_at_random(now);
      // It may have come back while this thread waited for the gate.
      more = core.serve(away && core.waiter.activity() == seen_activity_);
      minding = core.is_minded();
      duties_.gate.hand_back();
    }
  } catch (const std::exception& error) {
    core.surroundings.end_job(error.what());
  }
}

ControlThread::News ControlThread::wait(Instant until) {
  std::array<pollfd, 3> sources{{{duties_.daemon ? duties_.daemon->descriptor() : -1, POLLIN, 0},
                                 {duties_.network_events, POLLIN, 0},
                                 {duties_.alarm.descriptor(), POLLIN, 0}}};
  const timespec limit = to_timespec(std::max(until - Clock::now(), Duration(0)));
  News news;
  news.any = ::ppoll(sources.data(), sources.size(), until == Instant::max() ? nullptr : &limit,
                     nullptr) > 0;
  for (const pollfd& source : sources) {
    if (source.revents & POLLNVAL) {
      fail(ErrorClass::other, "the program closed descriptor {}, which is MPI's", source.fd);
    }
  }
  news.alarm = sources[2].revents != 0;
  if (sources[0].revents != 0) {
    news.message = duties_.daemon->receive();
    // Nobody is left to end this rank with its job.
    if (!news.message) ::kill(::getpid(), SIGKILL);
  }
  return news;
}

bool ControlThread::program_is_away(Instant now) {
  if (now < next_look_) return false;
  next_look_ = now + engine::Core::away_time;
  const std::uint32_t activity = duties_.core.waiter.activity();
  return std::exchange(seen_activity_, activity) == activity;
}

// Mostly soon after the last time, so that short programs are hit too; sometimes from all peers.
void ControlThread::detach_at_random(Instant now) {
  const bool from_all = random_() % 4 == 0;
  duties_.core.for_each_peer([&](engine::Peer& peer) {
    if (from_all || random_() % 3 == 0) duties_.core.connector.detach(peer);
  });
  const std::uint64_t delay_us_max = std::uint64_t{200} << random_() % 8;
  next_detach_ = now + std::chrono::microseconds(random_() % delay_us_max);
}

}  // namespace shoal::rank
