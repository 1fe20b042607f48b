// The collective operations, on intra- and intercommunicators.
//
// The caller has checked the handles, and the types and single counts of the buffers that matter on
// this rank (see is_root and is_contributor); the others are never looked at. These functions check
// the root, the operator, the arrays of counts, in_place() and aliased buffers.
#pragma once

#include <functional>
#include <span>

#include "datatype/operator.hpp"
#include "mpi/coll/blocks.hpp"
#include "mpi/request/request.hpp"

namespace shoal::mpi::coll {

// A blocking call returns null, and throws if it fails. The other forms return the request, which
// has its own copy of every array and keeps the communicator, types and operator alive.
enum class Form : std::uint8_t { blocking, nonblocking, persistent };

// Whether the root's arguments matter on this rank: the receiving side of a gather or reduce, the
// sending side of a scatter.
inline bool is_root(const Communicator& comm, int root) {
  return root == (comm.is_inter() ? root_here : comm.rank());
}
// Whether the other side's do. Its count and type still do not if the buffer is in_place().
inline bool is_contributor(const Communicator& comm, int root) {
  return !comm.is_inter() || root >= 0;
}

Ref<Request> barrier(Form form, Communicator& comm);
Ref<Request> bcast(Form form, const Buffer& buffer, int root, Communicator& comm);

// A Buffer that holds a block for each rank has the count of one block. Arrays have remote_size()
// entries.
Ref<Request> gather(Form form, const Buffer& send, const Buffer& receive, int root,
                    Communicator& comm);
Ref<Request> gatherv(Form form, const Buffer& send, const Blocks& receive, int root,
                     Communicator& comm);
Ref<Request> scatter(Form form, const Buffer& send, const Buffer& receive, int root,
                     Communicator& comm);
Ref<Request> scatterv(Form form, const Blocks& send, const Buffer& receive, int root,
                      Communicator& comm);
Ref<Request> allgather(Form form, const Buffer& send, const Buffer& receive, Communicator& comm);
Ref<Request> allgatherv(Form form, const Buffer& send, const Blocks& receive, Communicator& comm);
Ref<Request> alltoall(Form form, const Buffer& send, const Buffer& receive, Communicator& comm);
// Also MPI_Alltoallw, given Blocks with a type for each rank.
Ref<Request> alltoallv(Form form, const Blocks& send, const Blocks& receive, Communicator& comm);

// On a communicator with a topology. Arrays have an entry for each neighbour.
Ref<Request> neighbour_allgather(Form form, const Buffer& send, const Blocks& receive,
                                 Communicator& comm);
Ref<Request> neighbour_alltoall(Form form, const Blocks& send, const Blocks& receive,
                                Communicator& comm);

Ref<Request> reduce(Form form, const void* send, void* receive, Count count,
                    const datatype::Datatype& type, const datatype::Operator& op, int root,
                    Communicator& comm);
Ref<Request> allreduce(Form form, const void* send, void* receive, Count count,
                       const datatype::Datatype& type, const datatype::Operator& op,
                       Communicator& comm);
// `counts` has size() entries, on an intercommunicator too.
Ref<Request> reduce_scatter(Form form, const void* send, void* receive, IntView counts,
                            const datatype::Datatype& type, const datatype::Operator& op,
                            Communicator& comm);
Ref<Request> reduce_scatter_block(Form form, const void* send, void* receive, Count count,
                                  const datatype::Datatype& type, const datatype::Operator& op,
                                  Communicator& comm);
Ref<Request> scan(Form form, const void* send, void* receive, Count count,
                  const datatype::Datatype& type, const datatype::Operator& op, Communicator& comm);
Ref<Request> exscan(Form form, const void* send, void* receive, Count count,
                    const datatype::Datatype& type, const datatype::Operator& op,
                    Communicator& comm);
void reduce_local(const void* in, void* inout, Count count, const datatype::Datatype& type,
                  const datatype::Operator& op);

// Gets the records of the local group and of the remote group, each in rank order. In an
// intracommunicator the two are the same. It may run on the control thread, and so must not wait or
// run the program's code. If it throws, the operation ends with that error.
using RecordsReady =
    std::function<void(std::span<const std::byte> local, std::span<const std::byte> remote)>;

// For making communicators: every member of both groups gives a record of the same size, which is
// copied at once. `ready` runs before the operation completes, unless it has failed.
Ref<Request> share_records(Form form, std::span<const std::byte> own, const RecordsReady& ready,
                           Communicator& comm);

}  // namespace shoal::mpi::coll
