#include "mpi/instance.hpp"

#include <unistd.h>

#include "mpi/attr/attributes.hpp"
#include "mpi/coll/state.hpp"
#include "mpi/comm/communicator.hpp"
#include "mpi/dynamic/lineage.hpp"
#include "mpi/fault/council.hpp"
#include "mpi/p2p/state.hpp"
#include "mpi/rma/windows.hpp"

namespace shoal::mpi {

Instance::Instance(engine::Engine& message_engine, Agency& its_agency, Startup start)
    : engine(message_engine),
      agency(its_agency),
      startup(std::move(start)),
      host(startup.hosts[engine.self().index - startup.first]),
      crowded(startup.crowded),
      pid(::getpid()),
      contexts(make_ref<ContextPool>()),
      planner(std::make_unique<Planner>([this](const auto& done) { engine.wait_until(done); })),
      ties(std::make_unique<Companions>()),
      collectives(std::make_unique<CollectiveState>()),
      point_to_point(std::make_unique<PointToPointState>(*this)),
      attributes(std::make_unique<Attributes>()),
      windows(std::make_unique<Windows>()),
      council(std::make_unique<Council>(*this)),
      // Being the first to take contexts, the world has the same ones in every process.
      world(make_ref<Communicator>(
          *this, make_ref<Group>(ProcessId{engine.self().job, startup.first}, startup.size),
          make_ref<Plan>(startup.hosts, crowded))),
      self(make_ref<Communicator>(*this, make_ref<Group>(engine.self(), 1),
                                  make_ref<Plan>(control::HostMap{{host, 1}}, crowded))),
      lineage(std::make_unique<Lineage>()) {
  world->name = "MPI_COMM_WORLD";
  self->name = "MPI_COMM_SELF";
}

Instance::~Instance() {
  while (!communicators.empty()) communicators.pop_front();
}

void Instance::finalize() {
  attributes->erase_all(*self);
  attributes->erase_all(*world);
  point_to_point->finalize();
}

std::vector<std::uint32_t> Instance::companions(bool binding) {
  in_transit |= binding;
  return ties->of(engine.self());
}

void Instance::end_transit() {
  in_transit = false;
  engine.notify();
}

bool Instance::is_connected_to_another_job() {
  for (const Communicator& comm : communicators) {
    if (!comm.is_within_job()) return true;
  }
  return false;
}

std::vector<control::PlanChange> Instance::propose_plans(const control::step::Propose& news) {
  return planner->propose(news.placement, news.crowded);
}

void Instance::adopt_plans(const std::vector<control::PlanChange>& changes) {
  planner->adopt(changes);
}

}  // namespace shoal::mpi
