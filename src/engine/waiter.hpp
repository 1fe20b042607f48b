// How a thread of the program waits: it spins, then yields, then sleeps. While it sleeps, or is
// outside MPI for long, the control thread minds the engine and wakes it when something happens.
#pragma once

#include <atomic>

#include "engine/engine.hpp"
#include "transport/channel.hpp"

namespace shoal::engine {

class Gate;

// How the ranks of this host stand to its cores.
enum class Crowding : std::uint8_t {
  none,       // a core each: waking from sleep is dear, so spin and yield for long
  crowded,    // ranks share cores: yield at once, for the peer may need this one
  throttled,  // a quota on CPU time: even yielding uses it up, so sleep early
};

// Asks threads what they wait for.
class Hearing {
 public:
  // Runs on each thread that waits, or with no `lull` polls, again and again. If it returns true,
  // it has let go of the gate.
  virtual bool testify(const Lull* lull) = 0;

 protected:
  ~Hearing() = default;
};

class Waiter {
 public:
  Waiter(Core& core, Gate& gate, Crowding crowding);

  void set_crowding(Crowding crowding) { crowding_ = crowding; }
  // A peer that has detached is likely being moved or saved, which takes long and needs the cores.
  void expect_long_waits(bool expected) {
    long_waits_until_ = expected ? Clock::now() + std::chrono::milliseconds(100) : Instant{};
  }

  // How often a receive may look at its own ring alone, before it waits in the usual way.
  int spins_on_one_ring() const { return may_spin() ? 128 : 0; }

  // Ranks that share cores tell each other which they are on.
  void show_core(Peer& peer) const;
  bool is_on_other_core(const Peer& peer) const;

  void advance();
  void give_way();
  void wait_step(Lull& lull);
  // Lets go of the gate meanwhile.
  void yield();

  // Hands the engine to the control thread, unless there is progress to make. If it returns true,
  // the thread is to sleep for as long as has_sleepers().
  bool prepare_to_sleep();

  void defer(ProgramTask& task);
  void wake_sleepers() {
    if (has_sleepers_) [[unlikely]]
      wake();
  }
  bool has_sleepers() const { return has_sleepers_; }
  std::size_t sleepers() const { return sleepers_; }
  std::uint32_t wakings() const { return wakings_; }
  // Or null. Sleepers testify too, and do not count as woken by it.
  void set_hearing(Hearing* hearing);

  // Rises while the program waits or polls. It may be read without the gate.
  std::uint32_t activity() const { return activity_.load(std::memory_order_relaxed); }
  std::uint32_t count_activity() {
    const std::uint32_t count = activity() + 1;
    activity_.store(count, std::memory_order_relaxed);
    return count;
  }

 private:
  bool may_spin() const { return crowding_ == Crowding::none && yielding_threads_ == 0; }
  template <class Work>
  bool or_end_job(Work work);
  bool make_progress(transport::Effort effort);
  void sleep(const Lull& lull);
  void wake();
  void rouse();

  Core& core_;
  Gate& gate_;
  Crowding crowding_;
  Instant long_waits_until_;
  int core_shown_ = -1;
  std::atomic<std::uint32_t> activity_ = 0;
  std::atomic<std::uint32_t> rousings_ = 0;  // the futex that sleepers wait on
  std::uint32_t wakings_ = 0;
  std::uint32_t sleepers_ = 0;
  bool has_sleepers_ = false;
  std::uint32_t yielding_threads_ = 0;
  std::uint32_t empty_polls_ = 0;
  List<ProgramTask> tasks_;
  Hearing* hearing_ = nullptr;
};

}  // namespace shoal::engine
