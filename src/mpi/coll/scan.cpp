// Prefix reductions. A rank's result is grouped in a way that depends on its rank alone, and an
// exclusive scan gives the bits that the inclusive one gives on the rank before.
#include "mpi/coll/algorithms.hpp"
#include "mpi/coll/tuning.hpp"

namespace shoal::mpi::coll {
namespace {

// Hillis and Steele's scan, over the ranks from `lowest` on. Each round doubles the number of ranks
// that the output covers.
Task scan_piece(Team& team, Reduction piece, int lowest, void* incoming) {
  for (int distance = 1; distance < team.size - lowest; distance *= 2) {
    const bool extends = team.rank - distance >= lowest;
    if (team.rank + distance < team.size) team.send(team.rank + distance, piece.whole(piece.input));
    if (extends) team.receive(team.rank - distance, piece.whole(incoming));
    co_await team.finish();
    if (!extends) continue;
    piece.combine(team, incoming, piece.input, piece.output);
    piece.input = piece.output;
  }
  team.copy(piece.whole(piece.output), piece.whole(piece.input));
}

// An exclusive scan is an inclusive one after every operand has moved up a rank.
Task scan_by_doubling(Team& team, Reduction reduction, bool exclusive) {
  const Count most = std::min(reduction.count, reduction.elements_in(tuning::scan_piece_bytes));
  const Slots slots(team, *reduction.type, most, 2);
  for (Count first = 0; first < reduction.count; first += most) {
    Reduction piece = reduction.narrowed({first, std::min(most, reduction.count - first)});
    if (exclusive) {
      void* const moved = piece.input == piece.output ? slots[1] : piece.output;
      if (team.rank + 1 < team.size) team.send(team.rank + 1, piece.whole(piece.input));
      if (team.rank > 0) team.receive(team.rank - 1, piece.whole(moved));
      co_await team.finish();
      if (team.rank == 0) continue;
      piece.input = moved;
    }
    co_await scan_piece(team, piece, exclusive ? 1 : 0, slots[0]);
  }
}

// Pieces flow through the ranks in order, so that each sends the vector once. The grouping differs.
Task scan_along_chain(Team& team, Reduction reduction, bool exclusive) {
  const Count most = reduction.elements_in(tuning::piece_bytes);
  const Slots slots(team, *reduction.type, most, 2);
  const Range all{0, reduction.count};
  const auto expect = [&](Count first) {
    if (team.rank > 0 && first < reduction.count)
      team.receive(team.rank - 1, reduction.part(slots[0], {0, all.part(first, most).count}));
  };

  expect(0);
  for (Count first = 0; first < reduction.count; first += most) {
    co_await team.finish();
    const Reduction piece = reduction.narrowed(all.part(first, most));
    const void* prefix = piece.input;
    if (team.rank > 0) {
      void* const result = exclusive ? slots[1] : piece.output;
      piece.combine(team, slots[0], piece.input, result);
      prefix = result;
    }
    if (!exclusive || team.rank > 0)
      team.copy(piece.whole(piece.output), piece.whole(exclusive ? slots[0] : prefix));
    if (team.rank + 1 < team.size) team.send(team.rank + 1, piece.whole(prefix));
    expect(first + most);
  }
  co_await team.finish();
}

Task choose_scan(Team& team, const Reduction& reduction, bool exclusive) {
  if (reduction.bytes() == 0) return {};
  const Count chain_bytes_min = tuning::chain_pieces_per_rank * tuning::piece_bytes * team.size;
  if (team.size > 2 && reduction.bytes() >= chain_bytes_min &&
      reduction.op->is_exact_on(*reduction.type))
    return scan_along_chain(team, reduction, exclusive);
  return scan_by_doubling(team, reduction, exclusive);
}

}  // namespace

Task intra::scan(Team& team, const Reduction& reduction) {
  return choose_scan(team, reduction, false);
}

Task intra::exscan(Team& team, const Reduction& reduction) {
  return choose_scan(team, reduction, true);
}

}  // namespace shoal::mpi::coll
