// The temporary communicator of two roots, over which their groups are joined. It knows no
// transport: the two need only each other's ids, and one of them the other's context.
#pragma once

#include "base/object.hpp"
#include "mpi/comm/communicator.hpp"
#include "mpi/comm/join.hpp"

namespace shoal::mpi {

// One root calls on the other, which waits for that with `lease`.
Ref<Communicator> call_on(Instance& instance, ProcessId other, engine::ContextId its_context);
Ref<Communicator> await_call(Instance& instance, ProcessId other, ContextLease lease);

// join_groups(), over the bridge that `build` gives in the root.
Ref<Communicator> join_over_bridge(Communicator& local, int root,
                                   const std::function<Ref<Communicator>()>& build);

}  // namespace shoal::mpi
