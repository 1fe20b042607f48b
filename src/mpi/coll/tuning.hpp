// Every size at which a collective changes its algorithm. docs/collectives.md has them as tables.
//
// They are compared only with what all members agree on: sizes in bytes, and the communicator's
// size and plan. None of them changes a result. In a crowded communicator each dependent round
// costs every rank a turn on its core, so the algorithms there have few rounds and wide trees.
#pragma once

#include "base/ids.hpp"

namespace shoal::mpi::coll::tuning {

inline constexpr Count kib = 1024;
inline constexpr Count mib = 1024 * kib;

// The unit of a pipeline: a few of them fit the second-level cache.
inline constexpr Count piece_bytes = 64 * kib;
// In a reduction, that is for all of a rank's operands together.
constexpr Count operand_piece_bytes(int ranks) {
  return ranks == 2 ? 4 * piece_bytes : ranks == 3 ? 2 * piece_bytes : piece_bytes;
}
// The most of a vector that is worked on at a time, where scratch memory is as large as that.
inline constexpr Count segment_bytes = 4 * mib;
// The same for two ranks on one host, where the cache sets the limit.
inline constexpr Count pair_segment_bytes = 512 * kib;
// The most peers with which a rank has transfers under way, where it has to talk to all.
inline constexpr int window_peers = 16;

// For small data, everybody sends to everybody in a communicator up to this size.
constexpr int flat_ranks_max(bool crowded) { return crowded ? 8 : 4; }
// The same for large data, where it is the volume that counts.
inline constexpr int direct_ranks_max = 16;
// How many ranks meet in one round of an exchange, and how many subtrees meet in a rooted tree.
// These are powers of two.
constexpr int exchange_radix(bool crowded) { return crowded ? 8 : 2; }
constexpr int tree_radix(bool crowded) { return crowded ? 16 : 4; }
// The most ranks, or pairs of ranks, that one leader stands for in a barrier or a small allreduce.
inline constexpr int group_size_max = 16;

inline constexpr Count bcast_small_bytes_max = 8 * kib;
inline constexpr Count bcast_whole_bytes_max = 256 * kib;
// A chain sends each byte once, but needs this many pieces for each rank to make up for its length.
inline constexpr Count chain_pieces_per_rank = 4;

// Gather and scatter.
inline constexpr int gather_direct_ranks_max = 8;
inline constexpr Count gather_tree_block_bytes_max = 1 * kib;

// Of the mean block.
inline constexpr Count allgather_small_block_bytes_max = 2 * kib;
// A ring takes as long as if every block were the largest. It is given up at this many times the
// mean.
inline constexpr Count allgather_ring_skew_max = 8;

constexpr int alltoall_direct_ranks_max(bool crowded) { return crowded ? 64 : 8; }
inline constexpr Count alltoall_small_block_bytes_max = 256;

inline constexpr Count allreduce_stack_bytes_max = 256;
// Above these a reduction is cut into slices.
constexpr Count allreduce_flat_bytes_max(int ranks) { return ranks == 2 ? 16 * kib : 2 * kib; }
constexpr Count allreduce_whole_bytes_max(bool crowded) { return crowded ? 32 * kib : 8 * kib; }
constexpr Count reduce_whole_bytes_max(int ranks) { return ranks == 2 ? 128 * kib : 32 * kib; }
inline constexpr Count reduce_scatter_small_bytes_max = 8 * kib;

inline constexpr Count scan_piece_bytes = 256 * kib;

}  // namespace shoal::mpi::coll::tuning
