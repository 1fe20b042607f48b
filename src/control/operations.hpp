// Operations on a running job: what can be asked for, and the steps that ranks take for them.
// The coordinator runs one at a time; runtime/coordinator/operations/ has the order of the steps.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/error.hpp"
#include "base/ids.hpp"
#include "control/host_map.hpp"
#include "control/ports.hpp"

namespace shoal::control {

// Rises from 1. Every message of an operation carries it, so that a late one can be dropped.
using OperationId = std::uint64_t;

inline constexpr std::size_t notice_bytes_max = 1 << 20;

// A process that has been started for a spawn, a resize or a replacement, or as a standby, is a
// *candidate*. It waits in MPI_Init under a number from here up, until it is given a rank's.
inline constexpr std::uint32_t first_candidate = 1U << 31;
constexpr bool is_candidate(std::uint32_t index) { return index >= first_candidate; }

// One command of a spawn. Its paths are absolute.
struct SpawnedProgram {
  std::vector<std::string> command;
  std::uint32_t ranks = 1;
  std::vector<std::uint32_t> soft = {};   // the numbers of ranks that will do, rising; or none
  std::string working_directory = {};     // empty: the parent's, on hosts that have it
  std::vector<std::string> folders = {};  // where to look for the program first
  std::map<std::string, std::string> environment = {};
  std::string hosts = {};  // as -hosts takes them
  std::string host_file = {};
};

namespace request {

struct Pause {};
struct Resume {};
struct Notify {
  int tag = 0;
  std::string data;
};
struct Move {
  std::vector<std::uint32_t> ranks;
  std::string host;
  bool dry_run = false;
};
struct Checkpoint {
  std::string folder;  // absolute
  bool stop = false;
  bool dry_run = false;
};

struct Spawn {
  std::vector<SpawnedProgram> programs;
  std::string parents_folder = {};
};

// `hosts`, here and below, are as -hosts takes them.
struct Grow {
  std::string hosts;
  bool rebalance = false;
};

struct Drain {
  std::string hosts;
  bool dry_run = false;
};

// To that many ranks; or without the ranks on `hosts`, which are then drained.
struct Resize {
  std::uint32_t ranks = 0;
  std::string hosts = {};
  std::uint32_t timeout_s = 0;  // for the program to take it up; 0: SHOAL_OPERATION_TIMEOUT
  bool adds = false;  // `ranks` more than it has by then, as far as the program takes them
};

struct Replace {
  std::uint32_t rank = 0;
  std::string host = {};                  // empty: a standby's, or else the rank's own
  std::vector<std::string> command = {};  // empty: the rank's own
  std::string folder = {};                // where to look for that program
  std::uint32_t timeout_s = 0;            // as in Resize
};

}  // namespace request

using Request = std::variant<request::Pause, request::Resume, request::Notify, request::Move,
                             request::Checkpoint, request::Spawn, request::Grow, request::Drain,
                             request::Resize, request::Replace>;

// What rank 0 of a program that can be resized says. None is an operation of its own.
namespace resizing {

struct Declare {
  std::uint32_t least = 1;
  std::uint32_t most = 1;
};

// Takes up the resize that is on offer, if it still is. The outcome has the ranks that join, and
// those that leave.
struct Claim {};

struct Done {};

}  // namespace resizing

using ResizeWord = std::variant<resizing::Declare, resizing::Claim, resizing::Done>;

// All that a rank can ask of its coordinator.
using Wish = std::variant<Request, PortRequest, ResizeWord>;

struct Outcome {
  // `arg`, `rank`: a bad request. `unsupported_operation`: something stands in the way, and
  // nothing was stopped. `other`: it failed on the way, and was taken back.
  ErrorClass error = ErrorClass::success;
  std::vector<std::string> causes = {};     // each a line for the user; none on success
  std::uint64_t bytes = 0;                  // of images: sent in a move, stored in a checkpoint
  std::uint64_t stall_us = 0;               // from stopping the ranks until they ran again
  std::uint32_t callbacks = 0;              // the ranks that had one for a notice
  std::vector<std::uint32_t> ranks = {};    // that were moved, or are new; rising
  std::vector<std::uint32_t> leavers = {};  // in a resize
  std::vector<std::uint32_t> counts = {};   // in a spawn: the new ranks of each program
  std::string words = {};                   // the host of a replacement; see also ports.hpp
  std::optional<Meeting> meeting = {};

