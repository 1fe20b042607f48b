// One simulated process: the real engine, a program that follows its script, and a control thread
// that wakes only when the real one would.
#pragma once

#include <functional>

#include "engine/core.hpp"
#include "engine/gate.hpp"
#include "ledger.hpp"
#include "network.hpp"

namespace shoal::sim {

// What the ranks of a run share.
struct Stage {
  Chance& chance;
  Wires& wires;
  const Script& script;
  Ledger& ledger;
  std::function<void(int asker, int wanted)> look_up;
  Instant now;
  bool all_finishing = false;
  std::uint64_t valve_warnings = 0;
};

inline ProcessId id_of(int rank) { return {7, static_cast<std::uint32_t>(rank)}; }

class Rank final : engine::Surroundings {
 public:
  Rank(Stage& stage, int rank, const engine::Core::Setup& setup);

  // Each runs its thread for one turn, if that is due.
  void run_program();
  void run_control_thread();
  // When either is next due, if nothing else happens.
  Instant next_turn() const { return std::min(program_due(), control_thread_due()); }

  void tell(const control::Location& location) { mail_.push_back(location); }
  void ask_to_detach(int peer) { detach_from_.push_back(peer); }
  void wake_program() { engine_.notify(); }

  bool is_finishing() const { return next_step_ == steps_.size(); }
  bool has_left() const { return phase_ == Phase::left; }
  std::string standing();
  engine::Core& core() { return core_; }
  const SimNetwork& network() const { return network_; }

 private:
  enum class Phase : std::uint8_t { working, leaving, left };

  Instant now() const override { return stage_.now; }
  void set_alarm(Instant when) override { alarm_ = when; }
  void look_up(ProcessId process) override;
  void warn(std::string_view message) override;
  [[noreturn]] void end_job(std::string_view reason) override;

  Instant program_due() const;
  Instant control_thread_due() const;
  bool try_step(const Step& step);
  bool try_to_finish();
  void wait_in_mpi();
  engine::Peer* source_of(const Exchange& exchange);

  Stage& stage_;
  const int rank_;
  const std::vector<Step>& steps_;
  SimNetwork network_;
  engine::Gate gate_;
  engine::Core core_;
  engine::Engine engine_;

  std::size_t next_step_ = 0;
  Phase phase_ = Phase::working;
  Instant computing_until_;

  Instant alarm_ = Instant::max();
  Instant next_look_;
  std::uint32_t seen_activity_ = 0;
  bool minding_ = false;
  bool more_to_do_ = false;
  std::deque<control::Location> mail_;
  std::vector<int> detach_from_;
};

}  // namespace shoal::sim
