#include "mpi/coll/algorithms.hpp"
#include "mpi/coll/tuning.hpp"

namespace shoal::mpi::coll {
namespace {

Task allgather_directly(Team& team, Buffer send, Blocks receive) {
  for (int distance = 1; distance < team.size; ++distance) {
    team.send_block(team.after(distance), send);
    team.receive_block(team.before(distance), receive[team.before(distance)]);
  }
  team.copy(receive[team.rank], send);
  co_await team.finish();
}

// Bruck's algorithm. A rank holds the blocks of the ranks that follow it, packed, and each round
// gives it `radix` times as many.
Task allgather_by_doubling(Team& team, Buffer send, Blocks receive, int radix) {
  const Offsets offsets(team, team.size + 1);
  offsets[0] = 0;
  for (int i = 0; i < team.size; ++i) offsets[i + 1] = offsets[i] + receive[team.after(i)].bytes();
  const Scratch packed(team, offsets[team.size]);
  const auto blocks = [&](int first, int count) {
    return packed.part(offsets[first], offsets[first + count] - offsets[first]);
  };

  team.copy(blocks(0, 1), send);
  for (int held = 1; held < team.size; held *= radix) {
    const int reach = std::min(held * radix, team.size);
    for (int distance = held; distance < reach; distance += held) {
      const int count = std::min(held, team.size - distance);
      team.send(team.before(distance), blocks(0, count));
      team.receive(team.after(distance), blocks(distance, count));
    }
    co_await team.finish();
  }
  team.copy(receive[team.rank], send);
  for (int i = 1; i < team.size; ++i) team.copy(receive[team.after(i)], blocks(i, 1));
}

// In round n a rank passes on the block from n places back.
Task allgather_round_ring(Team& team, Buffer send, Blocks receive) {
  const auto expect = [&](int round) {
    if (round >= team.size) return;
    const Buffer block = receive[team.before(round)];
    if (block.bytes() != 0) team.receive(team.before(1), block, lane_of(round));
  };
  team.copy(receive[team.rank], send);
  expect(1);
  for (int round = 0; round + 1 < team.size; ++round) {
    co_await team.finish(lane_of(round));
    expect(round + 2);
    const Buffer block = receive[team.before(round)];
    if (block.bytes() != 0) team.send(team.after(1), block, lane_of(round));
  }
  co_await team.finish();
}

Task allgather_by_broadcasts(Team& team, Buffer send, Blocks receive) {
  team.copy(receive[team.rank], send);
  for (int root = 0; root < team.size; ++root) co_await intra::bcast(team, receive[root], root);
}

}  // namespace

Task intra::allgather(Team& team, const Buffer& send, const Blocks& receive) {
  const bool crowded = team.plan().crowded;
  if (team.size <= tuning::flat_ranks_max(crowded)) return allgather_directly(team, send, receive);

  Count total = 0;
  Count largest = 0;
  for (int rank = 0; rank < team.size; ++rank) {
    total += receive[rank].bytes();
    largest = std::max(largest, receive[rank].bytes());
  }
  if (total == 0) return {};
  const Count mean = total / team.size;
  if (mean <= tuning::allgather_small_block_bytes_max)
    return allgather_by_doubling(team, send, receive, tuning::exchange_radix(crowded));
  if (team.size <= tuning::direct_ranks_max) return allgather_directly(team, send, receive);
  if (largest <= mean * tuning::allgather_ring_skew_max)
    return allgather_round_ring(team, send, receive);
  return allgather_by_broadcasts(team, send, receive);
}

Task intra::share_records(Team& team, std::vector<std::byte> own, RecordsReady ready) {
  const auto bytes = static_cast<Count>(own.size());
  const Scratch all(team, bytes * team.size);
  const Buffer own_place = all.part(bytes * team.rank, bytes);
  team.copy(own_place, datatype::plain_bytes(own.data(), bytes));
  co_await allgather(team, own_place, Blocks(all.part(0, bytes)));
  const std::span records(all.data(), own.size() * team.size);
  if (!team.failed()) ready(records, records);
}

}  // namespace shoal::mpi::coll
