// The MPI state of one process, from MPI_Init to MPI_Finalize. Whoever holds the gate owns it.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/ids.hpp"
#include "base/list.hpp"
#include "base/object.hpp"
#include "control/operations.hpp"
#include "engine/engine.hpp"
#include "mpi/constants.hpp"

namespace shoal::mpi {

class Agency;      // mpi/dynamic/agency.hpp
struct Lineage;    // mpi/dynamic/lineage.hpp
class Attributes;  // mpi/attr/attributes.hpp
class Communicator;
class Companions;
class ContextPool;
class Council;  // mpi/fault/council.hpp
class Planner;
class Windows;            // mpi/rma/windows.hpp
class PointToPointState;  // mpi/p2p/state.hpp
class CollectiveState;    // mpi/coll/state.hpp

// Where this process stands in its job at the start.
struct Startup {
  // MPI_COMM_WORLD is `size` ids of the job, from the number `first` on.
  std::uint32_t first = 0;
  int size = 1;
  control::HostMap hosts;  // by rank
  bool crowded = false;    // some host has more ranks than cores; the same on every rank
  int application_number = 0;
  int universe_size = 1;
  ThreadLevel thread_level = ThreadLevel::single;
  std::vector<std::string> command;  // the program and its arguments, for MPI_INFO_ENV
};

class Instance {
 public:
  Instance(engine::Engine& message_engine, Agency& its_agency, Startup start);
  ~Instance();

  // MPI_Finalize's work in this layer: delete callbacks, buffered sends and freed requests.
  void finalize();

  // For the control thread, when ranks move. None of them waits.

  // The job-wide numbers of the others in this process's MPI_COMM_TYPE_SHARED communicators. If
  // `binding`, it gains no others until end_transit().
  std::vector<std::uint32_t> companions(bool binding);
  void end_transit();
  // Whether a communicator has members in another job.
  bool is_connected_to_another_job();
  // Says when each communicator whose plan is outdated could take a new one. Until adopt_plans(),
  // which always follows, none of them starts that collective.
  std::vector<control::PlanChange> propose_plans(const control::step::Propose& news);
  void adopt_plans(const std::vector<control::PlanChange>& changes);

  engine::Engine& engine;
  Agency& agency;
  const Startup startup;
  // Where this process runs now. It goes into the plan of each new communicator.
  HostId host;
  bool crowded;
  int pid;
  bool in_transit = false;
  std::uint32_t cards_given = 0;
  List<Communicator, Communicator> communicators;  // all but local sides
  Ref<ContextPool> contexts;
  std::unique_ptr<Planner> planner;
  std::unique_ptr<Companions> ties;
  // Each of these may hold objects that use the ones above it, which are destroyed later.
  std::unique_ptr<CollectiveState> collectives;
  std::unique_ptr<PointToPointState> point_to_point;
  std::unique_ptr<Attributes> attributes;
  std::unique_ptr<Windows> windows;
  std::unique_ptr<Council> council;
  Ref<Communicator> world;
  Ref<Communicator> self;
  std::unique_ptr<Lineage> lineage;
};

}  // namespace shoal::mpi
