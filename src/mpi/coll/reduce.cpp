// Reductions of short vectors, which travel whole, and the choice between them and the sliced ones.
#include "mpi/coll/algorithms.hpp"
#include "mpi/coll/reduce_pair.hpp"
#include "mpi/coll/reduce_sliced.hpp"
#include "mpi/coll/tree.hpp"
#include "mpi/coll/tuning.hpp"

namespace shoal::mpi::coll {
namespace {

// One round: everybody sends to everybody, and evaluates the whole tree.
Task allreduce_flat(Team& team, Reduction reduction) {
  for (int distance = 1; distance < team.size; ++distance)
    team.send(team.after(distance), reduction.whole(reduction.input));
  const Slots slots(team, *reduction.type, reduction.count, team.size);
  team.receive_from_all([&](int from) { return reduction.whole(slots[from]); });
  co_await team.finish();
  fold(team, reduction, {slots, 0, team.size, team.rank, reduction.input}, reduction.output);
}

// The same for two ranks, on plain memory that needs no Slots.
bool fits_on_stack(const Reduction& reduction) {
  const datatype::Datatype& type = *reduction.type;
  return reduction.bytes() > 0 && reduction.bytes() <= tuning::allreduce_stack_bytes_max &&
         type.is_contiguous(2) && type.true_lower_bound() == 0 && type.lower_bound() == 0;
}

void allreduce_on_stack(Team& team, const Reduction& reduction) {
  alignas(std::max_align_t) std::byte theirs[tuning::allreduce_stack_bytes_max];
  team.send(1 - team.rank, datatype::plain_bytes(reduction.input, reduction.bytes()));
  team.receive_now(1 - team.rank, datatype::plain_bytes(theirs, reduction.bytes()));
  reduction.combine_with(team, 1 - team.rank, theirs);
}

// The ranks under `span` seats, where this rank is.
struct Neighbours {
  Neighbours(const ReductionTree& tree, int rank, int span)
      : first_seat(tree.seat_of(rank) & -span),
        first(tree.first_rank(first_seat)),
        count(tree.first_rank(first_seat + span) - first) {}

  int first_seat;
  int first;
  int count;
};

// The subtrees of `span` seats that meet at the next level up: at most `radix` of them.
struct Siblings {
  Siblings(const ReductionTree& tree, int seat, int span, int radix)
      : count(std::min(radix, tree.seats / span)),
        first_seat(seat & -(span * count)),
        own((seat - first_seat) / span) {}

