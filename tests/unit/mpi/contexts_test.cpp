#include "mpi/comm/contexts.hpp"

#include <gtest/gtest.h>

namespace shoal::mpi {
namespace {

TEST(ContextPool, LetsAFreedBlockRest) {
  const Ref<ContextPool> pool = make_ref<ContextPool>();
  EXPECT_EQ(ContextLease(*pool).block(), 0U);
  EXPECT_EQ(ContextLease(*pool).block(), context_block);
}

TEST(ContextPool, CatchesUpButNeverFallsBack) {
  const Ref<ContextPool> pool = make_ref<ContextPool>();
  pool->skip_past(10 * context_block);
  pool->skip_past(3 * context_block);
  EXPECT_EQ(pool->take(), 11 * context_block);
}

TEST(ContextPool, StepsOverLiveBlocksAfterAWrap) {
  const Ref<ContextPool> pool = make_ref<ContextPool>();
  const ContextLease first(*pool);
  pool->give_back(pool->take());
  const ContextLease third(*pool);
  for (const engine::ContextId block : {0x60000000U, 0xc0000000U, 0U - 2 * context_block}) {
    pool->skip_past(block);
  }
  EXPECT_EQ(pool->take(), 0U - context_block);
  EXPECT_EQ(pool->take(), context_block);
  pool->skip_past(0U - context_block);  // a member that has not wrapped yet
  EXPECT_EQ(pool->take(), 3 * context_block);
}

}  // namespace
}  // namespace shoal::mpi
