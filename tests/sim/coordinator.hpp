// One mpiexec: the real job and its operations, a user who asks for them, and faults at their
// steps.
#pragma once

#include <set>

#include "daemon.hpp"
#include "runtime/coordinator/job.hpp"
#include "runtime/silence.hpp"

namespace shoal::sim {

class Coordinator final : runtime::JobEffects {
 public:
  // It places the ranks anew, and starts or restarts the job.
  Coordinator(World& world, std::optional<runtime::SavedJob> restart);

  // From outside, or from a rank's program.
  void ask_for_something();
  void submit(control::Request request);
  void inject_fault(const std::string& moment);

  // Every request has its answer, and no operation runs.
  bool is_idle() const { return unanswered_.empty() && job_.status().operation.empty(); }
  // The job has ended, every request has its answer, and no daemon is left.
  bool is_over() const;
  const runtime::Job& job() const { return job_; }
  // The newest checkpoint, if no rank has run since.
  std::optional<runtime::SavedJob> usable_checkpoint() const;

 private:
  struct Partition {
    HostId host;
    Daemon& daemon;
    Instant end;
    bool frozen;  // so the daemon notices nothing until the end
    runtime::Silence at_daemon = runtime::Silence::at_daemon();
    runtime::Silence at_coordinator = runtime::Silence::at_coordinator();
  };

  Instant now() const override { return world_.post.now; }
  void set_timer(Instant when) override;
  void start_daemon(HostId host) override;
  void cancel_daemon(HostId host) override;
  bool daemon_lingers(HostId) const override { return false; }
  void process_gone(std::uint32_t) override {}
  void send(HostId host, const control::Order& order) override;
  void tell_user(const std::string& message) override { world_.trace(message); }
  void hold_input(std::uint32_t index) override;
  void follow_input(std::uint32_t index, HostId from, HostId to) override;
  void open_checkpoint(control::OperationId operation, const std::string& destination,
                       bool dry_run) override;
  void commit_checkpoint(control::OperationId operation, const runtime::SavedJob& saved) override;
  void abandon_checkpoint() override {}

  void operation_advanced(control::OperationId operation, const char* step,
                          std::uint64_t bytes) override;
  void operation_ended(control::OperationId operation, const control::Outcome& outcome) override;
  void happened(const runtime::Event& event) override;
  void rank_answered(std::uint32_t, const control::Standing&) override {}

  control::Request random_request();
  control::Request random_reshaping();
  std::string random_host();
  void count_silence(Partition& partition);
  void breed();
  void check_shape(const runtime::Event& event);
  void connect(HostId host);

  World& world_;
  const runtime::JobSpec spec_;
  runtime::Job job_;
  runtime::HostPlan plan_;
  Secret secret_{};
  std::vector<Daemon*> all_daemons_;
  std::map<HostId, Daemon*> daemons_;
  std::map<HostId, std::uint64_t> launches_;
  Daemon::Doorways doorways_;
  std::uint64_t timer_number_ = 0;
  std::set<control::OperationId> unanswered_;
  std::set<std::uint32_t> held_inputs_;
  std::optional<runtime::SavedJob> checkpoint_;
  control::OperationId last_notice_ = 0;
  const char* last_step_ = nullptr;
  std::string shape_;  // its hosts and its number of ranks, as last announced
};

}  // namespace shoal::sim
