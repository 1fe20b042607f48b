// What the coordinator and the daemons say to each other, framed as in rank_messages.hpp.
//
// Each message names the host that it is for or from, and no message depends on the connection
// that carried it.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "control/rank_messages.hpp"
#include "control/transit_messages.hpp"

namespace shoal::control {

// Names one launch of a daemon or a deputy, so that a call from an earlier try is not taken for it.
using Ticket = std::uint32_t;

// What a daemon reads from its standard input, after a Greeting.
struct Summons {
  HostId host{};
  Secret secret{};
  std::vector<std::uint32_t> addresses;  // of its parent; none if standard input leads there
  std::uint16_t port = 0;
  Ticket ticket = 0;
  Ticket deputy_ticket = 0;          // unless 0, the host is to start others too
  std::uint32_t beat_period_ms = 0;  // unless 0; see runtime/silence.hpp
};

enum class Stream : std::uint8_t { output, error };

// Of one rank's stream, at most the plan's window is on its way. Each message counts for this much
// more than its bytes, which bounds the memory that very short ones take.
inline constexpr std::uint32_t output_overhead_bytes = 64;

// To a daemon. Location also answers a Lookup, and tells every daemon of a lost process.
// JobLost goes to every daemon.

// The answer is Prepared or Trouble. No rank starts until every host is prepared.
struct Prepare {
  std::vector<std::uint8_t> plan;  // see runtime/host_plan.hpp
};
struct Start {
  bool job_crowded = false;
};
// These ranks get AllFinishing.
struct LetFinish {
  std::vector<std::uint32_t> indices;
};

// The answer to Finalized.
struct Release {
  std::uint32_t index = 0;
};
// For the ranks that read standard input. Each is answered by InputTaken, when they have all that
// they were given; only then come more bytes. One with no bytes asks after a rank that has arrived.
struct Input {
  std::string bytes;
  bool ended = false;
};
struct OutputTaken {
  std::uint32_t index = 0;
  Stream stream = Stream::output;
  std::uint32_t window_bytes = 0;
};
struct Signal {
  int number = 0;
};
// End all processes, beginning with this signal, and answer Done. 0: the ranks ended by themselves.
struct End {
  int signal = 0;
  int status = 1;  // the job's, for ranks that another launcher started
};

// Passed on to one rank, or to all that live on the host. For a rank that has not joined or has
// ended, the daemon answers with an empty StepDone; it remembers Pause, Resume and Widen for those
// that join later.
struct StepFor {
  static constexpr std::uint32_t all = UINT32_MAX;
  std::uint32_t index = all;
  Step step;
};
struct VerdictFor {
  std::uint32_t index = 0;
  Verdict verdict;
};

// Start candidates. Each is answered by Launched.
struct Launch {
  std::vector<std::uint8_t> cohort;  // see runtime/host_plan.hpp
};

struct Promotion {
  std::uint32_t candidate = 0;
  std::uint32_t index = 0;
  Newcomer role;
  UnreadInput input = {};
};

// Candidates that have joined become ranks. One that has exited is reported again, as that rank.
struct Install {
  std::vector<Promotion> promotions;
  Admitted admission;  // the daemon fills in what it knows best
};

// A rank that has handed over gets Released, or `by_force` SIGKILL. Its exit is reported as
// Relieved.
struct Relieve {
  std::uint32_t index = 0;
  bool by_force = false;
};

// The job has no more use for a candidate, or for a rank that has exited. Nothing more is heard of
// it.
struct Dismiss {
  std::uint32_t index = 0;
};

using Order = std::variant<Prepare, Start, Location, Release, Input, OutputTaken, Signal, End,
                           LetFinish, StepFor, VerdictFor, Inquiry, TransitOrder, Launch, Install,
                           Relieve, Dismiss, JobLost, Question>;

// From a daemon. It also passes on Lookup and Watch, and Publish as a Location.

struct Prepared {
  bool crowded = false;
  std::string own_name = {};  // as MPI_Get_processor_name gives it there
  std::string socket = {};    // for a rank that no daemon starts
};

// A rank has come or gone for good.
struct Reseated {
  bool crowded = false;
};

struct Launched {
  std::uint32_t index = 0;
  std::string failure = {};  // or empty
  bool crowded = false;      // as the host would be with the whole cohort
};

struct Relieved {
  std::uint32_t index = 0;
  UnreadInput input = {};
};
struct Joined {
  std::uint32_t index = 0;
  std::uint32_t pid = 0;
};
struct Withdrawn {
  std::uint32_t index = 0;
};
struct Petitioned {
  std::uint32_t index = 0;
  Petition petition;
};
struct StepDoneBy {
  std::uint32_t index = 0;
  StepDone done;
};
struct StandingOf {
  std::uint32_t index = 0;
  Standing standing;
};
struct BeganFinishing {
  std::uint32_t index = 0;
};
struct Finalized {
  std::uint32_t index = 0;
};
struct Aborted {
  std::uint32_t index = 0;
  Abort abort;
};
// The MPI program is gone without finalizing, but the script around it still runs.
struct Vanished {
  std::uint32_t index = 0;
};
struct Exited {
  std::uint32_t index = 0;
  int status = 0;
  int signal = 0;  // that killed it, or 0
};
struct Output {
  std::uint32_t index = 0;
  Stream stream = Stream::output;
  std::string bytes;  // empty: no more is expected, so an unfinished line need not wait
};
struct InputTaken {
  bool wanted = true;  // some rank of the host still has its standard input open
};
// For the user.
struct Remark {
  std::string words;
};
// The job cannot run.
struct Trouble {
  int status = 1;
  std::string reason;
};
// The daemon was asked from outside to give the host back.
struct Evicted {};

// The daemon was told from outside to stop, and is ending its ranks.
struct Leaving {};
// Nothing of the job is left on the host. The daemon exits when its parent hangs up.
struct Done {};

using Report = std::variant<Prepared, Joined, Location, Lookup, BeganFinishing, Finalized, Aborted,
                            Vanished, Exited, Output, InputTaken, Remark, Trouble, Leaving, Done,
                            Withdrawn, Petitioned, StepDoneBy, StandingOf, TransitReport, Reseated,
                            Launched, Relieved, Evicted, Watch, StatementOf, CrashOf, TraceOf>;

struct ToDaemon {
  HostId host{};
  Order order;
};
struct FromDaemon {
  HostId host{};
  Report report;
};

void fields(Archive& archive, Summons& message);
void fields(Archive& archive, VerdictFor& message);

std::vector<std::uint8_t> encode(const Summons& message);
std::vector<std::uint8_t> encode(const ToDaemon& message);
std::vector<std::uint8_t> encode(const FromDaemon& message);
Summons decode_summons(std::span<const std::uint8_t> body);
ToDaemon decode_to_daemon(std::span<const std::uint8_t> body);
FromDaemon decode_from_daemon(std::span<const std::uint8_t> body);

}  // namespace shoal::control
