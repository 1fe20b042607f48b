// Collectives between two groups. Most work within each group, and cross over by its rank 0.
#include "mpi/coll/algorithms.hpp"
#include "mpi/coll/tuning.hpp"

namespace shoal::mpi::coll {
namespace {

constexpr int leader = 0;

Task swap_between_leaders(Team& team, Buffer send, Buffer receive) {
  if (team.rank != leader) co_return;
  team.send(leader, send);
  team.receive(leader, receive);
  co_await team.finish();
}

// Passes the leader's copy of `count` blocks to the rest of its group.
Task bcast_blocks(Team& local, Blocks blocks, int count) {
  if (blocks.is_regular()) {
    const Buffer all{blocks.base, blocks.count * count, blocks.type};
    co_await intra::bcast(local, all, leader);
    co_return;
  }
  const Offsets offsets(local, count + 1);
  offsets[0] = 0;
  for (int i = 0; i < count; ++i) offsets[i + 1] = offsets[i] + blocks[i].bytes();
  if (offsets[count] > count * tuning::allgather_small_block_bytes_max) {
    for (int i = 0; i < count; ++i) co_await intra::bcast(local, blocks[i], leader);
    co_return;
  }
  const Scratch packed(local, offsets[count]);
  const auto packed_block = [&](int i) { return packed.part(offsets[i], blocks[i].bytes()); };
  for (int i = 0; local.rank == leader && i < count; ++i) local.copy(packed_block(i), blocks[i]);
  co_await intra::bcast(local, packed.part(0, offsets[count]), leader);
  for (int i = 0; local.rank != leader && i < count; ++i) local.copy(blocks[i], packed_block(i));
}

// The length of the segments in which a leader holds its group's result.
Count segment_elements(const Reduction& reduction) {
  return std::min(reduction.count, reduction.elements_in(tuning::segment_bytes));
}

// Reduces a segment within each group. The leaders swap the results, which land in the output.
Task reduce_and_swap(Team& team, Reduction segment, void* partial) {
  Team local = team.local_side();
  Reduction own_group = segment;
  own_group.output = partial;
  co_await intra::reduce(local, own_group, leader);
  co_await swap_between_leaders(team, segment.whole(partial), segment.whole(segment.output));
}

// The leader has elements `held` of the result, and hands each to the rank whose share it is in.
Task scatter_segment(Team& local, Reduction reduction, Shares shares, Range held, void* segment) {
  Count start = 0;
  for (int rank = 0; rank < local.size; start += shares[rank++]) {
    const Count first = std::max(start, held.first);
    const Count count = std::min(start + shares[rank], held.first + held.count) - first;
    if (count <= 0) continue;
    const Buffer from = reduction.part(segment, {first - held.first, count});
    const Buffer to = reduction.part(reduction.output, {first - start, count});
    if (local.rank == leader && rank == leader) {
      local.copy(to, from);
    } else if (local.rank == leader) {
      co_await local.leave_pending(tuning::window_peers - 1);
      local.send(rank, from);
    } else if (local.rank == rank) {
      local.receive(leader, to);
    }
  }
  co_await local.finish();
}

}  // namespace

Task inter::barrier(Team& team) {
  Team local = team.local_side();
  co_await intra::barrier(local);
  co_await swap_between_leaders(team, Buffer(), Buffer());
  co_await intra::barrier(local);
}

Task inter::bcast(Team& team, Buffer buffer, int root) {
  if (root == proc_null || buffer.bytes() == 0) co_return;
  if (root == root_here) {
    team.send(leader, buffer);
    co_await team.finish();
    co_return;
  }
  if (team.rank == leader) team.receive(root, buffer);
  co_await team.finish();
  Team local = team.local_side();
  co_await intra::bcast(local, buffer, leader);
}

Task inter::gather(Team& team, Buffer send, Blocks receive, int root) {
  if (root >= 0) team.send_block(root, send);
  for (int rank = 0; root == root_here && rank < team.remote_size(); ++rank) {
    co_await team.leave_pending(tuning::window_peers - 1);
    team.receive_block(rank, receive[rank]);
  }
  co_await team.finish();
}

Task inter::scatter(Team& team, Blocks send, Buffer receive, int root) {
  if (root >= 0) team.receive_block(root, receive);
  for (int rank = 0; root == root_here && rank < team.remote_size(); ++rank) {
    co_await team.leave_pending(tuning::window_peers - 1);
    team.send_block(rank, send[rank]);
  }
  co_await team.finish();
}

// Only the other group knows how much each rank gives, so its leader gathers the blocks.
Task inter::allgather(Team& team, Buffer send, Blocks receive) {
  team.send_block(leader, send);
  co_await gather(team, Buffer(), receive, team.rank == leader ? root_here : proc_null);
  Team local = team.local_side();
  co_await bcast_blocks(local, receive, team.remote_size());
}

// As within a group, with the smaller group padded to the size of the larger.
Task inter::alltoall(Team& team, Blocks send, Blocks receive) {
  const int ring = std::max(team.size, team.remote_size());
  for (int first = 0; first < ring; first += tuning::window_peers) {
    for (int step = first; step < std::min(first + tuning::window_peers, ring); ++step) {
      const int to = (team.rank + step) % ring;
      const int from = (team.rank - step + ring) % ring;
      if (to < team.remote_size()) team.send_block(to, send[to]);
      if (from < team.remote_size()) team.receive_block(from, receive[from]);
    }
    co_await team.finish();
  }
}

Task inter::reduce(Team& team, Reduction reduction, int root) {
  if (root == proc_null || reduction.bytes() == 0) co_return;
  Team local = team.local_side();
  const Count most = segment_elements(reduction);
  const Slots partial(team, *reduction.type, most, root >= 0 && team.rank == leader ? 1 : 0);
  for (Count first = 0; first < reduction.count; first += most) {
    Reduction segment = reduction.narrowed({first, std::min(most, reduction.count - first)});
    if (root == root_here) {
      team.receive(leader, segment.whole(segment.output));
    } else {
      segment.output = partial[0];
      co_await intra::reduce(local, segment, leader);
      if (team.rank == leader) team.send(root, segment.whole(segment.output));
    }
    co_await team.finish();
  }
}

Task inter::allreduce(Team& team, Reduction reduction) {
  if (reduction.bytes() == 0) co_return;
  Team local = team.local_side();
  const Count most = segment_elements(reduction);
  const Slots partial(team, *reduction.type, most, team.rank == leader ? 1 : 0);
  for (Count first = 0; first < reduction.count; first += most) {
    const Reduction segment = reduction.narrowed({first, std::min(most, reduction.count - first)});
    co_await reduce_and_swap(team, segment, partial[0]);
    co_await intra::bcast(local, segment.whole(segment.output), leader);
  }
}

Task inter::reduce_scatter(Team& team, Reduction reduction, Shares shares) {
  if (reduction.bytes() == 0) co_return;
  Team local = team.local_side();
  const Count most = segment_elements(reduction);
  const Slots partial(team, *reduction.type, most, team.rank == leader ? 1 : 0);
  const Slots result(team, *reduction.type, most, team.rank == leader ? 1 : 0);
  for (Count first = 0; first < reduction.count; first += most) {
    const Range held{first, std::min(most, reduction.count - first)};
    Reduction segment = reduction.narrowed(held);
    segment.output = result[0];
    co_await reduce_and_swap(team, segment, partial[0]);
    co_await scatter_segment(local, reduction, shares, held, result[0]);
  }
}

Task inter::share_records(Team& team, std::vector<std::byte> own, RecordsReady ready) {
  const auto bytes = static_cast<Count>(own.size());
  const Scratch ours(team, bytes * team.size);
  const Scratch theirs(team, bytes * team.remote_size());
  const Buffer own_place = ours.part(bytes * team.rank, bytes);
  const Buffer all_theirs = theirs.part(0, bytes * team.remote_size());
  Team local = team.local_side();
  team.copy(own_place, datatype::plain_bytes(own.data(), bytes));
  co_await intra::allgather(local, own_place, Blocks(ours.part(0, bytes)));
  co_await swap_between_leaders(team, ours.part(0, bytes * team.size), all_theirs);
  co_await intra::bcast(local, all_theirs, leader);
  if (team.failed()) co_return;
  ready({ours.data(), own.size() * team.size}, {theirs.data(), own.size() * team.remote_size()});
}

}  // namespace shoal::mpi::coll
