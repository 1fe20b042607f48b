// The thread that answers the daemon and the peers while the program computes or sleeps.
//
// It sleeps until the daemon, a transport or the engine's alarm calls, and then takes the gate. It
// also looks, without the gate, whether the program is still polling; if not, it minds the engine
// until the program is back. It never runs the program's code, and takes none of its signals.
#pragma once

#include <functional>
#include <optional>
#include <random>
#include <thread>

#include "engine/core.hpp"
#include "engine/gate.hpp"
#include "rank/alarm.hpp"
#include "rank/daemon_link.hpp"

namespace shoal::rank {

class ControlThread {
 public:
  struct Duties {
    engine::Gate& gate;
    engine::Core& core;
    Alarm& alarm;
    int network_events;
    const DaemonLink* daemon;  // null in a job of its own
    // Runs with the gate held.
    std::function<void(const control::ToRank&)> on_message;
    std::uint64_t detach_seed;
  };

  explicit ControlThread(Duties duties);
  ControlThread(const ControlThread&) = delete;
  // The caller holds the gate.
  ~ControlThread();

 private:
  struct News {
    bool any = false;
    bool alarm = false;
    std::optional<control::ToRank> message;
  };

  void run() noexcept;
  News wait(Instant until);
  bool program_is_away(Instant now);
  void detach_at_random(Instant now);

  const Duties duties_;
  bool stopping_ = false;  // under the gate
  std::uint32_t seen_activity_ = 0;
  Instant next_look_;
  std::mt19937_64 random_;
  Instant next_detach_ = Instant::max();
  std::thread thread_;
};

}  // namespace shoal::rank
