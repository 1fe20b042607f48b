#include "rank/control_thread.hpp"

#include <poll.h>

#include <array>
#include <csignal>

#include "base/limits.hpp"

namespace shoal::rank {
namespace {

constexpr Duration courtesy = std::chrono::microseconds(100);

}  // namespace

ControlThread::ControlThread(const Duties& duties)
    : duties_(duties),
      loop_(duties.core, duties.participant),
      random_(duties_.detach_seed * 1000003 + duties_.core.connector.self().id.index) {
  if (duties_.detach_seed != 0) next_detach_ = Clock::now();
  thread_ = start_thread("shoal-control", [this] { run(); });
}

ControlThread::~ControlThread() {
  stopping_ = true;
  duties_.bell.ring();
  const engine::Left outside(duties_.gate);
  thread_.join();
}

void ControlThread::run() noexcept {
  try {
    for (;;) {
      // A program that waits for the gate must get it before this thread takes it again.
      const bool gives_way = loop_.has_more_to_do() && duties_.gate.program_waits();
      News news = wait(gives_way ? Clock::now() + courtesy : std::min(loop_.due(), next_detach_));
      const Instant now = Clock::now();
      if (!loop_.wants_turn(now) && !news.any && now < next_detach_) continue;

      duties_.gate.take_over();
      if (stopping_) return duties_.gate.hand_back();
      take_turn(news, now);
      duties_.gate.hand_back();
    }
  } catch (const std::exception& error) {
    duties_.core.surroundings.end_job(cause_of(error));
  }
}

void ControlThread::take_turn(News& news, Instant now) {
  if (news.alarm) duties_.alarm.silence();
  if (news.message) duties_.listener.on_message(*news.message);
  if (news.bell) {
    duties_.bell.silence();
    duties_.listener.on_bell();
  }
  if (now >= next_detach_) detach_at_random(now);
  do {
    loop_.take_turn();
  } while (duties_.listener.after_turn());
}

ControlThread::News ControlThread::wait(Instant until) const {
  DaemonLink* const daemon = duties_.daemon;
  std::array<pollfd, 4> sources{{{daemon ? daemon->descriptor() : -1, POLLIN, 0},
                                 {duties_.network_events, POLLIN, 0},
                                 {duties_.alarm.descriptor(), POLLIN, 0},
                                 {duties_.bell.descriptor(), POLLIN, 0}}};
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
  news.bell = sources[3].revents != 0;
  if (sources[0].revents != 0) {
    news.message = daemon->receive();
    // Nobody is left to end this rank with its job.
    if (!news.message) ::kill(::getpid(), SIGKILL);
  }
  return news;
}

// Mostly soon after the last time, so that short programs are hit too; sometimes from all peers.
// It is rarer where peers are many, or a large job would do little but attach again.
void ControlThread::detach_at_random(Instant now) {
  const bool from_all = random_() % 4 == 0;
  std::uint64_t peers = 0;
  duties_.core.for_each_peer([&](engine::Peer& peer) {
    ++peers;
    if (from_all || random_() % 3 == 0) duties_.core.connector.detach(peer);
  });
  const std::uint64_t delay_us_max = 200 * (1 + peers * peers / 10) << random_() % 8;
  next_detach_ = now + std::chrono::microseconds(random_() % delay_us_max);
}

}  // namespace shoal::rank
