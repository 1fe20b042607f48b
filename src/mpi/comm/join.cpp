#include "mpi/comm/join.hpp"

#include <optional>

#include "mpi/coll/schedule.hpp"
#include "mpi/comm/create.hpp"
#include "mpi/comm/exchange.hpp"

namespace shoal::mpi {
namespace {

struct Member {
  ProcessId id;
  Card card;
};

// What the leader tells its group: the other group's members, or the text of an error.
struct Outcome {
  ErrorClass error = ErrorClass::success;
  std::vector<std::byte> body;
};

Outcome failure(const Error& error) {
  const std::span<const std::byte> cause = std::as_bytes(std::span(std::string_view(error.what())));
  return {error.error_class(), {cause.begin(), cause.end()}};
}

// `members` is empty if the local group has failed, and that tells the other one.
Outcome lead(const Group& group, std::span<const Member> members, const LeaderExchange& exchange) {
  try {
    Outcome outcome{.body = exchange(std::as_bytes(members))};
    if (members.empty() || outcome.body.empty()) {
      fail(ErrorClass::proc_failed, "a member of one of the two groups has failed");
    }
    if (outcome.body.size() % sizeof(Member) != 0) {
      fail(ErrorClass::other, "the remote leader's list of members is malformed");
    }
    for (const Member& member : records_from<Member>(outcome.body)) {
      if (group.contains(member.id)) {
        fail(ErrorClass::comm, "rank {} of the local group is in the remote group too",
             group.rank_of(member.id));
      }
    }
    return outcome;
  } catch (const Error& error) {
    return failure(error);
  }
}

// Down a binary tree, as the body and then the error class. It takes one message, because after a
// loss a broadcast of the length would fail on some members, and the rest would wait for the body.
void announce(Outcome& outcome, int leader, Communicator& local) {
  const SideChannel channel{local, Traffic::collective, coll::Tags(local, false).own};
  const Count size = local.size();
  const Count place = (local.rank() - leader + size) % size;
  const auto rank_at = [&](Count other) { return static_cast<int>((other + leader) % size); };
  if (place > 0) {
    if (std::optional<std::vector<std::byte>> message = channel.receive(rank_at((place - 1) / 2))) {
      outcome.error = static_cast<ErrorClass>(message->back());
      outcome.body.assign(message->begin(), message->end() - 1);
    } else {
      outcome = failure(Error(ErrorClass::proc_failed, "a member of the local group has failed"));
    }
  }
  outcome.body.push_back(static_cast<std::byte>(outcome.error));
  for (const Count child : {2 * place + 1, 2 * place + 2}) {
    if (child < size) channel.send(rank_at(child), outcome.body);
  }
  outcome.body.pop_back();
}

std::vector<Card> cards_of(std::span<const Member> members) {
  std::vector<Card> cards;
  cards.reserve(members.size());
  for (const Member& member : members) cards.push_back(member.card);
  return cards;
}

Ref<Group> group_of(std::span<const Member> members) {
  std::vector<ProcessId> ids;
  ids.reserve(members.size());
  for (const Member& member : members) ids.push_back(member.id);
  return make_ref<Group>(std::move(ids));
}

std::vector<std::byte> exchange_over_bridge(const Communicator* bridge, int remote_leader, int tag,
                                            std::span<const std::byte> own) {
  if (!bridge) fail(ErrorClass::comm, "the leader's peer communicator is null or not valid");
  if (remote_leader < 0 || remote_leader >= bridge->remote_size()) {
    fail(ErrorClass::rank, "the remote leader {} is not among the peer communicator's {} ranks",
         remote_leader, bridge->remote_size());
  }
  check_tag(tag);
  const SideChannel channel{*bridge, Traffic::leaders, tag};
  const auto swap = [&](std::span<const std::byte> out, std::span<std::byte> in) {
    if (!channel.send_and_receive(remote_leader, out, remote_leader, in)) {
      fail(ErrorClass::proc_failed, "the remote leader has failed");
    }
  };
  const std::uint64_t own_bytes = own.size();
  std::uint64_t other_bytes = 0;
  swap(std::as_bytes(std::span(&own_bytes, 1)), std::as_writable_bytes(std::span(&other_bytes, 1)));
  std::vector<std::byte> other(other_bytes);
  swap(own, other);
  return other;
}

}  // namespace

Ref<Communicator> join_groups(Communicator& local, int leader, const LeaderExchange& exchange) {
  if (leader < 0 || leader >= local.size()) {
    fail(ErrorClass::rank, "the leader {} is not among the {} local ranks", leader, local.size());
  }
  ContextLease lease(*local.instance().contexts);
  std::vector<Member> members;
  std::optional<Error> own_failure;
  try {
    members = share(local, Member{local.engine().self(), own_card(local.instance(), lease)}).local;
  } catch (const Error& error) {
    own_failure = error;  // The others may not have seen it, and wait for this process to go on.
  }

  Outcome outcome;
  if (local.rank() == leader) outcome = lead(local.group(), members, exchange);
  announce(outcome, leader, local);
  if (own_failure) throw Error(*own_failure);
  if (outcome.error != ErrorClass::success) {
    throw Error(outcome.error, {reinterpret_cast<char*>(outcome.body.data()), outcome.body.size()});
  }

  const std::vector<Member> remote = records_from<Member>(outcome.body);
  Ref<Communicator> joined =
      make_ref<Communicator>(local, std::move(lease), &local.group(), group_of(remote));
  joined->untie();
  joined->adopt(cards_of(members), cards_of(remote));
  return joined;
}

Ref<Communicator> create_intercommunicator(Communicator& local, int leader, Communicator* bridge,
                                           int remote_leader, int tag) {
  local.require_intra("MPI_Intercomm_create");
  return join_groups(local, leader, [&](std::span<const std::byte> own) {
    return exchange_over_bridge(bridge, remote_leader, tag, own);
  });
}

}  // namespace shoal::mpi
