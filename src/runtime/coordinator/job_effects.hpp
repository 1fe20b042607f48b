// All that a Job does to the world. These may read the job and submit requests, but no more.
#pragma once

#include "base/clock.hpp"
#include "control/daemon_messages.hpp"
#include "runtime/checkpoint/saved_job.hpp"
#include "runtime/coordinator/job_view.hpp"

namespace shoal::runtime {

// As a host to send to: the other jobs, which hear where ranks are, and of every loss.
inline constexpr HostId abroad{UINT32_MAX};

class JobEffects : public JobView::Listener {
 public:
  virtual Instant now() const = 0;
  // Asks for Job::on_timer(). It replaces the earlier request.
  virtual void set_timer(Instant when) = 0;

  virtual void start_daemon(HostId host) = 0;
  // Nothing more is heard of it, and it ends when it notices.
  virtual void cancel_daemon(HostId host) = 0;
  // Whether what started a daemon that is gone still runs. Job::on_timer() follows its end.
  virtual bool daemon_lingers(HostId host) const = 0;
  virtual void send(HostId host, const control::Order& order) = 0;
  virtual void tell_user(const std::string& message) = 0;

  // A rank has exited or is lost, or a candidate has ceased to be one.
  virtual void process_gone(std::uint32_t index) = 0;

  // Standard input, around a rank's move.
  virtual void hold_input(std::uint32_t index) = 0;
  virtual void follow_input(std::uint32_t index, HostId from, HostId to) = 0;

  // As in CheckpointWriter, in order. The first two are answered by Job::on_stored().
  virtual void open_checkpoint(control::OperationId operation, const std::string& destination,
                               bool dry_run) = 0;
  virtual void commit_checkpoint(control::OperationId operation, const SavedJob& saved) = 0;
  virtual void abandon_checkpoint() = 0;

 protected:
  ~JobEffects() = default;
};

struct Stored {
  control::OperationId operation = 0;
  std::string folder;   // from open_checkpoint()
  std::string failure;  // or empty
  // From commit_checkpoint(): another follows when the last checkpoint has been cleared away.
  bool tidying = false;
};

}  // namespace shoal::runtime
