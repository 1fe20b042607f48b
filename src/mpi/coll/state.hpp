// What a process's collectives keep from one call to the next.
#pragma once

#include "mpi/coll/pool.hpp"

namespace shoal::mpi {

// It must outlive every collective's request.
class CollectiveState {
 public:
  coll::Pool pool;
};

}  // namespace shoal::mpi
