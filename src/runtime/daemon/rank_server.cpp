#include "runtime/daemon/rank_server.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include <csignal>

#include "base/error.hpp"
#include "base/hex.hpp"
#include "base/version.hpp"

namespace shoal::runtime {
namespace {

using namespace std::chrono_literals;

// An exit status explains more than a closed socket does, and usually follows it at once.
constexpr auto exit_status_patience = 1s;

Fd listen_on(const std::string& name) {
  Fd socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_un address{AF_UNIX, {}};
  const std::size_t size =
      offsetof(sockaddr_un, sun_path) + 1 + name.copy(address.sun_path + 1, name.size());
  if (!socket || ::bind(socket.get(), reinterpret_cast<sockaddr*>(&address), size) != 0 ||
      ::listen(socket.get(), SOMAXCONN) != 0) {
    fail_with_errno("cannot listen for ranks");
  }
  return socket;
}

}  // namespace

RankServer::RankServer(EventLoop& loop, const control::Summons& summons, const HostPlan& plan,
                       SendReport send)
    : loop_(loop),
      host_(summons.host),
      is_lone_rank_(plan.size == 1),
      adopted_(loop, plan),
      send_(std::move(send)),
      socket_name_("shoal-" + to_hex(random_token<Nonce>())),
      listener_(loop, listen_on(socket_name_)),
      switchboard_({host_, plan.job, plan.on_failure == JobSpec::OnFailure::keep_going}, *this) {
  admission_.secret = summons.secret;
  admission_.placement = plan.placement;
  admission_.universe_size = plan.universe_size;
  admission_.host = host_;
  admission_.trace_events = plan.trace_events;
  admission_.widened = plan.placement.size() > 1;
  for (const PlannedRank& rank : plan.ranks) add(rank);
}

void RankServer::open(bool job_crowded) {
  admission_.job_crowded = job_crowded;
  listener_.when_readable([this] { accept_all(); });
}

void RankServer::add(const PlannedRank& rank) {
  members_.try_emplace(rank.index, loop_, rank);
  switchboard_.add(rank.index);
}

void RankServer::promote(const control::Promotion& promotion, control::Admitted admission) {
  auto entry = members_.extract(promotion.candidate);
  entry.key() = promotion.index;
  Member& member = members_.insert(std::move(entry)).position->second;
  member.rank.index = promotion.index;
  admission.secret = admission_.secret;
  admission.host = host_;
  admission.neighbourhood = admission_.neighbourhood;
  admission.trace_events = admission_.trace_events;
  admission.application_number = promotion.role.application;
  switchboard_.promote(promotion.candidate, promotion.index, std::move(admission));
  if (!member.client && !member.exited) watch_vanishing(member);
}

void RankServer::forget(std::uint32_t index) {
  const auto entry = members_.extract(index);
  if (entry.mapped().client) clients_.erase(*entry.mapped().client);
  switchboard_.forget(index);
}

void RankServer::accept_all() {
  while (Fd socket{::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)}) {
    ucred peer{};
    socklen_t size = sizeof peer;
    if (::getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 ||
        peer.uid != ::geteuid()) {
      return listener_.when_readable([this] { accept_all(); });  // a stranger gets no second turn
    }
    add_client(peer.pid, std::move(socket));
  }
  if (errno != EAGAIN && errno != ECONNABORTED) fail_with_errno("cannot accept a rank");
  listener_.when_readable([this] { accept_all(); });
}

RankServer::ClientRef RankServer::add_client(pid_t pid, Fd socket) {
  const auto client = clients_.emplace(clients_.end());
  client->pid = pid;
  client->connection.emplace(
      loop_, std::move(socket),
      [this, client](std::span<const std::uint8_t> body) { receive(client, body); },
      [this, client] { drop(client); });
  return client;
}

void RankServer::bind(ClientRef client, Member& member) {
  member.client = client;
  member.joined_by = client->pid;
  client->member = &member;
}

void RankServer::receive(ClientRef client, std::span<const std::uint8_t> body) {
  control::FromRank request;
  try {
    request = control::decode_from_rank(body);
  } catch (const Error&) {
    return drop(client);
  }
  if (client->member) return switchboard_.serve(client->member->rank.index, request);
  if (const auto* first = std::get_if<control::Join>(&request)) return join(client, *first);
  drop(client);
}

