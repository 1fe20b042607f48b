// A communicator: who its members are, and how to address a message to each.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/object.hpp"
#include "mpi/comm/companions.hpp"
#include "mpi/comm/contexts.hpp"
#include "mpi/comm/peer_table.hpp"
#include "mpi/comm/plan.hpp"
#include "mpi/group/group.hpp"
#include "mpi/instance.hpp"

namespace shoal::mpi {

class Answerable;    // mpi/errors/answerable.hpp
class ErrorHandler;  // mpi/errors/error_handler.hpp
class Info;          // mpi/info/info.hpp
struct Topology;     // mpi/topology/topology.hpp

// What each member of a new communicator tells the others. It travels as plain bytes.
struct Card {
  engine::ContextId context = 0;
  HostId host{};
  std::uint32_t crowded = 0;
  std::uint32_t serial = 0;  // the first member's names the communicator when its plan changes
};

// The program's promises about its use of a communicator: the mpi_assert_ hints.
struct Assertions {
  bool no_any_tag = false;
  bool no_any_source = false;
  bool exact_length = false;
  bool allow_overtaking = false;
  bool strict_persistent_collective_ordering = false;
};

// A communicator, as it passes to a process that replaces this one.
struct CommunicatorRecord {
  struct Side {
    std::vector<ProcessId> members;
    std::vector<engine::ContextId> contexts;  // on which they receive
    SeriesRecord collectives;
  };

  engine::ContextId context = 0;
  Side addressed;
  std::optional<Side> local;  // in an intercommunicator
  bool tied = false;
  std::string agreements = {};  // see Council::bequeath()
};

class Communicator : public Object, public ListNode<Communicator> {
 public:
  // One whose members all take the same block of contexts without asking: the world, and self.
  Communicator(Instance& instance, Ref<Group> group, Ref<const Plan> plan);
  // One that inherits the parent's error handler, and is tied if that is. `remote_group` is null in
  // an intracommunicator. It carries no message before adopt().
  Communicator(const Communicator& parent, ContextLease lease, Ref<Group> group,
               Ref<Group> remote_group);
  // Takes the members' cards, by rank. `remote` is empty in an intracommunicator.
  void adopt(std::span<const Card> local, std::span<const Card> remote);

  // In place of adopt(), for one that has no lease.
  void use_meeting_context() { receive_context_ = common_send_context_ = meeting_context; }
  // In place of adopt(), or in the world or self of a new process.
  void resume(const CommunicatorRecord& record);
  CommunicatorRecord record() const;

  Instance& instance() const { return instance_; }
  engine::Engine& engine() const { return engine_; }

  int rank() const { return rank_; }
  int size() const { return size_; }
  bool is_inter() const { return inter_; }
  // The ranks that a message can name: the remote group's in an intercommunicator, else size().
  int remote_size() const { return remote_size_; }
  // That of the collective that was started last.
  const Plan& plan() const { return collectives_.plan(); }
  const Series& collectives() const { return collectives_; }
  // For the runs of the persistent collective that was made last, which has this tag.
  std::unique_ptr<Series> new_series(int tag) const;

  // From tie() to untie() the members of both groups move only together.
  void tie();
  void untie() { tie_.reset(); }
  bool is_tied() const { return tie_ != nullptr; }

  Group& group() const { return *group_; }
  // The group that remote_size() counts.
  Group& remote_group() const { return *remote_group_; }

  // Whether both groups belong to this process's job.
  bool is_within_job() const;

  // Failures; see mpi/fault/council.hpp.

  // Whether it knows its members' contexts.
  bool is_ready() const { return ready_; }
  // Of both groups, in the order in which they became known here.
  const std::vector<ProcessId>& lost_members() const { return lost_; }
  std::size_t acknowledged_losses() const { return acknowledged_; }
  // Does nothing for a process that is no member, or is known to be lost.
  void note_loss(ProcessId process);
  // The first `count`, or all if they are fewer.
  void acknowledge_losses(std::size_t count);
  bool is_revoked() const { return wildcard_error_ == ErrorClass::revoked; }
  // Its sends end, and peer() gives the engine's nobody() from now on.
  void revoke_here();
  // What ends a receive from any_source that finds no message; or success.
  ErrorClass wildcard_error() const { return wildcard_error_; }

