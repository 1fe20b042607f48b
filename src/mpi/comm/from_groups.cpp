// Making communicators from groups alone. With no parent to talk over, the members use
// `meeting_context`, under a tag that no program can give.
#include "mpi/comm/create.hpp"
#include "mpi/comm/exchange.hpp"
#include "mpi/comm/hints.hpp"
#include "mpi/comm/join.hpp"

namespace shoal::mpi {
namespace {

// The members count too, since a message names its sender only by its place among them.
int meeting_tag(std::string_view label, std::span<const ProcessId> members) {
  std::string words(label);
  words.append(reinterpret_cast<const char*>(members.data()), members.size_bytes());
  return -3 - static_cast<int>(std::hash<std::string>()(words) % (1U << 30));
}

Ref<Communicator> meeting_place(const Instance& instance, Ref<Group> group, Ref<Group> remote) {
  Ref<Communicator> place =
      make_ref<Communicator>(*instance.self, ContextLease(), std::move(group), std::move(remote));
  place->use_meeting_context();
  place->is_freed = true;
  return place;
}

}  // namespace

Ref<Communicator> create_from_group(Instance& instance, Group& group, std::string_view label,
                                    const Info* hints, ErrorHandler& handler) {
  if (group.size() == 0) return nullptr;
  if (!group.contains(instance.engine.self())) {
    fail(ErrorClass::group, "this process is not a member of the group");
  }
  const Ref<Communicator> place = meeting_place(instance, &group, nullptr);
  place->set_error_handler(handler);
  std::vector<int> ranks(group.size());
  for (int rank = 0; rank < group.size(); ++rank) ranks[rank] = rank;

  ContextLease lease(*instance.contexts);
  const std::vector<Card> cards = share_in_subgroup(
      *place, ranks, place->rank(), meeting_tag(label, group.members()), own_card(instance, lease));
  Ref<Communicator> made = make_ref<Communicator>(*place, std::move(lease), &group, nullptr);
  made->adopt(cards, {});
  set_hints(*made, hints);
  return made;
}

Ref<Communicator> create_from_groups(Instance& instance, Group& local_group, int leader,
                                     const Group* remote_group, int remote_leader,
                                     std::string_view label, const Info* hints,
                                     ErrorHandler& handler) {
  if (local_group.size() == 0 || (remote_group && remote_group->size() == 0)) return nullptr;
  const Ref<Communicator> local = create_from_group(instance, local_group, label, nullptr, handler);
  Ref<Communicator> bridge;
  int tag = 0;
  const auto build_bridge = [&] {
    if (!remote_group) fail(ErrorClass::group, "the leader's remote group is null or not valid");
    if (remote_leader < 0 || remote_leader >= remote_group->size()) {
      fail(ErrorClass::rank, "the remote leader {} is not among the remote group's {} ranks",
           remote_leader, remote_group->size());
    }
    const ProcessId self = instance.engine.self();
    const ProcessId other = (*remote_group)[remote_leader];
    bridge = meeting_place(instance, make_ref<Group>(self, 1), make_ref<Group>(other, 1));
    tag = meeting_tag(label, std::array{std::min(self, other), std::max(self, other)});
  };
  Ref<Communicator> made = join_groups(
      *local, leader, build_bridge,
      [&](std::span<const std::byte> own) { return exchange_over(*bridge, 0, tag, own); });
  set_hints(*made, hints);
  return made;
}

}  // namespace shoal::mpi
