#include "mpi/coll/algorithms.hpp"
#include "mpi/coll/stream.hpp"
#include "mpi/coll/tuning.hpp"

namespace shoal::mpi::coll {
namespace {

// All ranks work on the same distances at a time, so every send meets a posted receive.
Task alltoall_directly(Team& team, Blocks send, Blocks receive) {
  for (int first = 1; first <= team.size; first += tuning::window_peers) {
    const int end = std::min(first + tuning::window_peers, team.size);
    for (int distance = first; distance < end; ++distance) {
      team.send_block(team.after(distance), send[team.after(distance)]);
      team.receive_block(team.before(distance), receive[team.before(distance)]);
    }
    if (first == 1) team.copy(receive[team.rank], send[team.rank]);
    co_await team.finish();
  }
}

// Ranks swap blocks piece by piece, in turns: a rank's partner in turn n is the one whose number
// adds up with its own to n. This does the turns [first, end) together.
Task swap_blocks(Team& team, Blocks blocks, int first, int end) {
  const auto partner_in = [&](int turn) { return (turn - team.rank + team.size) % team.size; };
  const auto block_in = [&](int turn) {
    return partner_in(turn) == team.rank ? Buffer{} : blocks[partner_in(turn)];
  };
  Count largest = 0;
  for (int turn = first; turn < end; ++turn) largest = std::max(largest, block_in(turn).bytes());
  const Count stage_bytes = std::min(largest, tuning::piece_bytes);
  const Scratch stages(team, 2 * stage_bytes * (end - first));
  const auto outgoing = [&](int turn) { return stages.data() + 2 * stage_bytes * (turn - first); };
  const auto incoming = [&](int turn) { return outgoing(turn) + stage_bytes; };

  for (Count piece = 0; piece * tuning::piece_bytes < largest; ++piece) {
    for (int turn = first; turn < end; ++turn) {
      const Stream stream(block_in(turn));
      if (piece >= stream.pieces()) continue;
      team.send(partner_in(turn), stream.copy_out(piece, outgoing(turn)));
      team.receive(partner_in(turn), stream.place(piece, incoming(turn)));
    }
    co_await team.finish();
    for (int turn = first; turn < end; ++turn) {
      const Stream stream(block_in(turn));
      if (piece < stream.pieces()) stream.drain(piece, incoming(turn));
    }
  }
}

Task alltoall_in_place(Team& team, Blocks blocks) {
  for (int first = 0; first < team.size; first += tuning::window_peers)
    co_await swap_blocks(team, blocks, first, std::min(first + tuning::window_peers, team.size));
}

// Bruck's algorithm. Block i has i places to go, and covers one bit of that distance in each round.
Task alltoall_by_doubling(Team& team, Blocks send, Blocks receive) {
  const Count block_bytes = receive[0].bytes();
  const Scratch held(team, team.size * block_bytes);
  const Scratch outgoing(team, team.size / 2 * block_bytes);
  const Scratch incoming(team, team.size / 2 * block_bytes);
  // Visits the runs of blocks whose index has this bit, and gives their total size.
  const auto for_each_run = [&](int bit, auto visit) {
    Count offset = 0;
    for (int first = bit; first < team.size; first += 2 * bit) {
      const Count bytes = std::min(bit, team.size - first) * block_bytes;
      visit(held.data() + first * block_bytes, offset, static_cast<std::size_t>(bytes));
      offset += bytes;
    }
    return offset;
  };
  const auto collect = [&](const std::byte* run, Count offset, std::size_t bytes) {
    std::memcpy(outgoing.data() + offset, run, bytes);
  };
  const auto replace = [&](std::byte* run, Count offset, std::size_t bytes) {
    std::memcpy(run, incoming.data() + offset, bytes);
  };

  for (int i = 0; i < team.size; ++i)
    team.copy(held.part(i * block_bytes, block_bytes), send[team.after(i)]);
  for (int bit = 1; bit < team.size; bit *= 2) {
    const Count bytes = for_each_run(bit, collect);
    team.send(team.after(bit), outgoing.part(0, bytes));
    team.receive(team.before(bit), incoming.part(0, bytes));
    co_await team.finish();
    for_each_run(bit, replace);
  }
  for (int i = 0; i < team.size; ++i)
    team.copy(receive[team.before(i)], held.part(i * block_bytes, block_bytes));
}

}  // namespace

Task intra::alltoall(Team& team, const Blocks& send, const Blocks& receive) {
  const bool is_in_place = send.base == in_place();
  if (receive.is_regular() && team.size > tuning::alltoall_direct_ranks_max(team.plan().crowded)) {
    const Count block_bytes = receive[0].bytes();
    if (block_bytes > 0 && block_bytes <= tuning::alltoall_small_block_bytes_max)
      return alltoall_by_doubling(team, is_in_place ? receive : send, receive);
  }
  return is_in_place ? alltoall_in_place(team, receive) : alltoall_directly(team, send, receive);
}

}  // namespace shoal::mpi::coll
