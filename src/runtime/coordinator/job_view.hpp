// A job as the `shoal` command may see it and act on it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "control/operations.hpp"

namespace shoal::runtime {

// The resource manager's job that a host belongs to.
struct Tenure {
  std::string manager;
  std::string id;
  bool lent = false;
};

struct HostStatus {
  std::string name;
  std::uint32_t slots = 0;
  const char* state = "";  // unused, starting, up, gone or drained; null if it was withdrawn
  std::optional<Tenure> tenure = {};
};

struct RankStatus {
  HostId host{};
  std::uint32_t pid = 0;  // 0 until MPI_Init
  const char* state =
      "";  // starting, running, moving, finishing, finalized, exited or lost; null once it has left
  std::uint32_t moves = 0;
};

struct JobStatus {
  const char* state = "";  // starting, running, paused or ending
  std::string operation;   // the one under way, such as "move"; or empty
  std::size_t queued_operations = 0;
  std::vector<HostStatus> hosts;
  std::vector<RankStatus> ranks;
  std::vector<RankStatus> standbys = {};  // starting or waiting
  // For `shoal top`.
  std::string step = {};  // of the operation
  std::uint64_t step_bytes = 0;
  std::string last_event = {};
};

// Something that happened to the job.
struct Event {
  // started, paused, resumed, notified, moved, checkpointed, restarted, spawned, grown, drained,
  // resized, replaced, lent, recalled, released, refused, failed, rank-lost, host-lost,
  // recovering, deadlocked or ending
  const char* kind = "";
  std::string words;
  std::vector<std::uint32_t> ranks = {};
  std::string host = {};
};

class JobView {
 public:
  // These are called from the event loop, never from within a call to the view.
  class Listener {
   public:
    // A step is about to be taken, or has advanced. docs/operations.md lists the steps.
    virtual void operation_advanced(control::OperationId operation, const char* step,
                                    std::uint64_t bytes) = 0;
    // Once for each submit(), also when the job ends first.
    virtual void operation_ended(control::OperationId operation,
                                 const control::Outcome& outcome) = 0;
    virtual void happened(const Event& event) = 0;
    // For inquire(). A rank that is parked or has not joined does not answer.
    virtual void rank_answered(std::uint32_t index, const control::Standing& standing) = 0;

   protected:
    ~Listener() = default;
  };

  virtual control::OperationId submit(control::Request request) = 0;
  virtual JobStatus status() const = 0;
  virtual void inquire(const control::Inquiry& inquiry) = 0;

 protected:
  ~JobView() = default;
};

}  // namespace shoal::runtime
