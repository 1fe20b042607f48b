#include "mpi/coll/reduce_pair.hpp"

#include "mpi/coll/combiner.hpp"
#include "mpi/coll/tuning.hpp"

namespace shoal::mpi::coll {
namespace {

// Room for one Combiner at a time.
class Inlet {
 public:
  explicit Inlet(Team& team) : team_(team), memory_(team, sizeof(Combiner)) {}

  // output = the input and the other rank's operand.
  void expect(const Reduction& part) const {
    if (part.count == 0) return;
    auto* const combiner = new (memory_.data())
        Combiner(*part.op, *part.type, team_.rank == 0, part.input, part.output);
    team_.receive_into(1 - team_.rank, *combiner, part.bytes());
  }

 private:
  Team& team_;
  Scratch memory_;
};

}  // namespace

bool suits_pair(const Team& team, const Reduction& reduction) {
  return team.size == 2 && Combiner::can_do(*reduction.op, *reduction.type) &&
         team.plan().hosts[0] == team.plan().hosts[1];
}

Task reduce_pair(Team& team, Reduction reduction, int root) {
  const Inlet inlet(team);
  team.rank == root ? inlet.expect(reduction) : team.send(root, reduction.whole(reduction.input));
  co_await team.finish();
}

Task allreduce_pair_whole(Team& team, Reduction reduction) {
  const Inlet inlet(team);
  team.send(1 - team.rank, reduction.whole(reduction.input));
  inlet.expect(reduction);
  co_await team.finish();
}

// Each combines one half of a segment, and hands that over while it is still in the cache.
Task allreduce_pair_by_halves(Team& team, Reduction reduction) {
  const int other = 1 - team.rank;
  const Count most = reduction.elements_in(tuning::pair_segment_bytes);
  const Inlet inlet(team);
  for (Count first = 0; first < reduction.count; first += most) {
    const Count count = std::min(most, reduction.count - first);
    const std::array halves{reduction.narrowed({first, count / 2}),
                            reduction.narrowed({first + count / 2, count - count / 2})};
    const Reduction& own = halves[team.rank];
    const Reduction& theirs = halves[other];
    team.send_block(other, theirs.whole(theirs.input));
    inlet.expect(own);
    co_await team.finish();
    team.send_block(other, own.whole(own.output));
    if (theirs.count != 0) team.receive(other, theirs.whole(theirs.output));
  }
  co_await team.finish();
}

Task reduce_scatter_pair(Team& team, Reduction reduction, Shares shares) {
  const std::array ranges{Range{0, shares[0]}, Range{shares[0], shares[1]}};
  const bool is_in_place = reduction.input == reduction.output;
  Reduction own = reduction.narrowed(ranges[team.rank]);
  // In place, the share may not move down before the other rank's operand has left.
  if (!is_in_place) own.output = reduction.output;
  const Inlet inlet(team);
  team.send_block(1 - team.rank, reduction.part(reduction.input, ranges[1 - team.rank]));
  inlet.expect(own);
  co_await team.finish();
  team.copy(own.whole(reduction.output), own.whole(own.output));
}

}  // namespace shoal::mpi::coll
