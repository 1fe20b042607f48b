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

// MPI_Comm_create_from_group and MPI_Intercomm_create_from_groups. Only the leader's remote group
// counts; pass null for a bad handle.
Ref<Communicator> create_from_group(Instance& instance, Group& group, std::string_view label,
                                    const Info* hints, ErrorHandler& handler);
Ref<Communicator> create_from_groups(Instance& instance, Group& local_group, int leader,
                                     const Group* remote_group, int remote_leader,
                                     std::string_view label, const Info* hints,
                                     ErrorHandler& handler);

// For a window or a file: a duplicate that has none of the program's attributes, and ties nobody.
Ref<Communicator> private_duplicate(Communicator& comm);

// `color` may be `undefined`.
Ref<Communicator> split(Communicator& comm, int color, int key);

enum class SplitType { none, shared, hardware_guided, hardware_unguided, resource_guided };
// `none` is MPI_UNDEFINED. An unguided split notes in `info` the resource that it went by.
Ref<Communicator> split_by_type(Communicator& comm, SplitType type, int key, Info* info);

// MPI_Get_hw_resource_info.
Ref<Info> hardware_resources();

// MPI_Intercomm_create. Only the leader's `bridge`, `remote_leader` and `tag` count. They are
// checked here, so that the whole group hears of a mistake: pass null for a bad handle.
Ref<Communicator> create_intercommunicator(Communicator& local, int leader, Communicator* bridge,
                                           int remote_leader, int tag);
// MPI_Intercomm_merge.
Ref<Communicator> merge(Communicator& inter, bool high);

}  // namespace shoal::mpi
