#include "mpi/coll/algorithms.hpp"
#include "mpi/coll/tree.hpp"
#include "mpi/coll/tuning.hpp"

namespace shoal::mpi::coll {
namespace {

Task barrier_flat(Team& team) {
  for (int distance = 1; distance < team.size; ++distance) team.send(team.after(distance), {});
  team.receive_from_all([](int) { return Buffer{}; });
  co_await team.finish();
}

// Among `members` ranks that are `stride` apart. After each round a member has heard, at first or
// second hand, from `radix` times as many of those before it.
Task disseminate(Team& team, int own, int members, int stride, int radix) {
  for (int known = 1; known < members; known *= radix) {
    const int reach = std::min(known * radix, members);
    for (int distance = known; distance < reach; distance += known) {
      const int to = own + distance - (own + distance >= members ? members : 0);
      const int from = own - distance + (own < distance ? members : 0);
      team.send(to * stride, {});
      team.receive(from * stride, {});
    }
    co_await team.finish();
  }
}

// The first rank of each group stands for the others.
Task barrier_in_groups(Team& team, int group_size) {
  const int group = team.rank / group_size;
  const int leader = group * group_size;
  if (team.rank != leader) {
    team.send(leader, {});
    team.receive(leader, {});
    co_await team.finish();
    co_return;
  }
  const int end = std::min(leader + group_size, team.size);
  for (int member = leader + 1; member < end; ++member) team.receive(member, {});
  co_await team.finish();
  co_await disseminate(team, group, (team.size + group_size - 1) / group_size, group_size,
                       tuning::exchange_radix(team.plan().crowded));
  for (int member = leader + 1; member < end; ++member) team.send(member, {});
  co_await team.finish();
}

[[gnu::noinline]] Task choose_barrier(Team& team) {
  const Plan& plan = team.plan();
  if (team.size <= tuning::flat_ranks_max(plan.crowded)) return barrier_flat(team);
  const int group_size =
      plan.crowded ? tuning::group_size_max : ranks_per_host(plan, tuning::group_size_max);
  return barrier_in_groups(team, group_size);
}

}  // namespace

Task intra::barrier(Team& team) {
  if (!team.is_blocking_pair()) return choose_barrier(team);
  team.send(1 - team.rank, {});
  team.receive_now(1 - team.rank, {});
  return {};
}

}  // namespace shoal::mpi::coll
