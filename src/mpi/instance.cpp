#include "mpi/instance.hpp"

#include "mpi/attr/attributes.hpp"
#include "mpi/coll/state.hpp"
#include "mpi/comm/communicator.hpp"
#include "mpi/p2p/state.hpp"

namespace shoal::mpi {

Instance::Instance(engine::Engine& message_engine, Startup start)
    : engine(message_engine),
      startup(std::move(start)),
      host(startup.hosts.at(engine.self().index)),
      crowded(startup.crowded),
      contexts(make_ref<ContextPool>()),
      collectives(std::make_unique<CollectiveState>()),
      point_to_point(std::make_unique<PointToPointState>(*this)),
      attributes(std::make_unique<Attributes>()),
      // Being the first to take contexts, the world has the same ones in every process.
      world(make_ref<Communicator>(*this,
                                   make_ref<Group>(ProcessId{engine.self().job, 0}, startup.size),
                                   Plan{startup.hosts, crowded})),
      self(
          make_ref<Communicator>(*this, make_ref<Group>(engine.self(), 1), Plan{{host}, crowded})) {
  world->name = "MPI_COMM_WORLD";
  self->name = "MPI_COMM_SELF";
}

Instance::~Instance() = default;

void Instance::finalize() {
  attributes->erase_all(*self);
  attributes->erase_all(*world);
  point_to_point->finalize();
}

}  // namespace shoal::mpi
