// Gather, and scatter, which is the same backwards.
#include "mpi/coll/algorithms.hpp"
#include "mpi/coll/tuning.hpp"

namespace shoal::mpi::coll {
namespace {

// This rank's subtree of the binomial tree: the `ranks` that follow it round the ring, itself
// included. Its children are 1, 2, 4... places on.
struct Subtree {
  Subtree(const Team& team, int root) {
    const int place = team.before(root);
    to_parent = place & -place;
    ranks = place == 0 ? team.size : std::min(to_parent, team.size - place);
  }
  int ranks_of_child(int distance) const { return std::min(distance, ranks - distance); }

  int to_parent;
  int ranks;
};

Task gather_up_tree(Team& team, Buffer send, Blocks receive, int root, Count block_bytes) {
  const Subtree subtree(team, root);
  const Scratch packed(team, subtree.ranks * block_bytes);
  for (int distance = 1; distance < subtree.ranks; distance *= 2) {
    team.receive(team.after(distance), packed.part(distance * block_bytes,
                                                   subtree.ranks_of_child(distance) * block_bytes));
  }
  team.copy(team.rank == root ? receive[root] : packed.part(0, block_bytes), send);
  co_await team.finish();

  if (team.rank == root) {
    for (int distance = 1; distance < team.size; ++distance)
      team.copy(receive[team.after(distance)], packed.part(distance * block_bytes, block_bytes));
  } else {
    team.send(team.before(subtree.to_parent), packed.part(0, subtree.ranks * block_bytes));
    co_await team.finish();
  }
}

Task scatter_down_tree(Team& team, Blocks send, Buffer receive, int root, Count block_bytes) {
  const Subtree subtree(team, root);
  const Scratch packed(team, subtree.ranks * block_bytes);
  if (team.rank == root) {
    for (int distance = 1; distance < team.size; ++distance)
      team.copy(packed.part(distance * block_bytes, block_bytes), send[team.after(distance)]);
  } else {
    team.receive(team.before(subtree.to_parent), packed.part(0, subtree.ranks * block_bytes));
    co_await team.finish();
  }

  const auto farthest = std::bit_floor(static_cast<unsigned>(subtree.ranks - 1));
  for (auto distance = static_cast<int>(farthest); distance > 0; distance /= 2) {
    team.send(team.after(distance),
              packed.part(distance * block_bytes, subtree.ranks_of_child(distance) * block_bytes));
  }
  team.copy(receive, team.rank == root ? send[root] : packed.part(0, block_bytes));
  co_await team.finish();
}

// Only the root may know all the counts, so it talks to everybody.
Task gather_directly(Team& team, Buffer send, Blocks receive, int root) {
  if (team.rank == root) {
    for (int distance = 1; distance < team.size; ++distance) {
      co_await team.leave_pending(tuning::window_peers - 1);
      team.receive_block(team.after(distance), receive[team.after(distance)]);
    }
    team.copy_and_serve(receive[root], send);
  } else {
    team.send_block(root, send);
  }
  co_await team.finish();
}

Task scatter_directly(Team& team, Blocks send, Buffer receive, int root) {
  if (team.rank == root) {
    for (int distance = 1; distance < team.size; ++distance) {
      co_await team.leave_pending(tuning::window_peers - 1);
      team.send_block(team.after(distance), send[team.after(distance)]);
    }
    team.copy(receive, send[root]);
  } else {
    team.receive_block(root, receive);
  }
  co_await team.finish();
}

bool suits_tree(const Team& team, Count block_bytes) {
  return team.size > tuning::gather_direct_ranks_max && !team.plan().crowded && block_bytes > 0 &&
         block_bytes <= tuning::gather_tree_block_bytes_max;
}

}  // namespace

Task intra::gather(Team& team, const Buffer& send, const Blocks& receive, int root) {
  const Count block_bytes = team.rank == root ? receive[root].bytes() : send.bytes();
  if (suits_tree(team, block_bytes)) return gather_up_tree(team, send, receive, root, block_bytes);
  return gatherv(team, send, receive, root);
}

Task intra::scatter(Team& team, const Blocks& send, const Buffer& receive, int root) {
  const Count block_bytes = team.rank == root ? send[root].bytes() : receive.bytes();
  if (suits_tree(team, block_bytes))
    return scatter_down_tree(team, send, receive, root, block_bytes);
  return scatterv(team, send, receive, root);
}

Task intra::gatherv(Team& team, const Buffer& send, const Blocks& receive, int root) {
  return gather_directly(team, send, receive, root);
}

Task intra::scatterv(Team& team, const Blocks& send, const Buffer& receive, int root) {
  if (!team.is_blocking() || (team.rank == root && team.size > tuning::window_peers))
    return scatter_directly(team, send, receive, root);
  if (team.rank == root) {
    for (int distance = 1; distance < team.size; ++distance)
      team.send_block(team.after(distance), send[team.after(distance)]);
    team.copy(receive, send[root]);
    team.finish_now();
  } else {
    team.receive_block_now(root, receive);
  }
  return {};
}

}  // namespace shoal::mpi::coll
