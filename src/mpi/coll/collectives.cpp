// Checks each call's arguments, empties those that do not matter here, and resolves in_place().
#include "mpi/coll/collectives.hpp"

#include "mpi/coll/algorithms.hpp"
#include "mpi/coll/launch.hpp"

namespace shoal::mpi::coll {
namespace {

using datatype::Datatype;
using datatype::Operator;

void check_root(const Communicator& comm, int root) {
  if (root >= 0 && root < comm.remote_size()) return;
  if (!comm.is_inter())
    fail(ErrorClass::root, "the root is {}, but the communicator has {} ranks", root, comm.size());
  if (root != root_here && root != proc_null) {
    fail(ErrorClass::root,
         "the root is {}, but must be MPI_ROOT, MPI_PROC_NULL or one of {} remote ranks", root,
         comm.remote_size());
  }
}

void check_counts(IntView counts) {
  for (std::size_t rank = 0; rank < counts.size(); ++rank) {
    if (counts[rank] < 0)
      fail(ErrorClass::count, "the count for rank {} is negative: {}", rank, counts[rank]);
  }
}

void refuse_in_place(const void* buffer, const char* where) {
  if (buffer == in_place()) fail(ErrorClass::buffer, "MPI_IN_PLACE is not allowed {}", where);
}

// Whether the call is in place, which it may be only on some ranks of an intracommunicator.
bool is_in_place(const void* buffer, const Communicator& comm, bool allowed_here = true) {
  if (buffer != in_place()) return false;
  if (comm.is_inter()) refuse_in_place(buffer, "on an intercommunicator");
  if (!allowed_here) refuse_in_place(buffer, "except on the root");
  return true;
}

[[noreturn]] void refuse_alias() {
  fail(ErrorClass::buffer, "the send and receive buffers are the same; use MPI_IN_PLACE for that");
}

bool same_data(const Buffer& a, const Buffer& b) {
  return a.base == b.base && a.type == b.type && a.bytes() != 0 && b.bytes() != 0;
}

const Blocks& checked(const Blocks& blocks) {
  refuse_in_place(blocks.base, "for this buffer");
  check_counts(blocks.counts);
  return blocks;
}

// What this rank gives to a gather or gets from a scatter, if it has the buffer of `all` too.
Buffer own_block(const Buffer& own, const Blocks& all, const Communicator& comm) {
  if (is_in_place(own.base, comm)) return all[comm.rank()];
  if (!comm.is_inter() && same_data(own, all[comm.rank()])) refuse_alias();
  return own;
}

// The two buffers of a gather or scatter.
struct Rooted {
  Rooted(const Buffer& given_own, const Blocks& given_all, int root, const Communicator& comm) {
    check_root(comm, root);
    if (is_root(comm, root)) {
      all = checked(given_all);
      if (is_contributor(comm, root)) own = own_block(given_own, all, comm);
    } else if (is_contributor(comm, root) && !is_in_place(given_own.base, comm, false)) {
      own = given_own;
    }
  }

  bool are_empty() const { return own.count == 0 && all.are_empty(); }

