// The sockets between a daemon and its ranks, and who may join. Switchboard does the routing.
#pragma once

#include <list>
#include <optional>
#include <unordered_map>

#include "runtime/daemon/switchboard.hpp"
#include "runtime/host_plan.hpp"
#include "runtime/io/connection.hpp"

namespace shoal::runtime {

class RankServer final : Switchboard::Effects {
 public:
  using SendReport = std::function<void(control::Report report)>;

  // `admission` holds what is the same for all of the host's ranks.
  RankServer(EventLoop& loop, HostId host, const HostPlan& plan, control::Admitted admission,
             SendReport send);

  const std::string& socket_name() const { return socket_name_; }
  Switchboard& switchboard() { return switchboard_; }

  // The process that the daemon started has exited. Passes on what it said last.
  void exited(std::uint32_t index);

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
  void receive(ClientRef client, std::span<const std::uint8_t> body);
  void drop(ClientRef client);
  void join(ClientRef client, const control::Join& request);
  std::optional<control::Refused> refusal(const Client& client, const control::Join& request) const;
  void tell(std::uint32_t index, const control::ToRank& message) override;
  void report(control::Report report) override { send_(std::move(report)); }

  EventLoop& loop_;
  control::Admitted admission_;
  SendReport send_;
  std::string socket_name_;
  Descriptor listener_;
  std::list<Client> clients_;
  std::unordered_map<std::uint32_t, Member> members_;
  Switchboard switchboard_;
};

}  // namespace shoal::runtime
