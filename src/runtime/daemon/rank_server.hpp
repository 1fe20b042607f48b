// The sockets between a daemon and its ranks, and who may join. Switchboard does the routing.
#pragma once

#include <list>
#include <optional>
#include <unordered_map>

#include "runtime/daemon/adopted_ranks.hpp"
#include "runtime/daemon/switchboard.hpp"
#include "runtime/host_plan.hpp"
#include "runtime/io/connection.hpp"

namespace shoal::runtime {

class RankServer final : Switchboard::Effects {
 public:
  using SendReport = std::function<void(control::Report report)>;

  RankServer(EventLoop& loop, const control::Summons& summons, const HostPlan& plan,
             SendReport send);

  const std::string& socket_name() const { return socket_name_; }
  Switchboard& switchboard() { return switchboard_; }
  AdoptedRanks& adopted_ranks() { return adopted_; }

  // The process that speaks for the rank; 0 if it is in a pid namespace that we cannot see.
  pid_t pid_of(std::uint32_t index) const { return members_.at(index).joined_by.value_or(0); }
  // Ranks that call earlier wait for this.
  void open(bool job_crowded);
  // For ranks that are present, and for those that join later.
  void announce(const control::Neighbourhood& neighbourhood);
  // To a rank that is present.
  void send_step(std::uint32_t index, const control::Step& step, std::vector<Fd> descriptors);

  // It fills in the arrival's host, secret, socket and neighbourhood.
  void arrive(const PlannedRank& rank, pid_t pid, Fd link, control::Arrived arrival);
  // The rank's process is parked for good. Passes on what it said last, and forgets it.
  void depart(std::uint32_t index);
  void add(const PlannedRank& rank);
  // Admits it as a rank. Of `admission`, it fills in what depends on the host.
  void promote(const control::Promotion& promotion, control::Admitted admission);
  // For one that has exited, or is being killed. Nothing more is heard of it.
  void forget(std::uint32_t index);
  // The process that the daemon started has exited. Passes on what it said last.
  void exited(std::uint32_t index);
  // Also those that are still to join.
  void end_adopted_ranks(const control::JobEnds& news);

 private:
  struct Member;
  struct Client {
    pid_t pid = 0;
    std::optional<Connection> connection;
    Member* member = nullptr;
  };
  using ClientRef = std::list<Client>::iterator;
  struct Member {
    Member(EventLoop& loop, const PlannedRank& planned) : rank(planned), vanishing(loop) {}
    PlannedRank rank;
    std::optional<ClientRef> client;
    std::optional<pid_t> joined_by;
    bool exited = false;
    Timer vanishing;
  };

  void accept_all();
  ClientRef add_client(pid_t pid, Fd socket);
  static void bind(ClientRef client, Member& member);
  void receive(ClientRef client, std::span<const std::uint8_t> body);
  void drop(ClientRef client);
  void pass_ending_on(const Member& member);
  void watch_vanishing(Member& member);
  void join(ClientRef client, const control::Join& request);
  std::optional<control::Refused> refusal(const Client& client, const control::Join& request) const;
  void tell(std::uint32_t index, const control::ToRank& message) override;
  void report(control::Report report) override { send_(std::move(report)); }
  Connection& connection_of(std::uint32_t index);

  EventLoop& loop_;
  HostId host_;
  const bool is_lone_rank_;  // the job began with one
  AdoptedRanks adopted_;
  std::optional<control::JobEnds> ending_;
  control::Admitted admission_;  // what is the same for all of the host's ranks
  SendReport send_;
  std::string socket_name_;
  Descriptor listener_;
  std::list<Client> clients_;
  std::unordered_map<std::uint32_t, Member> members_;
  Switchboard switchboard_;
};

}  // namespace shoal::runtime
