#include "mpi/comm/create.hpp"

#include <algorithm>

#include "mpi/attr/attributes.hpp"
#include "mpi/comm/exchange.hpp"
#include "mpi/comm/hints.hpp"
#include "mpi/session/session.hpp"

namespace shoal::mpi {
namespace {

// The standard fixes a duplicate's state at the call, so all but the contexts is copied here.
PendingDuplicate duplicate_in_form(coll::Form form, Communicator& comm, const Info* hints) {
  ContextLease lease(*comm.instance().contexts);
  const Card own = own_card(comm.instance(), lease);
  const Ref<Communicator> copy = make_ref<Communicator>(
      comm, std::move(lease), &comm.group(), comm.is_inter() ? &comm.remote_group() : nullptr);
  copy->topology = comm.topology;
  set_hints(*copy, hints);
  const auto adopt = [copy](std::span<const std::byte> local, std::span<const std::byte> remote) {
    const auto cards = Shared<Card>::from(*copy, local, remote);
    copy->adopt(cards.local, cards.remote);
  };
  Ref<Request> request = coll::share_records(form, std::as_bytes(std::span(&own, 1)), adopt, comm);
  // Last, so that a copy function that fails here leaves no other member waiting.
  comm.instance().attributes->copy_all(comm, *copy);
  return {copy, std::move(request)};
}

struct Ballot {
  Card card;
  int color = undefined;
  int key = 0;
};

// One group of a communicator that a split makes.
struct Part {
  Ref<Group> group;
  std::vector<Card> cards;
};

Part part_with_color(const Group& whole, std::span<const Ballot> ballots, int color) {
  std::vector<std::pair<int, int>> keys_and_ranks;
  for (int rank = 0; rank < std::ssize(ballots); ++rank) {
    if (ballots[rank].color == color) keys_and_ranks.emplace_back(ballots[rank].key, rank);
  }
  std::ranges::sort(keys_and_ranks);
  Part part;
  std::vector<ProcessId> members;
  for (const auto& [key, rank] : keys_and_ranks) {
    members.push_back(whole[rank]);
    part.cards.push_back(ballots[rank].card);
  }
  part.group = make_ref<Group>(std::move(members));
  return part;
}

// The ranks in `comm` of the members of `group`.
std::vector<int> ranks_in(const Communicator& comm, const Group& group) {
  std::vector<int> ranks(group.size());
  for (int member = 0; member < group.size(); ++member) {
    ranks[member] = comm.group().rank_of(group[member]);
    if (ranks[member] == undefined) {
      fail(ErrorClass::group, "rank {} of the group is not in the communicator", member);
    }
  }
  return ranks;
}

Ref<Communicator> make_intracommunicator(const Communicator& parent, ContextLease lease,
                                         Group& group, std::span<const Card> cards) {
  Ref<Communicator> made = make_ref<Communicator>(parent, std::move(lease), &group, nullptr);
  made->adopt(cards, {});
  return made;
}

// A rank does not load hwloc, so a host is the only resource that it knows.
constexpr std::string_view resource_key = "mpi_hw_resource_type";
constexpr std::string_view shared_memory = "mpi_shared_memory";
constexpr std::string_view set_key = "mpi_pset_name";

bool splits_by_host(SplitType type, const Info* info) {
  switch (type) {
    case SplitType::none: return false;
    case SplitType::shared:
    case SplitType::hardware_unguided: return true;
    case SplitType::hardware_guided:
    case SplitType::resource_guided: {
      const std::string* resource = info ? info->find(resource_key) : nullptr;
      return resource && *resource == shared_memory;
    }
  }
  __builtin_unreachable();
}

// A member may be moved after it has named its host. Once it is tied it moves only with the others,
// so the result is good if all are still where they said at that point.
Ref<Communicator> split_by_host(Communicator& comm, bool takes_part, int key) {
  const Instance& instance = comm.instance();
  for (;;) {
    const HostId host = instance.host;
    Ref<Communicator> made = split(comm, takes_part ? static_cast<int>(host) : undefined, key);
    // Each job numbers its own hosts, and moves its own ranks.
    if (made && !made->is_within_job()) {
      made = split(*made, static_cast<int>(comm.engine().self().job / 2), 0);
    }
    comm.engine().wait_until([&] { return !instance.in_transit; });
    if (made) made->tie();
    const Shared<char> moved = share<char>(comm, instance.host == host ? 0 : 1);
    if (std::ranges::count(moved.local, 1) + std::ranges::count(moved.remote, 1) == 0) return made;
  }
}

}  // namespace

Ref<Communicator> duplicate(Communicator& comm, const Info* hints) {
  return duplicate_in_form(coll::Form::blocking, comm, hints).communicator;
}

PendingDuplicate start_duplicate(Communicator& comm, const Info* hints) {
  return duplicate_in_form(coll::Form::nonblocking, comm, hints);
}

// A member checks its arguments after the exchange, so that its mistake leaves no other waiting.
Ref<Communicator> create(Communicator& comm, Group& group) {
  const Ref<Group> alive(&group);
  const int rank = group.rank_of(comm.engine().self());
  if (comm.is_inter()) {
    Ref<Communicator> made = split(comm, rank == undefined ? undefined : 0, rank);
    ranks_in(comm, group);
    return made;
  }
  ContextLease lease(*comm.instance().contexts);
  const Shared<Card> all = share(comm, own_card(comm.instance(), lease));
  std::vector<Card> cards;
  for (const int member : ranks_in(comm, group)) cards.push_back(all.local[member]);
  if (rank == undefined) return nullptr;
  return make_intracommunicator(comm, std::move(lease), group, cards);
}

Ref<Communicator> create_from_subgroup(Communicator& comm, Group& group, int tag) {
  comm.require_intra("MPI_Comm_create_group");
  check_tag(tag);
  const Ref<Group> alive(&group);
  const std::vector<int> ranks = ranks_in(comm, group);
  const int rank = group.rank_of(comm.engine().self());
  if (rank == undefined) return nullptr;
  ContextLease lease(*comm.instance().contexts);
  const std::vector<Card> cards =
      share_in_subgroup(comm, ranks, rank, tag, own_card(comm.instance(), lease));
  return make_intracommunicator(comm, std::move(lease), group, cards);
}

Ref<Communicator> private_duplicate(Communicator& comm) {
  Ref<Communicator> made = create(comm, comm.group());
  made->untie();
  made->is_freed = true;
  return made;
}

Ref<Communicator> split(Communicator& comm, int color, int key) {
  ContextLease lease(*comm.instance().contexts);
  const Shared<Ballot> ballots = share(comm, Ballot{own_card(comm.instance(), lease), color, key});
  if (color == undefined) return nullptr;
  if (color < 0) fail(ErrorClass::arg, "the color {} is negative and not MPI_UNDEFINED", color);

  const Part local = part_with_color(comm.group(), ballots.local, color);
  if (!comm.is_inter()) {
    return make_intracommunicator(comm, std::move(lease), *local.group, local.cards);
  }
  const Part remote = part_with_color(comm.remote_group(), ballots.remote, color);
  if (remote.cards.empty()) return nullptr;
  Ref<Communicator> made =
      make_ref<Communicator>(comm, std::move(lease), local.group, remote.group);
  made->adopt(local.cards, remote.cards);
  return made;
}

Ref<Communicator> split_by_type(Communicator& comm, SplitType type, int key, Info* info) {
  const std::string* set =
      info && type == SplitType::resource_guided ? info->find(set_key) : nullptr;
  if (set) {
    const Ref<Group> members = find_process_set(comm.instance(), *set);
    return split(comm, members ? static_cast<int>((*members)[0].index) : undefined, key);
  }
  Ref<Communicator> made = split_by_host(comm, splits_by_host(type, info), key);
  if (!made) return nullptr;
  const bool unguided = type == SplitType::hardware_unguided;
  // Its result must be smaller than `comm`.
  if (unguided && made->size() == comm.size() && made->remote_size() == comm.remote_size()) {
    return nullptr;
  }
  set_hints(*made, info);
  if (unguided && info) info->set(resource_key, shared_memory);
  return made;
}

Ref<Info> hardware_resources() {
  Ref<Info> info = make_ref<Info>();
  info->set(shared_memory, "true");
  return info;
}

Ref<Communicator> merge(Communicator& inter, bool high) {
  inter.require_inter("MPI_Intercomm_merge");
  ContextLease lease(*inter.instance().contexts);
  const Shared<Ballot> ballots = share(inter, Ballot{own_card(inter.instance(), lease), 0, high});
  // If both sides ask for the same end, the ids of their first members decide.
  const bool local_first = std::pair(ballots.local[0].key, inter.group()[0]) <
                           std::pair(ballots.remote[0].key, inter.remote_group()[0]);
  std::vector<ProcessId> members;
  std::vector<Card> cards;
  for (const bool local : {local_first, !local_first}) {
    const Group& group = local ? inter.group() : inter.remote_group();
    for (int rank = 0; rank < group.size(); ++rank) {
      members.push_back(group[rank]);
      cards.push_back((local ? ballots.local : ballots.remote)[rank].card);
    }
  }
  return make_intracommunicator(inter, std::move(lease), *make_ref<Group>(std::move(members)),
                                cards);
}

}  // namespace shoal::mpi
