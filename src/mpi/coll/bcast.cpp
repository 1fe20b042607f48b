#include "mpi/coll/algorithms.hpp"
#include "mpi/coll/stream.hpp"
#include "mpi/coll/tuning.hpp"

namespace shoal::mpi::coll {
namespace {

// A rank's place is its distance from the root, and its parent's place is that with the lowest
// digit in base `radix` cleared.
Task bcast_down_tree(Team& team, Buffer buffer, int root, int radix) {
  const int place = team.before(root);
  int span = 1;
  while (span < team.size && (place & (span * radix - 1)) == 0) span *= radix;
  if (place != 0) {
    team.receive(team.before(place & (span * radix - 1)), buffer);
    co_await team.finish();
  }
  // The largest subtrees have the farthest to go.
  for (int step = span / radix; step > 0; step /= radix) {
    const int reach = std::min(step * radix, team.size - place);
    for (int distance = step; distance < reach; distance += step)
      team.send(team.after(distance), buffer);
  }
  co_await team.finish();
}

// Distances round the ring from this rank. 0 stands for none.
struct Relatives {
  int to_parent = 0;
  std::array<int, 2> to_children{};
};

Relatives in_chain(int place, int size) {
  return {place > 0 ? 1 : 0, {place + 1 < size ? 1 : 0, 0}};
}

// Each subtree is a run of places, so that few edges cross between hosts.
Relatives in_binary_tree(int place, int size) {
  int top = 0;
  int end = size;
  int parent = 0;
  const auto second_child = [&] { return top + 1 + (end - top) / 2; };
  while (top != place) {
    parent = top;
    if (place < second_child()) {
      end = second_child();
      ++top;
    } else {
      top = second_child();
    }
  }
  return {place - parent, {top + 1 < end ? 1 : 0, second_child() < end ? second_child() - top : 0}};
}

// Two pieces are on their way in while two are on their way out.
Task bcast_in_pieces(Team& team, Buffer buffer, Relatives relatives) {
  constexpr Count stage_count = 4;
  const Scratch stages(team, buffer.is_contiguous() ? 0 : stage_count * tuning::piece_bytes);
  const auto stage = [&](Count piece) {
    return buffer.is_contiguous() ? nullptr
                                  : stages.data() + piece % stage_count * tuning::piece_bytes;
  };
  const Stream stream(buffer);
  const auto expect = [&](Count piece) {
    if (relatives.to_parent == 0 || piece >= stream.pieces()) return;
    team.receive(team.before(relatives.to_parent), stream.place(piece, stage(piece)),
                 lane_of(piece));
  };

  expect(0);
  expect(1);
  for (Count piece = 0; piece < stream.pieces(); ++piece) {
    co_await team.finish(lane_of(piece));
    expect(piece + 2);
    if (relatives.to_parent == 0) stream.fill(piece, stage(piece));
    for (const int distance : relatives.to_children) {
      if (distance != 0)
        team.send(team.after(distance), stream.place(piece, stage(piece)), lane_of(piece));
    }
    if (relatives.to_parent != 0) stream.drain(piece, stage(piece));
  }
  co_await team.finish();
}

}  // namespace

Task intra::bcast(Team& team, const Buffer& buffer, int root) {
  const Count bytes = buffer.bytes();
  if (bytes == 0 || team.size == 1) return {};
  if (team.is_blocking_pair()) {
    team.rank == root ? team.send(1 - root, buffer) : team.receive_now(root, buffer);
    team.finish_now();
    return {};
  }
  const bool crowded = team.plan().crowded;
  if (bytes <= tuning::bcast_small_bytes_max)
    return bcast_down_tree(team, buffer, root, tuning::tree_radix(crowded));
  // A pipeline gains nothing unless its stages have cores of their own.
  if (bytes <= tuning::bcast_whole_bytes_max || team.size == 2 || crowded)
    return bcast_down_tree(team, buffer, root, 2);

  const int place = team.before(root);
  if (Stream(buffer).pieces() >= tuning::chain_pieces_per_rank * team.size)
    return bcast_in_pieces(team, buffer, in_chain(place, team.size));
  return bcast_in_pieces(team, buffer, in_binary_tree(place, team.size));
}

}  // namespace shoal::mpi::coll
