// Context ids. Each member of a communicator picks the id that it receives on, and tells the
// others. So creation needs no retry and no lock, and a message may arrive before its communicator
// is ready.
#pragma once

#include <unordered_set>

#include "base/object.hpp"
#include "engine/transfer.hpp"

namespace shoal::mpi {

// A communicator has a context for each kind of traffic, so that the kinds never match each other.
enum class Traffic : engine::ContextId {
  point_to_point,
  collective,
  subgroup,  // MPI_Comm_create_group, under the program's tag
  leaders,   // MPI_Intercomm_create, under the program's tag
  partitioned,
};

// A communicator's block of ids: one for each kind, and as many again for its local side.
inline constexpr engine::ContextId local_side_offset = 8;
inline constexpr engine::ContextId context_block = 2 * local_side_offset;

// The world's block is 0 in every process. It has no local side, so those ids serve processes that
// meet without a communicator, and outlast a revoke.
inline constexpr engine::ContextId meeting_context = local_side_offset;

// A new process takes its first blocks for the world, for self, and for hearing from its parent.
inline constexpr engine::ContextId birth_context = 2 * context_block;

// The blocks of one process. They are taken in turn, so a freed one rests until the counter wraps.
class ContextPool : public Object {
 public:
  engine::ContextId take();
  // For a process that goes on with another's communicators.
  engine::ContextId claim(engine::ContextId block) { return *live_.insert(block).first; }
  engine::ContextId next() const { return next_; }
  void go_on_from(engine::ContextId block) { next_ = block; }
  void give_back(engine::ContextId block) { live_.erase(block); }
  bool is_live(engine::ContextId block) const { return live_.contains(block); }
  // The engine has closed it, so it is never taken again.
  void retire(engine::ContextId block) { retired_.insert(block); }
  bool is_retired(engine::ContextId block) const { return retired_.contains(block); }
  // Catches up with another member, so that all are likely to pick the same block next time.
  void skip_past(engine::ContextId block);

 private:
  engine::ContextId next_ = 0;
  std::unordered_set<engine::ContextId> live_;
  std::unordered_set<engine::ContextId> retired_;
};

// Holds a block for as long as it lives, which may be longer than the Instance.
class ContextLease {
 public:
  ContextLease() = default;
  explicit ContextLease(ContextPool& pool) : pool_(&pool), block_(pool.take()) {}
  ContextLease(ContextPool& pool, engine::ContextId block)
      : pool_(&pool), block_(pool.claim(block)) {}
  ContextLease(ContextLease&&) = default;
  ~ContextLease() {
    if (pool_) pool_->give_back(block_);
  }

  engine::ContextId block() const { return block_; }

 private:
  Ref<ContextPool> pool_;
  engine::ContextId block_ = 0;
};

}  // namespace shoal::mpi
