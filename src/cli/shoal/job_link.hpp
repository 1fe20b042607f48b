// The command's end of a connection to one of this user's coordinators.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/clock.hpp"
#include "runtime/commands/address.hpp"
#include "runtime/commands/card.hpp"

namespace shoal::cli {

// Where this environment has jobs leave their cards.
std::optional<std::filesystem::path> own_card_folder();

class JobLink {
 public:
  // One to each job, by rising pid. It waits for none of them.
  static std::vector<JobLink> to_all_jobs();
  // One to each job that has left a card, is `wanted`, and answers within two seconds.
  static std::vector<JobLink> to_carded_jobs(
      const std::function<bool(const runtime::Card&)>& wanted);
  static std::string id_of(const runtime::Card& card);

  // mpiexec's pid, or the address's token if that is out of sight. By a card, it is HOST:PID.
  std::string id() const;
  // 0 if it is not known on this host.
  pid_t pid() const { return pid_; }
  // Where mpiexec runs.
  std::string host() const;
  bool is_named(std::string_view name) const {
    return card_ ? card_->name == name : address_.is_named(name);
  }
  const std::optional<runtime::Card>& card() const { return card_; }
  int descriptor() const { return socket_.get(); }

  // A loss shows when reading.
  void send(std::string_view line);
  // None if the connection is closed, the deadline passes, or `interruption` becomes readable.
  std::optional<std::string> read_line(Instant deadline = Instant::max(), int interruption = -1);
  bool closed() const { return closed_; }

 private:
  JobLink(const runtime::JobAddress& address, Fd socket, pid_t pid)
      : address_(address), socket_(std::move(socket)), pid_(pid) {}
  JobLink(const runtime::Card& card, Fd socket) : card_(card), socket_(std::move(socket)) {}

  runtime::JobAddress address_;
  std::optional<runtime::Card> card_;
  Fd socket_;
  pid_t pid_ = 0;
  std::string incoming_;
  bool closed_ = false;
};

}  // namespace shoal::cli