  int count;
  int first_seat;
  int own;
};

void expect_neighbours(Team& team, const Reduction& reduction, const Neighbours& neighbours,
                       const Slots& slots) {
  for (int i = 0; i < neighbours.count; ++i) {
    if (neighbours.first + i != team.rank)
      team.receive(neighbours.first + i, reduction.whole(slots[i]));
  }
}

// A leader reduces each group of `group_seats`. The leaders climb the rest of the tree by recursive
// doubling, `radix` at a time, and hand the result back.
Task allreduce_by_doubling(Team& team, Reduction reduction, int group_seats, int radix) {
  const ReductionTree tree(team.size);
  const Neighbours group(tree, team.rank, group_seats);
  if (team.rank != group.first) {
    team.send(group.first, reduction.whole(reduction.input));
    team.receive(group.first, reduction.whole(reduction.output));
    co_await team.finish();
    co_return;
  }

  const Slots slots(team, *reduction.type, reduction.count, std::max(group.count, radix));
  if (group.count > 1) {
    expect_neighbours(team, reduction, group, slots);
    co_await team.finish();
    fold(team, reduction, {slots, 0, group.count, 0, reduction.input}, reduction.output);
    reduction.input = reduction.output;
  }
  for (int span = group_seats; span < tree.seats; span *= radix) {
    const Siblings siblings(tree, group.first_seat, span, radix);
    for (int other = 1; other < siblings.count; ++other) {
      const int partner = tree.first_rank(group.first_seat ^ (other * span));
      team.send(partner, reduction.whole(reduction.input));
      team.receive(partner, reduction.whole(slots[siblings.own ^ other]));
    }
    co_await team.finish();
    fold(team, reduction, {slots, 0, siblings.count, siblings.own, reduction.input},
         reduction.output);
    reduction.input = reduction.output;
  }
  for (int i = 1; i < group.count; ++i)
    team.send(group.first + i, reduction.whole(reduction.output));
  co_await team.finish();
}

// Each subtree's holder takes in `radix` of them at a time. The root holds every subtree that it is
// in, so the result needs no last hop.
Task reduce_up_tree(Team& team, Reduction reduction, int root, int radix) {
  const ReductionTree tree(team.size);
  int span = std::min(radix, tree.seats);
  const Neighbours group(tree, team.rank, span);
  int holder = tree.holder(group.first_seat, span, root);
  if (holder != team.rank) {
    team.send(holder, reduction.whole(reduction.input));
    co_await team.finish();
    co_return;
  }

  const Slots slots(team, *reduction.type, reduction.count, group.count + 1);
  void* const partial = team.rank == root ? reduction.output : slots[group.count];
  expect_neighbours(team, reduction, group, slots);
  co_await team.finish();
  fold(team, reduction, {slots, 0, group.count, team.rank - group.first, reduction.input}, partial);

  for (; span < tree.seats; span *= radix) {
    const Siblings siblings(tree, group.first_seat, span, radix);
    holder = tree.holder(siblings.first_seat, span * siblings.count, root);
    if (holder != team.rank) {
      team.send(holder, reduction.whole(partial));
      co_await team.finish();
      co_return;
    }
    for (int i = 0; i < siblings.count; ++i) {
      const int sibling = tree.holder(siblings.first_seat + i * span, span, root);
      if (i != siblings.own) team.receive(sibling, reduction.whole(slots[i]));
    }
    co_await team.finish();
    fold(team, reduction, {slots, 0, siblings.count, siblings.own, partial}, partial);
  }
}

// Does the reduction if it needs no message.
bool done_locally(Team& team, const Reduction& reduction) {
  if (team.size == 1)
    team.copy(reduction.whole(reduction.output), reduction.whole(reduction.input));
  return team.size == 1 || reduction.bytes() == 0;
}

Task reduce_in_slices(Team& team, const Reduction& reduction, int recipient) {
  if (team.size <= tuning::direct_ranks_max)
    return reduce_slices_directly(team, reduction, recipient);
  return reduce_by_halving(team, reduction, recipient);
}

// Groups that stay within a host keep all but their leaders off the network.
int seats_per_group(const Team& team) {
  const ReductionTree tree(team.size);
  if (team.plan().crowded) return std::min(tuning::group_size_max, tree.seats);
  const int ranks_per_seat = tree.pairs > 0 ? 2 : 1;
  const int ranks = ranks_per_host(team.plan(), tuning::group_size_max * ranks_per_seat);
  return power_of_two_within(std::max(ranks / ranks_per_seat, 1));
}

[[gnu::noinline]] Task choose_allreduce(Team& team, const Reduction& reduction) {
  if (done_locally(team, reduction)) return {};
  const bool crowded = team.plan().crowded;
  const bool is_flat = team.size <= tuning::flat_ranks_max(crowded) &&
                       reduction.bytes() <= tuning::allreduce_flat_bytes_max(team.size);
  if (suits_pair(team, reduction)) {
    if (!is_flat) return allreduce_pair_by_halves(team, reduction);
    // Its messages are those of allreduce_flat().
    if (reduction.input != reduction.output) return allreduce_pair_whole(team, reduction);
  }
  if (is_flat) return allreduce_flat(team, reduction);
  if (reduction.bytes() <= tuning::allreduce_whole_bytes_max(crowded)) {
    return allreduce_by_doubling(team, reduction, seats_per_group(team),
                                 tuning::exchange_radix(crowded));
  }
  return reduce_in_slices(team, reduction, everybody);
}

}  // namespace

Task intra::reduce(Team& team, const Reduction& reduction, int root) {
  if (done_locally(team, reduction)) return {};
  if (suits_pair(team, reduction)) return reduce_pair(team, reduction, root);
  if (reduction.bytes() <= tuning::reduce_whole_bytes_max(team.size))
    return reduce_up_tree(team, reduction, root, tuning::tree_radix(team.plan().crowded));
  return reduce_in_slices(team, reduction, root);
}

Task intra::allreduce(Team& team, const Reduction& reduction) {
  if (!team.is_blocking_pair() || !fits_on_stack(reduction))
    return choose_allreduce(team, reduction);
  allreduce_on_stack(team, reduction);
  return {};
}

Task intra::reduce_scatter(Team& team, const Reduction& reduction, const Shares& shares) {
  if (done_locally(team, reduction)) return {};
  if (suits_pair(team, reduction)) return reduce_scatter_pair(team, reduction, shares);
  const bool crowded = team.plan().crowded;
  const bool few_messages = !crowded && reduction.bytes() <= tuning::reduce_scatter_small_bytes_max;
  if (team.size <= (few_messages ? tuning::flat_ranks_max(crowded) : tuning::direct_ranks_max))
    return reduce_slices_directly(team, reduction, shareholders, shares);
  return reduce_scatter_by_halving(team, reduction, shares);
}

}  // namespace shoal::mpi::coll
