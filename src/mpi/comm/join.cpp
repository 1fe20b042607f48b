#include "mpi/comm/join.hpp"

#include <optional>
#include <set>

#include "control/archive.hpp"
#include "mpi/coll/schedule.hpp"
#include "mpi/comm/create.hpp"
#include "mpi/comm/exchange.hpp"
#include "mpi/dynamic/agency.hpp"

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

// What the leaders trade: a group, and the way to reach the jobs in it.
struct Party {
  control::Bytes members;
  std::vector<control::JobCard> jobs;

  std::vector<Member> unpacked() const {
    return records_from<Member>(std::as_bytes(std::span(members)));
  }
};

void fields(control::Archive& archive, Party& party) { archive(party.members, party.jobs); }

std::vector<std::byte> bytes_of(const Party& party) {
  const control::Bytes body = control::to_body(party);
  return records_from<std::byte>(std::as_bytes(std::span(body)));
}

Party party_from(std::span<const std::byte> bytes) {
  return control::from_body<Party>(records_from<std::uint8_t>(bytes));
}

[[noreturn]] void fail_for_a_member() {
  fail(ErrorClass::proc_failed, "a member of one of the two groups has failed");
}

// Gives the other group, with the jobs of both. `members` is empty if the local group has failed,
// and that tells the other one.
Party lead(const Communicator& local, std::span<const Member> members,
           const LeaderExchange& exchange) {
  std::set<std::uint32_t> jobs;
  for (const Member& member : members) jobs.insert(member.id.job);
  const Agency& agency = local.instance().agency;
  Party other = party_from(exchange(
      bytes_of({records_from<std::uint8_t>(std::as_bytes(members)), agency.cards_of(jobs)})));
  if (members.empty() || other.members.empty()) fail_for_a_member();
  for (const Member& member : other.unpacked()) {
    jobs.insert(member.id.job);
    if (local.group().contains(member.id)) {
      fail(ErrorClass::comm, "rank {} of the local group is in the remote group too",
           local.group().rank_of(member.id));
    }
  }
  for (control::JobCard& card : agency.cards_of(jobs)) other.jobs.push_back(std::move(card));
  if (jobs.size() == 1) other.jobs.clear();
  return other;
}

// Down a binary tree, as the body and then the error class. It takes one message, because after a
// loss a broadcast of the length would fail on some members, and the rest would wait for the body.
void announce(Outcome& outcome, int leader, Communicator& local) {
  const SideChannel channel{local, Traffic::collective, coll::Tags(local, 0).own};
  const Count size = local.size();
  const Count place = (local.rank() - leader + size) % size;
  const auto rank_at = [&](Count other) { return static_cast<int>((other + leader) % size); };
  if (place > 0) {
    if (std::optional<std::vector<std::byte>> message = channel.receive(rank_at((place - 1) / 2))) {
      outcome.error = static_cast<ErrorClass>(message->back());
      outcome.body.assign(message->begin(), message->end() - 1);
    } else {
      local.require_unrevoked();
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

// Collective, and gives nothing if a member has failed. The others may not have seen that, and wait
// for this process to go on.
template <class Record>
std::vector<Record> share_or_nothing(Communicator& local, const Record& own) try {
  return share(local, own).local;
} catch (const Error& error) {
  if (error.error_class() != ErrorClass::proc_failed) throw;
  return {};
}

// Nobody may call on a member that cannot yet tell who is calling.
void meet_jobs(Communicator& local, int leader, std::span<const control::JobCard> jobs,
               const LeaderExchange& exchange) {
  for (const control::JobCard& card : jobs) local.instance().agency.meet(card);
  const std::vector<std::byte> ready = share_or_nothing(local, std::byte{});
  from_leader(local, leader, [&] {
    if (exchange(ready).empty() || ready.empty()) fail_for_a_member();
    return std::vector<std::byte>();
  });
}

}  // namespace

std::vector<std::byte> exchange_over(const Communicator& bridge, int remote_leader, int tag,
                                     std::span<const std::byte> own) {
  const SideChannel channel{bridge, Traffic::leaders, tag};
  engine::Transfer sending;
  channel.start_send(sending, remote_leader, own);
  std::optional<std::vector<std::byte>> other = channel.receive(remote_leader);
  bridge.engine().wait(sending);
  bridge.engine().flush();
  if (!other || sending.status.error != ErrorClass::success) {
    bridge.require_unrevoked();
    fail(ErrorClass::proc_failed, "the remote leader has failed");
  }
  return std::move(*other);
}

std::vector<std::byte> from_leader(Communicator& local, int leader,
                                   const std::function<std::vector<std::byte>()>& work) {
  Outcome outcome;
  try {
    if (local.rank() == leader) outcome.body = work();
  } catch (const Error& error) {
    outcome = failure(error);
  }
  announce(outcome, leader, local);
  if (outcome.error == ErrorClass::success) return std::move(outcome.body);
  throw Error(outcome.error, {reinterpret_cast<char*>(outcome.body.data()), outcome.body.size()});
}

Ref<Communicator> join_groups(Communicator& local, int leader,
                              const std::function<void()>& find_other,
                              const LeaderExchange& exchange) {
  if (leader < 0 || leader >= local.size()) {
    fail(ErrorClass::rank, "the leader {} is not among the {} local ranks", leader, local.size());
  }
  ContextLease lease(*local.instance().contexts);
  const std::vector<Member> members =
      share_or_nothing(local, Member{local.engine().self(), own_card(local.instance(), lease)});
  const Party other = party_from(from_leader(local, leader, [&] {
    find_other();
    return bytes_of(lead(local, members, exchange));
  }));
  if (!other.jobs.empty()) meet_jobs(local, leader, other.jobs, exchange);
  if (members.empty()) fail_for_a_member();

  const std::vector<Member> remote = other.unpacked();
  Ref<Communicator> joined =
      make_ref<Communicator>(local, std::move(lease), &local.group(), group_of(remote));
  joined->untie();
  joined->adopt(cards_of(members), cards_of(remote));
  return joined;
}

Ref<Communicator> create_intercommunicator(Communicator& local, int leader, Communicator* bridge,
                                           int remote_leader, int tag) {
  local.require_intra("MPI_Intercomm_create");
  const auto check_arguments = [&] {
    if (!bridge) fail(ErrorClass::comm, "the leader's peer communicator is null or not valid");
    if (remote_leader < 0 || remote_leader >= bridge->remote_size()) {
      fail(ErrorClass::rank, "the remote leader {} is not among the peer communicator's {} ranks",
           remote_leader, bridge->remote_size());
    }
    check_tag(tag);
  };
  return join_groups(local, leader, check_arguments, [&](std::span<const std::byte> own) {
    return exchange_over(*bridge, remote_leader, tag, own);
  });
}

}  // namespace shoal::mpi
