// How the coordinator learns what ranks wait for, and where one crashed. See docs/hangs.md.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/ids.hpp"

namespace shoal::control {

// A line for each frame, from the innermost: "ADDRESS BUILD_ID PATH". The first two are in
// hexadecimal, or the second is "-". The address is the file's own, so it holds on any host.
using Stack = std::string;

// The answer is a Statement.
struct Question {
  enum class Depth : std::uint8_t {
    pulse,
    open,     // also, each thread that waits or polls from now on gives a Testimony
    collect,  // also those so far, and the Attendance; any lesser question ends the hearing
  };
  static constexpr std::uint32_t all = UINT32_MAX;

  std::uint32_t index = all;
  std::uint64_t number = 0;
  Depth depth = Depth::pulse;
};

// What may end a rank's sleep, other than a frame from a rank of its job.
enum class Hope : std::uint8_t { none, transfer, coordinator, other_job, threads };

// A rank that gives the same one twice, asleep, has done nothing in between.
struct Pulse {
  bool asleep = false;  // a thread of the program is, in an MPI call
  std::uint32_t wakings = 0;
  std::uint64_t thread_switches = 0;  // under MPI_THREAD_MULTIPLE
  Hope hope = Hope::none;
  bool pool_full = false;  // a sender waits because of SHOAL_RECV_POOL_MAX
  // On the channels that are open.
  std::uint64_t frames_written = 0;
  std::uint64_t frames_read = 0;

  friend bool operator==(const Pulse&, const Pulse&) = default;
};

// The same in all members of a communicator's group.
struct CommunicatorId {
  ProcessId first;
  std::uint64_t serial = 0;
  std::uint32_t size = 0;

  friend auto operator<=>(const CommunicatorId&, const CommunicatorId&) = default;
};

inline constexpr std::int32_t wildcard = -1;
// Collectives are counted modulo this.
inline constexpr std::uint32_t collective_numbers = 1 << 28;

// An unmatched message that differs from what a receive wants in just one respect.
struct NearMiss {
  enum class Difference : std::uint8_t { tag, communicator, source };

  Difference difference = Difference::tag;
  std::uint32_t sender = 0;  // its job-wide number
  std::int32_t tag = 0;
  std::string communicator;
};

struct Wait {
  // `internal` is Shoal's own traffic, such as a window's.
  enum class Kind : std::uint8_t { receive, send, collective, nonblocking_collective, internal };

  Kind kind = Kind::receive;
  std::string communicator;  // its name, if it has one
  CommunicatorId id;
  // Ranks in the communicator.
  std::int32_t own_rank = 0;
  std::int32_t peer = wildcard;
  ProcessId process;            // the peer
  std::int32_t tag = wildcard;  // or a collective's number
  std::optional<NearMiss> near_miss;
};

struct Testimony {
  std::string call;
  bool polls = false;
  Stack stack;  // from the call's caller on
  std::vector<Wait> waits;
  std::uint64_t waits_left_out = 0;
};

// How many collectives a rank has started on a communicator.
struct Attendance {
  CommunicatorId id;
  std::uint32_t blocking = 0;
  std::uint32_t nonblocking = 0;
};

struct Statement {
  std::uint64_t number = 0;
  Pulse pulse;
  bool awaits_testimony = false;  // of a thread that sleeps
  std::vector<Testimony> testimonies;
  std::vector<Attendance> attendance;
};

// A signal handler sends this, and cannot allocate. So it fills in a message that was encoded
// before, whose last bytes are `record`: the line "SIGNAL CODE ADDRESS" in hexadecimal, from the
// siginfo_t, then a Stack, and then NULs. A later one replaces it.
struct Crash {
  static constexpr std::size_t record_bytes = 8 << 10;
  std::string record;
};

// As a daemon passes them on.
struct StatementOf {
  std::uint32_t index = 0;
  Statement statement;
};
struct CrashOf {
  std::uint32_t index = 0;
  Crash crash;
};

class Archive;
void fields(Archive& archive, Question& message);
void fields(Archive& archive, Statement& message);
void fields(Archive& archive, Crash& message);
void fields(Archive& archive, StatementOf& message);
void fields(Archive& archive, CrashOf& message);

}  // namespace shoal::control