  Buffer own;
  Blocks all;
};

// For a rank that has both buffers.
Reduction checked_reduction(const void* send, void* receive, Count count, const Datatype& type,
                            const Operator& op, const Communicator& comm) {
  op.check(type);
  refuse_in_place(receive, "as the receive buffer");
  if (send == receive && count != 0 && type.size() != 0) refuse_alias();
  return {is_in_place(send, comm) ? receive : send, receive, count, &type, &op};
}

Ref<Request> reduce_to_shares(Form form, const void* send, void* receive, const Shares& shares,
                              Count total, const Datatype& type, const Operator& op,
                              Communicator& comm) {
  Reduction reduction = checked_reduction(send, receive, shares[comm.rank()], type, op, comm);
  reduction.count = total;
  if (total == 0 && passes_empty(form, comm)) return {};
  return launch<intra::reduce_scatter, inter::reduce_scatter>(form, comm, reduction, shares);
}

}  // namespace

[[gnu::flatten]] Ref<Request> barrier(Form form, Communicator& comm) {
  return launch<intra::barrier, inter::barrier>(form, comm);
}

[[gnu::flatten]] Ref<Request> bcast(Form form, const Buffer& buffer, int root, Communicator& comm) {
  check_root(comm, root);
  const Buffer data = root == proc_null ? Buffer{} : buffer;
  refuse_in_place(data.base, "in a broadcast");
  if (data.count == 0 && passes_empty(form, comm)) return {};
  return launch<intra::bcast, inter::bcast>(form, comm, data, root);
}

[[gnu::flatten]] Ref<Request> gather(Form form, const Buffer& send, const Buffer& receive, int root,
                                     Communicator& comm) {
  const Rooted buffers(send, Blocks(receive), root, comm);
  if (buffers.are_empty() && passes_empty(form, comm)) return {};
  return launch<intra::gather, inter::gather>(form, comm, buffers.own, buffers.all, root);
}

Ref<Request> gatherv(Form form, const Buffer& send, const Blocks& receive, int root,
                     Communicator& comm) {
  const Rooted buffers(send, receive, root, comm);
  return launch<intra::gatherv, inter::gather>(form, comm, buffers.own, buffers.all, root);
}

[[gnu::flatten]] Ref<Request> scatter(Form form, const Buffer& send, const Buffer& receive,
                                      int root, Communicator& comm) {
  const Rooted buffers(receive, Blocks(send), root, comm);
  if (buffers.are_empty() && passes_empty(form, comm)) return {};
  return launch<intra::scatter, inter::scatter>(form, comm, buffers.all, buffers.own, root);
}

Ref<Request> scatterv(Form form, const Blocks& send, const Buffer& receive, int root,
                      Communicator& comm) {
  const Rooted buffers(receive, send, root, comm);
  return launch<intra::scatterv, inter::scatter>(form, comm, buffers.all, buffers.own, root);
}

[[gnu::flatten]] Ref<Request> allgather(Form form, const Buffer& send, const Buffer& receive,
                                        Communicator& comm) {
  return allgatherv(form, send, Blocks(receive), comm);
}

Ref<Request> allgatherv(Form form, const Buffer& send, const Blocks& receive, Communicator& comm) {
  const Buffer own = own_block(send, checked(receive), comm);
  if (own.count == 0 && receive.are_empty() && passes_empty(form, comm)) return {};
  return launch<intra::allgather, inter::allgather>(form, comm, own, receive);
}

[[gnu::flatten]] Ref<Request> alltoall(Form form, const Buffer& send, const Buffer& receive,
                                       Communicator& comm) {
  return alltoallv(form, Blocks(send), Blocks(receive), comm);
}

Ref<Request> alltoallv(Form form, const Blocks& send, const Blocks& receive, Communicator& comm) {
  checked(receive);
  const Blocks source = is_in_place(send.base, comm) ? Blocks(Buffer{in_place()}) : checked(send);
  // Two halves of one array may well share a base, and differ in their displacements.
  if (send.base == receive.base) {
    bool all_same = true;
    for (int rank = 0; rank < comm.remote_size(); ++rank)
      all_same = all_same && same_data(send[rank], receive[rank]);
    if (all_same) refuse_alias();
  }
  if (source.are_empty() && receive.are_empty() && passes_empty(form, comm)) return {};
  return launch<intra::alltoall, inter::alltoall>(form, comm, source, receive);
}

[[gnu::flatten]] Ref<Request> reduce(Form form, const void* send, void* receive, Count count,
                                     const Datatype& type, const Operator& op, int root,
                                     Communicator& comm) {
  check_root(comm, root);
  // Such a rank only takes its tags, as it does in any rooted collective.
  if (root == proc_null) return bcast(form, {}, root, comm);

  Reduction reduction{nullptr, nullptr, count, &type, &op};
  if (root == root_here) {
    op.check(type);
    refuse_in_place(receive, "as the receive buffer");
    reduction.output = receive;
  } else if (is_root(comm, root)) {
    reduction = checked_reduction(send, receive, count, type, op, comm);
  } else if (!is_in_place(send, comm, false)) {
    op.check(type);
    reduction.input = send;
  }
  if (count == 0 && passes_empty(form, comm)) return {};
  return launch<intra::reduce, inter::reduce>(form, comm, reduction, root);
}

[[gnu::flatten]] Ref<Request> allreduce(Form form, const void* send, void* receive, Count count,
                                        const Datatype& type, const Operator& op,
                                        Communicator& comm) {
  const Reduction reduction = checked_reduction(send, receive, count, type, op, comm);
  if (count == 0 && passes_empty(form, comm)) return {};
  return launch<intra::allreduce, inter::allreduce>(form, comm, reduction);
}

Ref<Request> reduce_scatter(Form form, const void* send, void* receive, IntView counts,
                            const Datatype& type, const Operator& op, Communicator& comm) {
  check_counts(counts);
  Count total = 0;
  for (std::size_t rank = 0; rank < counts.size(); ++rank) total += counts[rank];
  return reduce_to_shares(form, send, receive, {.counts = counts}, total, type, op, comm);
}

Ref<Request> reduce_scatter_block(Form form, const void* send, void* receive, Count count,
                                  const Datatype& type, const Operator& op, Communicator& comm) {
  return reduce_to_shares(form, send, receive, {{}, count}, count * comm.size(), type, op, comm);
}

Ref<Request> scan(Form form, const void* send, void* receive, Count count, const Datatype& type,
                  const Operator& op, Communicator& comm) {
  comm.require_intra("MPI_Scan");
  const Reduction reduction = checked_reduction(send, receive, count, type, op, comm);
  return launch<intra::scan, nullptr>(form, comm, reduction);
}

Ref<Request> exscan(Form form, const void* send, void* receive, Count count, const Datatype& type,
                    const Operator& op, Communicator& comm) {
  comm.require_intra("MPI_Exscan");
  const Reduction reduction = checked_reduction(send, receive, count, type, op, comm);
  return launch<intra::exscan, nullptr>(form, comm, reduction);
}

void reduce_local(const void* in, void* inout, Count count, const Datatype& type,
                  const Operator& op) {
  op.check(type);
  refuse_in_place(in, "in MPI_Reduce_local");
  refuse_in_place(inout, "in MPI_Reduce_local");
  if (count == 0 || type.size() == 0) return;
  if (in == inout) fail(ErrorClass::buffer, "the two buffers are the same");
  op.apply(in, inout, count, type);
}

Ref<Request> share_records(Form form, std::span<const std::byte> own, const RecordsReady& ready,
                           Communicator& comm) {
  const std::vector<std::byte> copy(own.begin(), own.end());
  return launch<intra::share_records, inter::share_records>(form, comm, copy, ready);
}

}  // namespace shoal::mpi::coll
