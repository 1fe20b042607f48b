// The thread that answers the daemon and the peers while the program computes or sleeps.
//
// It sleeps until the daemon, a transport, the engine's alarm or the bell calls, and then takes the
// gate. It also looks, without the gate, whether the program is still polling; if not, it minds the
// engine until the program is back. It never runs the program's code, and takes none of its
// signals.
#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <random>
#include <thread>

#include "engine/gate.hpp"
#include "rank/alarm.hpp"
#include "rank/control_loop.hpp"
#include "rank/daemon_link.hpp"
#include "rank/errands.hpp"

namespace shoal::rank {

class ControlThread {
 public:
  // These run with the gate held.
  class Listener {
   public:
    virtual void on_message(control::ToRank& message) = 0;
    virtual void on_bell() = 0;
    // Says whether another turn is due at once.
    virtual bool after_turn() = 0;

   protected:
    ~Listener() = default;
  };

  struct Duties {
    engine::Gate& gate;
    engine::Core& core;
    Participant& participant;
    Listener& listener;
    Alarm& alarm;
    const Bell& bell;
    int network_events;
    const std::atomic<DaemonLink*>& daemon;  // null in a job of its own; the bell follows a change
    std::uint64_t detach_seed;
  };

  explicit ControlThread(const Duties& duties);
  ControlThread(const ControlThread&) = delete;
  // The caller holds the gate.
  ~ControlThread();

 private:
  struct News {
    bool any = false;
    bool alarm = false;
    bool bell = false;
    std::optional<control::ToRank> message;
  };

  void run() noexcept;
  News wait(Instant until) const;
  void take_turn(News& news, Instant now);
  void detach_at_random(Instant now);

  const Duties duties_;
  ControlLoop loop_;
  bool stopping_ = false;  // under the gate
  std::mt19937_64 random_;
  Instant next_detach_ = Instant::max();
  std::thread thread_;
};

}  // namespace shoal::rank
