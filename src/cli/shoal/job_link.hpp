// The command's end of a connection to one of this user's coordinators.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/clock.hpp"
#include "runtime/commands/address.hpp"

namespace shoal::cli {

class JobLink {
 public:
  // One to each job, by rising pid. It waits for none of them.
  static std::vector<JobLink> to_all_jobs();

  // mpiexec's pid, or the address's token if that is out of sight.
  std::string id() const;
  pid_t pid() const { return pid_; }
  bool is_named(std::string_view name) const { return address_.is_named(name); }

  // A loss shows when reading.
  void send(std::string_view line);
  // None if the connection is closed, the deadline passes, or `interruption` becomes readable.
  std::optional<std::string> read_line(Instant deadline = Instant::max(), int interruption = -1);
  bool closed() const { return closed_; }

 private:
  JobLink(const runtime::JobAddress& address, Fd socket, pid_t pid)
      : address_(address), socket_(std::move(socket)), pid_(pid) {}

  runtime::JobAddress address_;
  Fd socket_;
  pid_t pid_;
  std::string incoming_;
  bool closed_ = false;
};

}  // namespace shoal::cli
