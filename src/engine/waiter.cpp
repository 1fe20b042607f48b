#include "engine/waiter.hpp"

#include <sched.h>

#include <cstdlib>

#include "base/futex.hpp"
#include "base/limits.hpp"
#include "base/x86_64.hpp"
#include "engine/core.hpp"
#include "engine/gate.hpp"
#include "transport/shm/channel.hpp"

namespace shoal::engine {
namespace {

using namespace std::chrono_literals;
using transport::Effort;

struct Patience {
  Duration spinning;
  Duration choosing;  // then it takes in every frame, expected or not
  Duration yielding;
};

constexpr Patience patience_of(Crowding crowding) {
  switch (crowding) {
    case Crowding::crowded: return {0us, 1ms, 5ms};
    case Crowding::throttled: return {0us, 0us, 50us};
    default: return {30us, 100us, 10ms};
  }
}

constexpr std::uint32_t spins_per_clock_reading = 32;
// Lull::spins from here on means that spinning is over.
constexpr std::uint32_t done_spinning = 1U << 31;
// A loop around MPI_Test may share its core with a thread or process that it is waiting for.
constexpr std::uint32_t empty_polls_per_yield = 1024;

}  // namespace

Waiter::Waiter(Core& core, Gate& gate, Crowding crowding)
    : core_(core), gate_(gate), crowding_(crowding) {}

// The caller's transfer is linked into the engine, and a frame may be half read. There is no going
// on from a failure here, such as a lack of memory.
template <class Work>
bool Waiter::or_end_job(Work work) try {
  return work();
} catch (const std::exception& error) {
  core_.surroundings.end_job(cause_of(error));
  std::abort();
}

inline bool Waiter::make_progress(Effort effort) {
  count_activity();
  if (core_.is_minded() && !has_sleepers_) [[unlikely]]
    core_.stop_minding();
  bool happened = or_end_job([&] { return core_.progress(effort); });
  if (!tasks_.empty()) [[unlikely]] {
    tasks_.pop_front().run_on_program_thread();
    core_.write_soon();
    wake_sleepers();
    happened = true;
  }
  return happened;
}

void Waiter::advance() { empty_polls_ = make_progress(Effort::thorough) ? 0 : empty_polls_ + 1; }

void Waiter::give_way() {
  if (empty_polls_ == 0) return;
  if (hearing_) [[unlikely]]
    hearing_->testify(nullptr);
  if (!may_spin() || gate_.contended() || empty_polls_ % empty_polls_per_yield == 0) yield();
}

void Waiter::wait_step(Lull& lull) {
  const bool spinning = lull.spins < done_spinning && may_spin();
  const Effort effort = lull.thorough ? Effort::thorough
                        : spinning    ? Effort::glance
                                      : Effort::expected;
  if (make_progress(effort)) {
    lull.restart();
    if (gate_.contended()) [[unlikely]]
      yield();
    return;
  }
  if (gate_.contended()) [[unlikely]]
    return yield();
  if (spinning && ++lull.spins % spins_per_clock_reading != 0) return machine::relax();
  if (hearing_ && hearing_->testify(&lull)) return;

  const Instant now = Clock::now();
  if (lull.since == Instant{}) lull.since = now;
  const Patience patience = patience_of(now < long_waits_until_ ? Crowding::throttled : crowding_);
  if (spinning && now - lull.since < patience.spinning) return;
  lull.spins = done_spinning;
  lull.thorough |= now - lull.since >= patience.choosing;
  if (now - lull.since < patience.yielding) return yield();
  sleep(lull);
  lull.restart();
}

void Waiter::yield() {
  ++yielding_threads_;
  {
    const Left outside(gate_);
    ::sched_yield();
  }
  --yielding_threads_;
  if (crowding_ != Crowding::crowded) return;
  const int core = ::sched_getcpu();
  if (core == std::exchange(core_shown_, core)) return;
  core_.for_each_peer([&](Peer& peer) { show_core(peer); });
}

void Waiter::show_core(Peer& peer) const {
  if (peer.link.rings) peer.link.rings->show_core(core_shown_);
}

bool Waiter::is_on_other_core(const Peer& peer) const {
  if (crowding_ != Crowding::crowded || !peer.link.rings) return false;
  const int core = peer.link.rings->other_sides_core();
  return core >= 0 && core != core_shown_;
}

bool Waiter::prepare_to_sleep() {
  if (or_end_job([&] { return core_.start_minding(); })) {
    // The caller may now leave MPI, with input unread that no event will announce.
    if (!has_sleepers_) core_.stop_minding();
    return false;
  }
  has_sleepers_ = true;
  return true;
}

void Waiter::sleep(const Lull& lull) {
  if (!prepare_to_sleep()) return;
  ++sleepers_;
  for (const std::uint32_t wakings = wakings_; wakings_ == wakings;) {
    if (hearing_ && hearing_->testify(&lull)) continue;
    const std::uint32_t count = rousings_.load(std::memory_order_relaxed);
    const Left outside(gate_);
    while (rousings_.load(std::memory_order_relaxed) == count) futex_wait(rousings_, count);
  }
}

void Waiter::wake() {
  has_sleepers_ = false;
  sleepers_ = 0;
  ++wakings_;
  rouse();
}

void Waiter::rouse() {
  rousings_.fetch_add(1, std::memory_order_relaxed);
  futex_wake(rousings_);
}

void Waiter::set_hearing(Hearing* hearing) {
  hearing_ = hearing;
  if (hearing && has_sleepers_) rouse();
}

void Waiter::defer(ProgramTask& task) {
  tasks_.push_back(task);
  wake_sleepers();
}

}  // namespace shoal::engine
