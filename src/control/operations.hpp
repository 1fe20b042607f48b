// Operations on a running job: what can be asked for, and the steps that ranks take for them.
// The coordinator runs one at a time; runtime/coordinator/operations/ has the order of the steps.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "base/error.hpp"
#include "base/ids.hpp"

namespace shoal::control {

// Rises from 1. Every message of an operation carries it, so that a late one can be dropped.
using OperationId = std::uint64_t;

inline constexpr std::size_t notice_bytes_max = 1 << 20;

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

}  // namespace request

using Request = std::variant<request::Pause, request::Resume, request::Notify, request::Move,
                             request::Checkpoint>;

struct Outcome {
  // `arg`, `rank`: a bad request. `unsupported_operation`: something stands in the way, and
  // nothing was stopped. `other`: it failed on the way, and was taken back.
  ErrorClass error = ErrorClass::success;
  std::vector<std::string> causes = {};  // each a line for the user; none on success
  std::uint64_t bytes = 0;               // of images: sent in a move, stored in a checkpoint
  std::uint64_t stall_us = 0;            // from stopping the ranks until they ran again
  std::uint32_t callbacks = 0;           // the ranks that had one for a notice

  bool done() const { return error == ErrorClass::success; }
};

// `ranks` consecutive ranks on one host.
struct HostRun {
  HostId host{};
  std::uint32_t ranks = 0;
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
  std::vector<HostRun> placement;
  bool crowded = false;
};
// Communicators that are not listed keep their plans.
struct Adopt {
  std::vector<PlanChange> changes;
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
};

}  // namespace step

struct Step {
  OperationId operation = 0;
  std::variant<step::Pause, step::Resume, step::Notice, step::Widen, step::Offer, step::Copy,
               step::Freeze, step::Thaw, step::Propose, step::Adopt>
      what;

  step::Kind kind() const { return static_cast<step::Kind>(what.index()); }
};

struct StepDone {
  OperationId operation = 0;
  step::Kind kind = step::Kind::pause;
  std::vector<std::string> failures = {};  // each completes "rank N ...", as "has a child process"
  bool had_callback = false;               // Notice
  // Offer: the others that must stay on one host with this rank.
  std::vector<std::uint32_t> companions = {};
  std::vector<PlanChange> changes = {};  // Propose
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
};

}  // namespace shoal::control
