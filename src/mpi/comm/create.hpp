// Making communicators from others. All calls are collective, and a null result is MPI_COMM_NULL.
#pragma once

#include "mpi/comm/communicator.hpp"
#include "mpi/request/request.hpp"

namespace shoal::mpi {

// MPI_Comm_dup, with a null `hints`, and MPI_Comm_dup_with_info.
Ref<Communicator> duplicate(Communicator& comm, const Info* hints);

// MPI_Comm_idup and MPI_Comm_idup_with_info.
struct PendingDuplicate {
  Ref<Communicator> communicator;
  Ref<Request> request;
};
PendingDuplicate start_duplicate(Communicator& comm, const Info* hints);

// MPI_Comm_create.
Ref<Communicator> create(Communicator& comm, Group& group);
// MPI_Comm_create_group: collective over `group` alone.
Ref<Communicator> create_from_subgroup(Communicator& comm, Group& group, int tag);

// `color` may be `undefined`.
Ref<Communicator> split(Communicator& comm, int color, int key);

enum class SplitType { none, shared, hardware_guided, hardware_unguided, resource_guided };
// `none` is MPI_UNDEFINED. An unguided split notes in `info` the resource that it went by.
Ref<Communicator> split_by_type(Communicator& comm, SplitType type, int key, Info* info);

// MPI_Intercomm_create. Only the leader's `bridge`, `remote_leader` and `tag` count. They are
// checked here, so that the whole group hears of a mistake: pass null for a bad handle.
Ref<Communicator> create_intercommunicator(Communicator& local, int leader, Communicator* bridge,
                                           int remote_leader, int tag);
// MPI_Intercomm_merge.
Ref<Communicator> merge(Communicator& inter, bool high);

}  // namespace shoal::mpi
