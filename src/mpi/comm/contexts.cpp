#include "mpi/comm/contexts.hpp"

namespace shoal::mpi {

// Memory runs out long before 2^28 blocks are live, so the search ends.
engine::ContextId ContextPool::take() {
  while (is_retired(next_) || !live_.insert(next_).second) next_ += context_block;
  const engine::ContextId block = next_;
  next_ += context_block;
  return block;
}

void ContextPool::skip_past(engine::ContextId block) {
  const bool is_ahead = static_cast<std::int32_t>(block - next_) >= 0;  // also across a wrap
  if (is_ahead) next_ = block + context_block;
}

}  // namespace shoal::mpi
