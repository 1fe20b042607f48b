// What a rank and its daemon say to each other.
//
// The daemon listens on an abstract Unix stream socket and names it, and the rank's job-wide
// number, in the rank's environment. Each side checks that the other runs as the same user.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "base/ids.hpp"
#include "base/netmask.hpp"
#include "base/secret.hpp"
#include "control/abort.hpp"
#include "control/explanations.hpp"
#include "control/operations.hpp"
#include "control/trace.hpp"

namespace shoal::control {

inline constexpr const char* daemon_socket_variable = "SHOAL_DAEMON";  // without the leading NUL
inline constexpr const char* process_index_variable = "SHOAL_PROCESS";

// How to reach a process. Only the transport layer reads it.
using Address = std::vector<std::uint8_t>;

// From a rank.

// The first message, sent by MPI_Init. The answer is Admitted or Refused. A candidate
// may get step::Feed before it.
struct Join {
  std::uint32_t protocol = 0;
  std::uint32_t index = 0;
};
// The rank listens. Lookups of it wait for this.
struct Publish {
  Address address;
  std::uint32_t epoch = 0;  // higher each time
};
// The rank has stopped listening. Lookups of it wait for its next Publish.
struct Withdraw {};
// The answer is a Location, as soon as the process has published or ended.
struct Lookup {
  ProcessId process;
};
// The rank has entered MPI_Finalize, and still serves its peers. The answer is AllFinishing, once
// every rank of its MPI_COMM_WORLD has done so, has ended, or is resized away.
struct Finishing {};
// The rank has detached from all its peers. The answer is Released, once that is on record.
struct Finalize {};

// The program asks for something. The answer is a Verdict, wherever the rank is by then.
struct Petition {
  std::uint64_t ticket = 0;  // rises from 1
  Wish wish;
};

// The rank has dealings with another job, whose processes it may now look up. JobLost follows when
// that job ends.
struct Watch {
  JobCard card;
};

using FromRank = std::variant<Join, Publish, Lookup, Finalize, Abort, Finishing, Withdraw, Petition,
                              StepDone, Standing, Watch, Statement, Crash, Trace>;

// To a rank.

// How a host's ranks stand to its cores. It is sent again when ranks come or go.
struct Neighbourhood {
  std::uint32_t ranks = 1;
  std::uint32_t cores = 1;  // those that the ranks may run on, together
  bool throttled = false;   // a CPU quota gives them less than a core each
};
// How a process came to be a rank.
enum class Origin : std::uint8_t { launch, spawn, resize, replacement };

struct Admitted {
  ProcessId self;
  Secret secret{};
  HostId host{};
  Origin origin = Origin::launch;
  std::uint32_t parent = 0;  // the root of the spawn or the resize
  std::uint32_t first = 0;   // the job-wide number of MPI_COMM_WORLD's rank 0
  HostMap placement;         // of MPI_COMM_WORLD
  std::uint32_t application_number = 0;
  std::uint32_t universe_size = 1;
  Neighbourhood neighbourhood;
  bool job_crowded = false;  // some host has more ranks than cores; the same for all ranks
  // The job is so, and the rank has missed the step. Widened: it has ranks on other hosts.
  bool paused = false;
  bool widened = false;
  std::uint64_t trace_events = 0;  // the most that it may record; 0 if the job is not traced
};
// The first message to a process that was rebuilt from an image. Its tether is now its link.
struct Arrived {
  OperationId operation = 0;
  bool restarted = false;
  bool several_hosts = false;  // it must listen for other hosts
  HostId host{};
  Secret secret{};
  std::string daemon_socket;  // for `daemon_socket_variable`; these names all have one length
  Neighbourhood neighbourhood;
  std::optional<Ipv4Network> netmask = {};  // a restart may be on another network
  std::string transports = {};              // and with another SHOAL_TRANSPORTS
  std::uint64_t trace_events = 0;           // as in Admitted
};
struct Verdict {
  std::uint64_t ticket = 0;
  Outcome outcome;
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
// Another job has ended, or can no longer be reached.
struct JobLost {
  JobCard card;
};

// The process is no longer a rank.
struct Released {};
struct AllFinishing {};

// The job ends, and this rank is a task of another launcher. That would report a death by `signal`
// in place of the job's status, so a rank that does not handle the signal exits with `status`.
struct JobEnds {
  int signal = 0;
  int status = 1;
};

using ToRank = std::variant<Admitted, Refused, Location, Released, AllFinishing, Arrived,
                            Neighbourhood, Step, Verdict, Inquiry, JobLost, JobEnds, Question>;

// On the socket each message is a 32-bit little-endian length and that many bytes: see archive.hpp.
inline constexpr std::size_t message_bytes_max = 64 << 20;

// The length and the body.
std::vector<std::uint8_t> encode(const FromRank& message);
std::vector<std::uint8_t> encode(const ToRank& message);
// From the body alone. They throw an Error if it is malformed.
FromRank decode_from_rank(std::span<const std::uint8_t> body);
ToRank decode_to_rank(std::span<const std::uint8_t> body);

}  // namespace shoal::control