  bool done() const { return error == ErrorClass::success; }
  // Itself if it is done. Otherwise it throws an Error with the causes.
  Outcome or_throw() &&;
};

// A member's word on when a communicator can take a new plan: from that collective on. In the
// coordinator's decision it is the latest of all members' words.
struct PlanChange {
  std::uint64_t leader = 0;  // with `serial`, names the communicator in the whole job
  std::uint64_t serial = 0;
  std::uint32_t members = 0;
  std::uint64_t collective = 0;
};

struct FileId {
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
};

// A rank takes its steps in order, and answers each with StepDone, except where noted.
namespace step {

struct Pause {};
struct Resume {};
struct Notice {
  int tag = 0;
  std::string data;
};
// Listen for other hosts too.
struct Widen {};
// BEFORE hooks, the check for obstacles, and the offer to whoever takes the image. Two descriptors
// come with it: the image's stream and the tether. Thaw always follows, or else Arrived.
struct Offer {
  bool checkpoint = false;
  bool dry_run = false;
  std::array<FileId, 3> streams{};  // the daemon's for this rank; zeros for /dev/null
  std::uint64_t ticket = 0;         // of this rank's petition for this checkpoint, or 0
};
// Copy memory while the program runs.
struct Copy {};
// Detach, park, and do as the tether says. It is answered only if it fails.
struct Freeze {};
// Go on here: attach, and AFTER hooks. A new process answers as if it had been told this.
struct Thaw {};
// The job's placement has changed. Adopt always follows.
struct Propose {
  HostMap placement;
  bool crowded = false;
};
// Communicators that are not listed keep their plans.
struct Adopt {
  std::vector<PlanChange> changes;
};

// Asks for the rank's companions, so that a move can be planned.
struct Survey {};

// To rank 0 of a program that can be resized: there is a resize to claim.
struct Resize {};

// Wait for the program to hand over, and detach. Thaw follows, or else Released.
struct Handover {};

// The answer has the next piece of what is handed over, or none at its end.
struct Fetch {};

// To a candidate: that piece.
struct Feed {
  std::string piece;
};

// In the order of Step::what.
enum class Kind : std::uint8_t {
  pause,
  resume,
  notice,
  widen,
  offer,
  copy,
  freeze,
  thaw,
  propose,
  adopt,
  survey,
  resize,
  handover,
  fetch,
  feed,
};

}  // namespace step

struct Step {
  OperationId operation = 0;
  std::variant<step::Pause, step::Resume, step::Notice, step::Widen, step::Offer, step::Copy,
               step::Freeze, step::Thaw, step::Propose, step::Adopt, step::Survey, step::Resize,
               step::Handover, step::Fetch, step::Feed>
      what;

  step::Kind kind() const { return static_cast<step::Kind>(what.index()); }
};

struct StepDone {
  OperationId operation = 0;
  step::Kind kind = step::Kind::pause;
  std::vector<std::string> failures = {};  // each completes "rank N ...", as "has a child process"
  bool had_callback = false;               // Notice
  // Offer, Survey and Handover: the others that must stay on one host with this rank.
  std::vector<std::uint32_t> companions = {};
  std::vector<PlanChange> changes = {};  // Propose
  std::string piece = {};                // Fetch
};

// A rank sends what it has traced, and then its Standing.
struct Inquiry {
  static constexpr std::uint64_t only_trace = 0;

  std::uint64_t number = only_trace;
  bool metered = false;  // it is to time its calls and count its messages for a while
};

// Totals over all the time that a process was metered.
struct Readings {
  std::uint64_t metered_ns = 0;
  std::uint64_t in_mpi_ns = 0;
  std::uint64_t sent_messages = 0;
  std::uint64_t sent_bytes = 0;
  std::uint64_t received_messages = 0;
  std::uint64_t received_bytes = 0;
};

// What `shoal status` shows of a rank.
struct Standing {
  std::uint64_t inquiry = 0;
  std::uint32_t channels = 0;  // attached, or not yet closed
  std::uint64_t posted_receives = 0;
  std::uint64_t unmatched_messages = 0;
  std::uint64_t unmatched_bytes = 0;
  std::uint64_t pending_sends = 0;
  std::uint64_t pool_buffers = 0;
  std::uint64_t pool_buffers_free = 0;
  std::optional<Readings> readings = {};  // if the inquiry was metered
};

}  // namespace shoal::control
