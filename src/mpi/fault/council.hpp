// Where a process learns of failures and answers its peers about them: it tells communicators of
// their lost members, and runs their circles on the engine's notes. It runs wherever the engine is
// driven, so also while the program computes, or has freed the communicator.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "mpi/instance.hpp"

namespace shoal::mpi {

struct Tally;  // mpi/fault/circle.hpp

class Council final : engine::NewsListener {
 public:
  // It runs as an engine::Observer does.
  using OnDecision = std::function<void(const Tally& decision)>;

  explicit Council(Instance& instance);
  Council(const Council&) = delete;
  ~Council();

  // For a communicator that has just got ready: it hears of what has befallen it already.
  void admit(Communicator& comm);

  void revoke(Communicator& comm);
  void vote(Communicator& comm, Tally own, OnDecision on_decision);

  // For a process that is replaced. It must not be in session.
  bool is_in_session() const;
  std::string bequeath(const Communicator& comm) const;
  void inherit(Communicator& comm, std::string_view record);

 private:
  class Seat;
  struct Letter;

  void note_came(ProcessId from, std::span<const std::uint8_t> note) override;
  void peer_gone(ProcessId peer, bool lost) override;
  void job_gone(std::uint32_t job) override;

  Seat& seat_of(const Communicator& comm);
  Communicator* find_ready(engine::ContextId block) const;
  void close(engine::ContextId block);
  void clear_away_seats();

  Instance& instance_;
  // By this process's block of contexts. A seat is made on first need, and outlasts its
  // communicator.
  std::map<engine::ContextId, std::unique_ptr<Seat>> seats_;
  std::map<engine::ContextId, std::vector<Letter>> early_votes_;  // for one that is not ready
  std::size_t members_since_clearing_ = 0;
  bool has_seen_loss_ = false;
};

}  // namespace shoal::mpi
