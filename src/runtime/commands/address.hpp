// Where a coordinator listens for the `shoal` command. Frozen: see docs/shoal.md.
//
// The socket is abstract, so it needs no folder and vanishes with its process. Anyone can bind or
// dial such a name; the random part keeps it free, and each end checks the other's user.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/fd.hpp"

namespace shoal::runtime {

struct JobAddress {
  std::uint64_t token = 0;
  std::uint64_t name_hash = 0;  // so that a job is found by name while mpiexec cannot answer

  bool is_named(std::string_view name) const;
  friend auto operator<=>(const JobAddress&, const JobAddress&) = default;
};

Fd listen_for_commands(std::string_view job_name);

// Those that claim to be this user's.
std::vector<JobAddress> list_job_addresses();

// Never waits, and gives a non-blocking socket, or none.
Fd dial_job(const JobAddress& address);

// The process at the other end, if it is this user's. It is 0 in a pid namespace out of sight.
std::optional<pid_t> own_users_peer(int socket);

}  // namespace shoal::runtime
