// Serves control/rank_messages.hpp to the ranks of one host. It answers lookups of them itself, and
// keeps no answer about any other process, because that may have moved or ended since.
#pragma once

#include <list>
#include <optional>
#include <unordered_map>

#include "control/daemon_messages.hpp"
#include "runtime/directory.hpp"
#include "runtime/host_plan.hpp"
#include "runtime/io/connection.hpp"

namespace shoal::runtime {

class RankServer {
 public:
  using SendReport = std::function<void(control::Report report)>;

  // `admission` holds what is the same for all of the host's ranks.
  RankServer(EventLoop& loop, HostId host, const HostPlan& plan, control::Admitted admission,
             SendReport send);

  const std::string& socket_name() const { return socket_name_; }

  // From the coordinator.
  void learn(const control::Location& location);
  void all_finishing();
  void release(std::uint32_t index);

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
    bool finishing = false;
    bool said_farewell = false;  // Finalize or Abort
    bool exited = false;
    Timer vanishing;
  };

  void accept_all();
  void receive(ClientRef client, std::span<const std::uint8_t> body);
  void drop(ClientRef client);
  void join(ClientRef client, const control::Join& request);
  std::optional<control::Refused> refusal(const Client& client, const control::Join& request) const;
  void serve(Member& member, control::FromRank& request);
  void look_up(Member& asker, ProcessId process);
  void answer_askers(const control::Location& location);
  static void tell(Member& member, const control::ToRank& message);

  EventLoop& loop_;
  HostId host_;
  const HostPlan& plan_;
  control::Admitted admission_;
  SendReport send_;
  std::string socket_name_;
  Descriptor listener_;
  std::list<Client> clients_;
  std::unordered_map<std::uint32_t, Member> members_;
  Directory<std::uint32_t> directory_;
  std::vector<control::Location> losses_;  // for ranks that join after them
};

}  // namespace shoal::runtime
