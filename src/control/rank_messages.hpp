// What a rank and its daemon say to each other.
//
// The daemon listens on an abstract Unix stream socket and names it, and the rank's job-wide
// number, in the rank's environment. Each side checks that the other runs as the same user.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "base/ids.hpp"
#include "base/secret.hpp"

namespace shoal::control {

inline constexpr const char* daemon_socket_variable = "SHOAL_DAEMON";  // without the leading NUL
inline constexpr const char* process_index_variable = "SHOAL_PROCESS";

// How to reach a process. Only the transport layer reads it.
using Address = std::vector<std::uint8_t>;

// From a rank.

// The first message, sent by MPI_Init. The answer is Admitted or Refused.
struct Join {
  std::uint32_t protocol = 0;
  std::uint32_t index = 0;
};
// The rank listens. Lookups of it wait for this.
struct Publish {
  Address address;
};
// The answer is a Location, as soon as the process has published or ended.
struct Lookup {
  ProcessId process;
};
// The rank has entered MPI_Finalize, and still serves its peers. The answer is AllFinishing, once
// every rank of the job has done so or has ended.
struct Finishing {};
// The rank has detached from all its peers. The answer is Released, once that is on record.
struct Finalize {};
// Ends the job with this exit status. `reason` is shown once, by mpiexec.
struct Abort {
  int status = 1;
  std::string reason;
};

using FromRank = std::variant<Join, Publish, Lookup, Finalize, Abort, Finishing>;

// To a rank.

// `ranks` consecutive ranks on one host.
struct HostRun {
  HostId host{};
  std::uint32_t ranks = 0;
};
struct Admitted {
  ProcessId self;
  Secret secret{};
  std::vector<HostRun> placement;  // of MPI_COMM_WORLD, in rank order
  std::uint32_t application_number = 0;
  std::uint32_t universe_size = 1;
  std::uint32_t local_ranks = 1;
  std::uint32_t local_cores = 1;  // those that the host's ranks may run on, together
  bool throttled = false;         // a CPU quota gives the host's ranks less than a core each
  bool job_crowded = false;       // some host has more ranks than cores; the same for all ranks
};
struct Refused {
  // The rank's number belongs to a live process, so the caller is a program that it started. That
  // is a job of its own. Any other refusal is fatal.
  bool nested = false;
  std::string reason;
};
enum class Fate : std::uint8_t { running, finalized, lost };
// Also sent unasked to every rank when a process is lost and the job goes on.
struct Location {
  ProcessId process;
  Fate fate = Fate::running;
  std::uint32_t epoch = 0;  // 0 at first; rises whenever the process gets a new address
  HostId host{};
  Address address;
};
struct Released {};
struct AllFinishing {};

using ToRank = std::variant<Admitted, Refused, Location, Released, AllFinishing>;

// On the socket each message is a 32-bit little-endian length and that many bytes: see archive.hpp.
inline constexpr std::size_t message_bytes_max = 64 << 20;

// The length and the body.
std::vector<std::uint8_t> encode(const FromRank& message);
std::vector<std::uint8_t> encode(const ToRank& message);
// From the body alone. They throw an Error if it is malformed.
FromRank decode_from_rank(std::span<const std::uint8_t> body);
ToRank decode_to_rank(std::span<const std::uint8_t> body);

}  // namespace shoal::control