void RankServer::drop(ClientRef client) {
  Member* member = client->member;
  clients_.erase(client);
  if (!member) return;
  member->client.reset();
  switchboard_.hang_up(member->rank.index);
  const std::uint32_t index = member->rank.index;
  const bool said_farewell = switchboard_.said_farewell(index);
  if (adopted_.contains(index)) {
    // It is no child of ours, so nothing more will be heard of it.
    if (!said_farewell) send_(control::Vanished{index});
    send_(control::Exited{index, 0, 0});
    adopted_.left(index);
  } else if (!said_farewell) {
    watch_vanishing(*member);
  }
}

void RankServer::end_adopted_ranks(const control::JobEnds& news) {
  if (news.signal == 0 || (ending_ && news.signal != SIGKILL)) return;
  ending_ = news;
  adopted_.set_deadline();
  for (const auto& [index, member] : members_) pass_ending_on(member);
}

void RankServer::pass_ending_on(const Member& member) {
  const std::uint32_t index = member.rank.index;
  if (!ending_ || !member.client || !adopted_.contains(index)) return;
  if (!is_lone_rank_ && ending_->signal != SIGKILL) return tell(index, *ending_);
  const pid_t pid = pid_of(index);
  if (pid > 0 && switchboard_.is_present(index)) ::kill(pid, ending_->signal);
}

void RankServer::watch_vanishing(Member& member) {
  member.vanishing.set(exit_status_patience,
                       [this, &member] { send_(control::Vanished{member.rank.index}); });
}

void RankServer::join(ClientRef client, const control::Join& request) {
  if (const auto refused = refusal(*client, request)) {
    client->connection->send(control::encode(control::ToRank{*refused}));
    return drop(client);
  }
  Member& member = members_.at(request.index);
  bind(client, member);
  admission_.application_number = member.rank.application;
  switchboard_.join(request.index, client->pid, admission_);
  if (!adopted_.contains(request.index)) return;
  adopted_.joined(request.index, client->pid, [this, index = request.index] { exited(index); });
  pass_ending_on(member);
}

std::optional<control::Refused> RankServer::refusal(const Client& client,
                                                    const control::Join& request) const {
  const auto entry = members_.find(request.index);
  if (entry == members_.end()) {
    return {{false, text("rank {} does not belong to this host", request.index)}};
  }
  const Member& member = entry->second;
  // The holder of the number may have finalized, and hung up, and still be running. The kernel
  // gives 0 for a process in a pid namespace that we cannot see.
  const pid_t holder = member.joined_by.value_or(0);
  if (holder > 0 ? holder != client.pid && ::kill(holder, 0) == 0 : member.client.has_value()) {
    return {{true, text("rank {} is already running", request.index)}};
  }
  if (member.joined_by) {
    return {{false, text("rank {} has already run an MPI program, and can run only one; give each "
                         "program an mpiexec of its own",
                         request.index)}};
  }
  if (member.exited) {
    return {{false, text("rank {} has ended; a script must wait for the MPI program that it starts",
                         request.index)}};
  }
  if (request.protocol != protocol_number) {
    return {{false, text("the program's Shoal library has protocol {}, but mpiexec is Shoal {} "
                         "(protocol {})",
                         request.protocol, version(), protocol_number)}};
  }
  return std::nullopt;
}

void RankServer::announce(const control::Neighbourhood& neighbourhood) {
  admission_.neighbourhood = neighbourhood;
  switchboard_.tell_all(neighbourhood);
}

void RankServer::send_step(std::uint32_t index, const control::Step& step,
                           std::vector<Fd> descriptors) {
  connection_of(index).send(control::encode(control::ToRank{step}), std::move(descriptors));
}

void RankServer::arrive(const PlannedRank& rank, pid_t pid, Fd link, control::Arrived arrival) {
  bind(add_client(pid, std::move(link)),
       members_.try_emplace(rank.index, loop_, rank).first->second);
  arrival.host = host_;
  arrival.secret = admission_.secret;
  arrival.daemon_socket = socket_name_;
  arrival.neighbourhood = admission_.neighbourhood;
  arrival.trace_events = admission_.trace_events;
  switchboard_.arrive(rank.index, arrival);
}

void RankServer::depart(std::uint32_t index) {
  exited(index);
  members_.erase(index);
  switchboard_.depart(index);
}

void RankServer::exited(std::uint32_t index) {
  Member& member = members_.at(index);
  if (member.client) (*member.client)->connection->catch_up();
  if (member.client) drop(*member.client);
  member.vanishing.cancel();
  member.exited = true;
}

void RankServer::tell(std::uint32_t index, const control::ToRank& message) {
  connection_of(index).send(control::encode(message));
}

Connection& RankServer::connection_of(std::uint32_t index) {
  return members_.at(index).client.value()->connection.value();
}

}  // namespace shoal::runtime