  // Null until the rank has been addressed.
  engine::Peer* known_peer(int remote_rank) const { return peers_->find(remote_rank); }
  engine::Peer& peer(int remote_rank) const {
    engine::Peer* known = peers_->glance(remote_rank);
    return known ? *known : look_up_peer(remote_rank);
  }
  engine::ContextId send_context(int remote_rank, Traffic traffic) const {
    return (send_contexts_ ? send_contexts_[remote_rank] : common_send_context_) +
           static_cast<engine::ContextId>(traffic);
  }
  engine::ContextId receive_context(Traffic traffic) const {
    return receive_context_ + static_cast<engine::ContextId>(traffic);
  }

  // An intercommunicator's own group, as a private intracommunicator.
  Communicator& local_side() const { return *local_side_; }

  // The tag for the next collective, which all members take in the same order.
  int next_collective_tag(bool blocking) {
    return static_cast<int>(collectives_.start_next(blocking) & tag_max);
  }

  ErrorHandler& error_handler() const { return *error_handler_; }
  // Throws ErrorClass::errhandler if the handler was made for another kind of object.
  void set_error_handler(ErrorHandler& handler);

  // Throw ErrorClass::comm, and name `call`, on the other kind of communicator.
  void require_intra(const char* call) const;
  void require_inter(const char* call) const;
  // Throws ErrorClass::revoked.
  void require_unrevoked() const;

 private:
  Communicator(Instance& instance, ContextLease lease, Ref<Group> group, Ref<Group> remote_group,
               Ref<const Plan> plan);
  ~Communicator() override;
  [[gnu::cold]] engine::Peer& look_up_peer(int remote_rank) const;
  void review_wildcards();
  void address(std::span<const Card> cards, engine::ContextId offset);
  CommunicatorRecord::Side record_side() const;
  void resume_side(const CommunicatorRecord::Side& side);

  // What a send reads comes first.
  engine::Engine& engine_;
  Ref<PeerTable> peers_;                                // shared with duplicates
  std::unique_ptr<engine::ContextId[]> send_contexts_;  // null if all receive on the same one
  engine::ContextId common_send_context_ = 0;
  engine::ContextId receive_context_ = 0;
  int rank_ = 0;
  int size_ = 0;
  int remote_size_ = 0;
  bool inter_ = false;
  bool ready_ = false;
  ErrorClass wildcard_error_ = ErrorClass::success;
  Series collectives_;

  Instance& instance_;
  ContextLease lease_;
  Ref<Group> group_;
  Ref<Group> remote_group_;
  std::unique_ptr<Tie> tie_;
  Ref<Communicator> local_side_;
  Ref<ErrorHandler> error_handler_;
  std::vector<ProcessId> lost_;
  std::size_t acknowledged_ = 0;
  Ref<PeerTable> peers_before_revoke_;  // transfers may still need them held

 public:
  std::string name;
  bool is_freed = false;  // by the program; its requests may keep it alive
  Assertions assertions;
  std::shared_ptr<const Topology> topology;  // or null
  // The buffer of MPI_Comm_attach_buffer. It holds no reference to the communicator.
  Ref<Object> attached_buffer;
  Ref<Object> session;  // the Session that it stems from, or null
  // The window or file whose private communicator this is, and which hears of its requests' errors.
  Answerable* owner = nullptr;
};

Comparison compare(const Communicator& a, const Communicator& b);

// MPI_Comm_free's work, while the program's handle is still good: the attributes' delete functions
// and the attached buffer. Pending requests keep the object alive after the handle has gone.
void free_communicator(Communicator& comm);

}  // namespace shoal::mpi
