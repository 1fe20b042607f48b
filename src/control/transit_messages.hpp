// What the coordinator and a daemon say about one rank's image on its way out of a process or into
// a new one. "-> X" is the report that answers an order; Failed may come in its place, or unasked.
//
//   move        target: Expect -> Expecting
//               source: Depart -> the rank's StepDone for Offer
//                       step Copy -> StepDone;  step Freeze -> Parked
//               target: -> Ready                                  the coordinator decides here
//               source: Leave -> Departed
//               target: Go -> Settled, and the rank's StepDone for Thaw
//   checkpoint  Save -> StepDone for Offer;  step Freeze -> Parked
//               when all are parked: Write -> Saved;  then Release -> StepDone for Thaw, or Leave
//   restart     Restore -> Ready;  when all are ready: Rewind -> Rewound;  then Go as above
//
// Release ends a transit at any point before Leave or Go, and leaves the rank where it was.
#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "control/operations.hpp"

namespace shoal::control {

class Archive;

// Where a target waits for one image. The caller must prove that it holds the job's secret.
struct Doorway {
  std::vector<std::uint32_t> addresses;
  std::uint16_t port = 0;
};

// Standard input that a daemon had taken for a rank, and that the rank had not read.
struct UnreadInput {
  std::string bytes;
  bool ended = false;
};

// A rank's image in a checkpoint.
struct ImageRecord {
  std::string file;  // within the checkpoint's folder
  std::uint64_t bytes = 0;
  std::string checksum;
};

// What a host must know of a rank that comes to it.
struct Newcomer {
  std::uint32_t application = 0;
  bool reads_input = false;
};

namespace transit {

// Orders.

struct Expect {
  Newcomer newcomer;
  bool dry_run = false;  // answer the offer, and start no process
};
// The daemon lets the parked process copy at once.
struct Depart {
  Doorway doorway;
  bool dry_run = false;
};
struct Save {
  std::string folder;  // the one that the coordinator has made for this checkpoint
  bool dry_run = false;
  std::uint64_t ticket = 0;  // for step::Offer
};
struct Restore {
  Newcomer newcomer;
  std::string folder;
  ImageRecord image;
};
struct Write {};
struct Rewind {};
// The old process ends, and its exit is not reported.
struct Leave {};
struct Go {
  UnreadInput input;
  bool several_hosts = false;
};
// On the source, the process goes on and gets step::Thaw, whether or not it has had the offer; the
// answer is its StepDone. On the target, the new process ends; the answer is Released. A daemon
// that knows nothing of the transit takes `source` at its word, and answers all the same.
struct Release {
  bool source = false;
};

// Reports.

struct Expecting {
  Doorway doorway;
};
// Work goes on. `bytes` counts the image so far. It comes a few times a second at most, and never
// while nothing advances.
struct Progress {
  std::uint64_t bytes = 0;
};
struct Parked {};
// The image is whole and synced.
struct Saved {
  ImageRecord image;
  UnreadInput input;  // a copy; the rank still gets it
};
// The new process is whole, and waits.
struct Ready {};
struct Rewound {};
// The old process will never run again, its locks are free, and all of its output has been sent.
struct Departed {
  UnreadInput input;
  std::uint64_t bytes = 0;  // of its image
  bool crowded = false;     // the host, as it now is
};
struct Settled {
  std::uint32_t pid = 0;
  bool crowded = false;
};
struct Released {};
struct Failed {
  std::string cause;
};

}  // namespace transit

struct TransitOrder {
  OperationId operation = 0;
  std::uint32_t index = 0;
  std::variant<transit::Expect, transit::Depart, transit::Save, transit::Restore, transit::Write,
               transit::Rewind, transit::Leave, transit::Go, transit::Release>
      what;
};

struct TransitReport {
  OperationId operation = 0;
  std::uint32_t index = 0;
  std::variant<transit::Expecting, transit::Progress, transit::Parked, transit::Saved,
               transit::Ready, transit::Rewound, transit::Departed, transit::Settled,
               transit::Released, transit::Failed>
      what;
};

void fields(Archive& archive, UnreadInput& input);
void fields(Archive& archive, Newcomer& newcomer);
void fields(Archive& archive, TransitOrder& order);
void fields(Archive& archive, TransitReport& report);

}  // namespace shoal::control
