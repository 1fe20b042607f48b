// The real MPI state of a rank, as MPI_Init leaves it. It is what knows the job's size.
#pragma once

#include "chance.hpp"
#include "control/rank_messages.hpp"
#include "mpi/comm/communicator.hpp"
#include "mpi/dynamic/agency.hpp"

namespace shoal::sim {

class MpiLayer final : mpi::Agency {
 public:
  MpiLayer(engine::Engine& engine, const control::Admitted& admission)
      : instance(engine, *this, startup_of(admission)) {}

  mpi::Instance instance;

 private:
  static mpi::Startup startup_of(const control::Admitted& admission) {
    mpi::Startup startup;
    startup.hosts = admission.placement;
    startup.size = static_cast<int>(startup.hosts.size());
    return startup;
  }

  control::Outcome ask(control::Wish) override { throw Failure("the MPI layer has a wish"); }
  void meet(const control::JobCard&) override {}
  std::vector<control::JobCard> cards_of(const std::set<std::uint32_t>&) const override {
    return {};
  }
};

}  // namespace shoal::sim
