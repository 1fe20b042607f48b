// Rabenseifner's algorithm, on one segment of the vector at a time.
//
// The segment has a slice for each seat of the tree. Seats that are 1, 2, 4... apart swap halves of
// what they hold, which climbs the tree and leaves each with the slice whose index is its own with
// the bits reversed.
#include "mpi/coll/reduce_sliced.hpp"
#include "mpi/coll/tree.hpp"
#include "mpi/coll/tuning.hpp"

namespace shoal::mpi::coll {
namespace {

// The part that one rank plays.
class Seating {
 public:
  Seating(const Team& team, int recipient, const Offsets& cuts)
      : tree(team.size),
        seat(tree.seat_of(team.rank)),
        recipient_(recipient),
        slice_(reversed(seat)),
        cuts_(cuts.data()) {
    const int first = tree.first_rank(seat);
    if (seat < tree.pairs) mate = team.rank == first ? first + 1 : first;
    holds_seat = holder(seat) == team.rank;
  }

  int reversed(int index) const {
    int result = 0;
    for (int bit = 1; bit < tree.seats; bit *= 2) result = 2 * result + ((index & bit) != 0);
    return result;
  }
  int holder(int any_seat) const { return tree.holder(any_seat, 1, recipient_); }

  // What this seat and the one at `distance` hold after their swap.
  Range kept(int distance) const { return slices(slice_, distance); }
  Range given(int distance) const { return slices(slice_ ^ width(distance), distance); }

  ReductionTree tree;
  int seat;
  int mate = -1;  // the other rank of a pair
  bool holds_seat;

 private:
  int width(int distance) const { return tree.seats / (2 * distance); }
  Range slices(int any_slice, int distance) const {
    const int first = any_slice & -width(distance);
    return {cuts_[first], cuts_[first + width(distance)] - cuts_[first]};
  }

  int recipient_;
  int slice_;
  const Count* cuts_;
};

// Leaves a seat's slice in its holder's output, and spoils the rest of that.
Task halve(Team& team, Reduction segment, Seating seating, void* incoming) {
  if (!seating.holds_seat) {
    team.send(seating.mate, segment.whole(segment.input));
    co_await team.finish();
    co_return;
  }
  if (seating.mate >= 0) {
    team.receive(seating.mate, segment.whole(incoming));
    co_await team.finish();
    segment.combine_with(team, seating.mate, incoming);
    segment.input = segment.output;
  }
  for (int distance = 1; distance < seating.tree.seats; distance *= 2) {
    const int partner = seating.holder(seating.seat ^ distance);
    const Reduction kept = segment.narrowed(seating.kept(distance));
    team.send(partner, segment.part(segment.input, seating.given(distance)));
    team.receive(partner, kept.whole(incoming));
    co_await team.finish();
    kept.combine_with(team, partner, incoming);
    segment.input = segment.output;
  }
}

// The same swaps backwards. For a root, only those that lead to it.
Task join_slices(Team& team, Reduction segment, Seating seating, int recipient) {
  const bool for_all = recipient == everybody;
  if (!seating.holds_seat) {
    if (for_all) team.receive(seating.mate, segment.whole(segment.output));
    co_await team.finish();
    co_return;
  }
  const int from_root = for_all ? 0 : seating.seat ^ seating.tree.seat_of(recipient);
  for (int distance = seating.tree.seats / 2; distance > 0; distance /= 2) {
    const int partner = seating.holder(seating.seat ^ distance);
    const bool leaves = (from_root & distance) != 0;
    if (for_all || leaves) team.send(partner, segment.part(segment.output, seating.kept(distance)));
    if (!leaves) team.receive(partner, segment.part(segment.output, seating.given(distance)));
    co_await team.finish();
    if (leaves) co_return;
  }
  if (for_all && seating.mate >= 0) team.send(seating.mate, segment.whole(segment.output));
  co_await team.finish();
}

}  // namespace

Task reduce_by_halving(Team& team, Reduction reduction, int recipient) {
  const Offsets cuts(team, team.size + 1);
  const Seating seating(team, recipient, cuts);
  const Count most = std::min(reduction.count, reduction.elements_in(tuning::segment_bytes));
  const bool has_output = recipient == everybody || recipient == team.rank;
  const Slots incoming(team, *reduction.type, most, seating.holds_seat ? 1 : 0);
  const Slots work(team, *reduction.type, most, seating.holds_seat && !has_output ? 1 : 0);

  for (Count first = 0; first < reduction.count; first += most) {
    Reduction segment = reduction.narrowed({first, std::min(most, reduction.count - first)});
    if (!has_output) segment.output = work[0];
    for (int slice = 0; slice <= seating.tree.seats; ++slice)
      cuts[slice] = segment.count * slice / seating.tree.seats;
    co_await halve(team, segment, seating, incoming[0]);
    co_await join_slices(team, segment, seating, recipient);
  }
}

// A segment is made of one piece of every rank's share, ordered so that each seat ends up with the
// pieces of its own ranks. In place, a result overwrites only operands of segments so far.
Task reduce_scatter_by_halving(Team& team, Reduction reduction, Shares shares) {
  const Count piece = reduction.elements_in(tuning::segment_bytes / team.size);
  const Offsets starts(team, team.size + 1);
  starts[0] = 0;
  Count longest = 0;
  Count most = 0;
  for (int rank = 0; rank < team.size; ++rank) {
    starts[rank + 1] = starts[rank] + shares[rank];
    longest = std::max(longest, shares[rank]);
    most += std::min(shares[rank], piece);
  }
  const Offsets cuts(team, team.size + 1);
  const Seating seating(team, shareholders, cuts);
  const ReductionTree& tree = seating.tree;
  const Slots work(team, *reduction.type, most, 1);
  const Slots incoming(team, *reduction.type, most, seating.holds_seat ? 1 : 0);
  const auto piece_of = [&](int rank, Count done) {
    return Range{starts[rank], shares[rank]}.part(done, piece);
  };

  for (Count done = 0; done < longest; done += piece) {
    Reduction segment{work[0], work[0], 0, reduction.type, reduction.op};
    cuts[0] = 0;
    for (int slice = 0; slice < tree.seats; ++slice) {
      const int seat = seating.reversed(slice);
      for (int rank = tree.first_rank(seat); rank < tree.first_rank(seat + 1); ++rank) {
        const Range range = piece_of(rank, done);
        team.copy(segment.part(work[0], {segment.count, range.count}),
                  reduction.part(reduction.input, range));
        segment.count += range.count;
      }
      cuts[slice + 1] = segment.count;
    }
    co_await halve(team, segment, seating, incoming[0]);

    const Buffer own = reduction.part(reduction.output, {done, piece_of(team.rank, done).count});
    const Range slice = seating.kept(tree.seats / 2);
    if (!seating.holds_seat) {
      team.receive(seating.mate, own);
    } else {
      if (seating.mate >= 0)
        team.send(seating.mate, segment.part(work[0], slice.part(own.count, piece)));
      team.copy(own, segment.part(work[0], slice.part(0, own.count)));
    }
    co_await team.finish();
  }
}

}  // namespace shoal::mpi::coll
