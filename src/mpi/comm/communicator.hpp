// A communicator: who its members are, and how to address a message to each.
#pragma once

#include "base/object.hpp"
#include "mpi/instance.hpp"

namespace shoal::mpi {

// A communicator has a context for each kind of traffic, so that the kinds never match each other.
enum class Traffic : engine::ContextId { point_to_point, collective };

// What all members agreed on when the communicator was made. Collectives choose algorithms by it.
struct Plan {
  std::vector<HostId> hosts;  // by rank in the local group
  bool crowded = false;       // some member's host has more ranks than cores
};

class Communicator : public Object {
 public:
  Instance& instance() const;
  engine::Engine& engine() const;

  int rank() const;
  int size() const;
  bool is_inter() const;
  // The ranks that a message can name: the remote group's in an intercommunicator, else size().
  int remote_size() const;
  const Plan& plan() const;

  engine::Peer& peer(int remote_rank) const;
  engine::ContextId send_context(int remote_rank, Traffic traffic) const;
  engine::ContextId receive_context(Traffic traffic) const;

  // An intercommunicator's own group, as a private intracommunicator.
  Communicator& local_side() const;

  // The tag for the next collective, which all members take in the same order.
  int next_collective_tag();
};

}  // namespace shoal::mpi
