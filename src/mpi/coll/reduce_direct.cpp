#include "mpi/coll/reduce_sliced.hpp"
#include "mpi/coll/tuning.hpp"

namespace shoal::mpi::coll {
namespace {

// The ranks' slices of the vector, each cut into pieces of which one is reduced in each round.
class Slicing {
 public:
  Slicing(const Team& team, const Reduction& reduction, int recipient, const Shares& shares)
      : piece_(reduction.elements_in(tuning::operand_piece_bytes(team.size))) {
    cuts_[0] = 0;
    for (int rank = 0; rank < team.size; ++rank) {
      cuts_[rank + 1] = recipient == shareholders ? cuts_[rank] + shares[rank]
                                                  : reduction.count * (rank + 1) / team.size;
      longest_ = std::max(longest_, slice(rank).count);
    }
  }

  bool has_round(Count round) const { return round * piece_ < longest_; }
  Range slice(int rank) const { return {cuts_[rank], cuts_[rank + 1] - cuts_[rank]}; }
  Range piece(int rank, Count round) const { return slice(rank).part(round * piece_, piece_); }

 private:
  std::array<Count, tuning::direct_ranks_max + 1> cuts_;
  Count piece_;
  Count longest_ = 0;
};

// A round's receives are posted before this rank can be sent anything for it, so that no piece is
// copied twice. That takes two sets of slots, with a slot for each rank.
class DirectReduction {
 public:
  DirectReduction(Team& team, const Reduction& reduction, int recipient, const Shares& shares)
      : team_(team),
        reduction_(reduction),
        recipient_(recipient),
        slicing_(team, reduction, recipient, shares),
        slots_(team, *reduction.type, slicing_.piece(team.rank, 0).count, 2 * team.size) {}

  bool has_round(Count round) const { return slicing_.has_round(round); }

  void send_operands(Count round) {
    for (int distance = 1; distance < team_.size; ++distance) {
      const Range range = slicing_.piece(team_.after(distance), round);
      if (range.count != 0)
        team_.send(team_.after(distance), reduction_.part(reduction_.input, range), lane_of(round));
    }
  }

  void expect_operands(Count round) {
    const Reduction own = own_piece(round);
    if (own.count == 0) return;
    for (int distance = 1; distance < team_.size; ++distance) {
      const int from = team_.before(distance);
      team_.receive(from, own.whole(slots_[first_slot(round) + from]), lane_of(round));
    }
  }

  // In place, a result lands where its operand is still being sent from. That is safe: the operand
  // has arrived in full before the result sets out.
  void expect_results(Count round) {
    if (!gets_everything(team_.rank)) return;
    for (int distance = 1; distance < team_.size; ++distance) {
      const int from = team_.before(distance);
      const Range range = slicing_.piece(from, round);
      if (range.count != 0)
        team_.receive(from, reduction_.part(reduction_.output, range), lane_of(round + 1));
    }
  }

  void reduce_and_deliver(Count round) {
    const Reduction own = own_piece(round);
    if (own.count == 0) return;
    const Operands operands{slots_, first_slot(round), team_.size, team_.rank, own.input};
    void* const spare = slots_[first_slot(round) + team_.rank];
    if (recipient_ == shareholders) {
      // In place, the share moves down over operands that have been sent, and perhaps its own.
      const Count moved_by = slicing_.slice(team_.rank).first;
      void* const share = own.at(own.output, -moved_by);
      const bool overlaps = own.input == own.output && moved_by != 0 && moved_by < own.count;
      fold(team_, own, operands, overlaps ? spare : share);
      if (overlaps) team_.copy(own.whole(share), own.whole(spare));
      return;
    }
    void* const result = gets_everything(team_.rank) ? own.output : spare;
    fold(team_, own, operands, result);
    for (int distance = 1; distance < team_.size; ++distance) {
      if (gets_everything(team_.after(distance)))
        team_.send(team_.after(distance), own.whole(result), lane_of(round + 1));
    }
  }

 private:
  bool gets_everything(int rank) const { return recipient_ == everybody || recipient_ == rank; }
  int first_slot(Count round) const { return round % 2 == 0 ? 0 : team_.size; }
  Reduction own_piece(Count round) const {
    return reduction_.narrowed(slicing_.piece(team_.rank, round));
  }

  Team& team_;
  Reduction reduction_;
  int recipient_;
  Slicing slicing_;
  Slots slots_;
};

}  // namespace

Task reduce_slices_directly(Team& team, Reduction reduction, int recipient, Shares shares) {
  DirectReduction direct(team, reduction, recipient, shares);
  direct.expect_operands(0);
  for (Count round = 0; direct.has_round(round); ++round) {
    direct.send_operands(round);
    direct.expect_results(round);
    direct.expect_operands(round + 1);
    co_await team.finish(lane_of(round));
    direct.reduce_and_deliver(round);
  }
  co_await team.finish();
}

}  // namespace shoal::mpi::coll
