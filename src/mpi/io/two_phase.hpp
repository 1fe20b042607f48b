// Collective reads and writes. Where the members' data lies in short runs between each other's, the
// file is cut into stripes. An *aggregator* reads or writes a stripe in one call, and trades its
// runs with the members. Otherwise each member serves itself.
#pragma once

#include "mpi/comm/communicator.hpp"
#include "mpi/io/storage.hpp"

namespace shoal::mpi::io {

enum class Direction : bool { read, write };

// Rank 0's counts. With no aggregators, each member serves itself.
struct Buffering {
  Count stripe_bytes = 0;
  Count aggregators = 0;
};

// One member's part: `data`, to or from `position` on in `view`.
struct Share {
  Direction direction;
  const View& view;
  Count position;
  Buffer data;
};

// Both say how many bytes there were, and let go of the gate while they use the file.
Count access_alone(engine::Engine& engine, const Storage& storage, const Share& own);
Count access_together(Communicator& comm, const Storage& storage, const Share& own,
                      Buffering buffering);

}  // namespace shoal::mpi::io
