#include "mpi/dynamic/heritage.hpp"

#include <set>

#include "base/text.hpp"
#include "base/words.hpp"
#include "control/archive.hpp"
#include "mpi/dynamic/lineage.hpp"
#include "mpi/fault/council.hpp"
#include "mpi/topology/topology.hpp"

namespace shoal::mpi {

using control::append_record;
using control::Archive;
using control::take_record;

// Archive finds these by their arguments' namespace.

static void fields(Archive& archive, Startup& startup) {
  archive(startup.first, startup.size, startup.hosts, startup.application_number);
}

static void fields(Archive& archive, SeriesRecord::Change& change) {
  archive(change.collective, change.hosts, change.crowded);
}

static void fields(Archive& archive, CommunicatorRecord::Side& side) {
  SeriesRecord& series = side.collectives;
  archive(side.members, side.contexts, series.serial, series.started, series.started_with_request,
          series.plans);
}

static void fields(Archive& archive, Cartesian& grid) { archive(grid.dims, grid.periods); }
static void fields(Archive& archive, Graph& graph) { archive(graph.index, graph.edges); }

static void fields(Archive& archive, DistributedGraph& graph) {
  archive(graph.sources, graph.source_weights, graph.destinations, graph.destination_weights,
          graph.weighted);
}

namespace {

struct Counters {
  engine::ContextId next_context = 0;
  std::uint32_t cards_given = 0;
  std::uint64_t communicators = 0;
};

struct Heirloom {
  enum class Role : std::uint8_t { none, world, self, parent, work };

  Role role = Role::none;
  std::string name;
  CommunicatorRecord record;
  Assertions assertions;
  std::optional<decltype(Topology::shape)> shape;
};

void fields(Archive& archive, Counters& counters) {
  archive(counters.next_context, counters.cards_given, counters.communicators);
}

void fields(Archive& archive, Heirloom& heirloom) {
  auto& [context, addressed, local, tied, agreements] = heirloom.record;
  auto& [no_any_tag, no_any_source, exact_length, overtaking, strict] = heirloom.assertions;
  archive(heirloom.role, heirloom.name, context, addressed, local, tied, heirloom.shape, no_any_tag,
          no_any_source, exact_length, overtaking, strict, agreements);
}

Heirloom::Role role_of(const Communicator& comm) {
  const Instance& instance = comm.instance();
  if (&comm == instance.world.get()) return Heirloom::Role::world;
  if (&comm == instance.self.get()) return Heirloom::Role::self;
  if (&comm == instance.lineage->parent.get()) return Heirloom::Role::parent;
  return &comm == instance.lineage->work.get() ? Heirloom::Role::work : Heirloom::Role::none;
}

std::vector<Communicator*> programs_communicators(Instance& instance) {
  std::vector<Communicator*> found;
  for (Communicator& comm : instance.communicators) {
    if (!comm.is_freed) found.push_back(&comm);
  }
  return found;
}

Ref<Communicator> rebuild(Instance& instance, const Heirloom& heirloom) {
  if (heirloom.role == Heirloom::Role::world) return instance.world;
  if (heirloom.role == Heirloom::Role::self) return instance.self;
  const CommunicatorRecord& record = heirloom.record;
  const Ref<Group> addressed = make_ref<Group>(record.addressed.members);
  return make_ref<Communicator>(*instance.self, ContextLease(*instance.contexts, record.context),
                                record.local ? make_ref<Group>(record.local->members) : addressed,
                                record.local ? addressed : nullptr);
}

}  // namespace

std::string unfinished_business(Instance& instance) {
  if (instance.lineage->plan || instance.lineage->joining) return "is in the middle of a resize";
  if (instance.council->is_in_session()) return "has peers that wait for it in an agreement";
  std::set<std::string_view> names;
  for (const Communicator* comm : programs_communicators(instance)) {
    if (role_of(*comm) != Heirloom::Role::none) continue;
    if (comm->name.empty()) {
      return text(
          "has a communicator of {} ranks with no name; free it, or name it with "
          "MPI_Comm_set_name",
          comm->size());
    }
    if (!names.insert(comm->name).second) {
      return "has two communicators with the name " + in_quotes(comm->name);
    }
  }
  return {};
}

void bequeath(Instance& instance, std::string& row) {
  const std::vector<Communicator*> communicators = programs_communicators(instance);
  append_record(row, instance.startup);
  append_record(row,
                Counters{instance.contexts->next(), instance.cards_given, communicators.size()});
  for (const Communicator* comm : communicators) {
    Heirloom heirloom{role_of(*comm), comm->name, comm->record(), comm->assertions, {}};
    if (comm->topology) heirloom.shape = comm->topology->shape;
    append_record(row, heirloom);
  }
}

void inherit_place(Startup& startup, std::string_view& row) {
  Archive archive(control::take_body(row));
  archive(startup);
}

void inherit(Instance& instance, std::string_view& row) {
  const auto counters = take_record<Counters>(row);
  instance.contexts->go_on_from(counters.next_context);
  instance.cards_given = counters.cards_given;
  Lineage& lineage = *instance.lineage;
  for (std::uint64_t left = counters.communicators; left > 0; --left) {
    const auto heirloom = take_record<Heirloom>(row);
    const Ref<Communicator> comm = rebuild(instance, heirloom);
    comm->resume(heirloom.record);
    comm->name = heirloom.name;
    comm->assertions = heirloom.assertions;
    if (heirloom.shape) comm->topology = std::make_shared<Topology>(Topology{*heirloom.shape});
    if (heirloom.role == Heirloom::Role::parent) lineage.parent = comm;
    if (heirloom.role == Heirloom::Role::work) lineage.work = comm;
    lineage.inherited.push_back(comm);
  }
}

Ref<Communicator> recover(Instance& instance, std::string_view name) {
  for (Communicator* comm : programs_communicators(instance)) {
    if (comm->name == name) return comm;
  }
  fail(ErrorClass::name, "this rank has no communicator with the name {}", in_quotes(name));
}

}  // namespace shoal::mpi
