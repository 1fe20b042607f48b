// A rank's program: it follows its script, and then finalizes as rank::Member does.
#pragma once

#include "mpi_layer.hpp"
#include "rank/participant.hpp"
#include "world.hpp"

namespace shoal::sim {

class Program {
 public:
  using Report = std::function<void(const control::FromRank& message)>;

  Program(World& world, int rank, engine::Core& core, rank::Participant& participant, Report report,
          std::function<void()> ring);

  // From then on it finds its peers through MPI_COMM_WORLD.
  void begin_mpi(const control::Admitted& admission) { mpi_.emplace(engine_, admission); }
  mpi::Instance* mpi() { return mpi_ ? &mpi_->instance : nullptr; }

  // When it is next due, if nothing else happens.
  Instant due() const;
  void take_turn();

  // As with Shoal_Move and the like, it does not finalize before the verdict.
  void petition(control::Wish wish);
  bool can_petition() const;
  void offer_resize() { resize_on_offer_ = true; }
  // What it hands over, and takes over.
  const std::string& state() const { return state_; }
  void take_over(std::string_view state);
  // A Verdict, AllFinishing or Released.
  void hear(const control::ToRank& message);
  void on_restart();
  void forget_idle_peers() { engine_.forget_idle_peers(); }

  std::size_t steps_taken() const { return next_step_; }
  bool is_working() const { return phase_ == Phase::working; }
  bool was_replaced() const { return has_ended() && !state_.empty(); }
  bool has_ended() const { return phase_ == Phase::ended; }
  std::string standing() const;

 private:
  enum class Phase : std::uint8_t { working, finishing, draining, leaving, finalized, ended };

  bool try_step(const Step& step);
  bool waits_outside_mpi() const;
  bool has_posted_receive() const;
  bool can_take_part() const;
  bool take_part();
  bool try_to_finish();
  bool has_received_all();
  void wait_in_mpi();
  engine::Peer& peer(int rank);
  engine::Peer* source_of(const Exchange& exchange);

  World& world_;
  const int rank_;
  const std::vector<Step>& steps_;
  const std::vector<int>& incoming_;
  engine::Core& core_;
  engine::Engine engine_;
  std::optional<MpiLayer> mpi_;
  rank::Participant& participant_;
  const Report report_;
  const std::function<void()> ring_;

  std::size_t next_step_ = 0;
  Phase phase_ = Phase::working;
  Instant computing_until_;
  std::uint64_t last_ticket_ = 0;
  bool awaits_verdict_ = false;
  bool resize_on_offer_ = false;
  bool claiming_ = false;
  std::string state_;  // while it hands over
};

}  // namespace shoal::sim
