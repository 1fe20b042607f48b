// Ties the job's state to its daemons, to commands, to mpiexec's standard streams, to signals and
// to the clock. All of it belongs to the thread of its event loop.
#pragma once

#include "base/settings.hpp"
#include "runtime/coordinator/adoption_pipe.hpp"
#include "runtime/coordinator/checkpoint_desk.hpp"
#include "runtime/coordinator/command_server.hpp"
#include "runtime/coordinator/console.hpp"
#include "runtime/coordinator/fleet.hpp"
#include "runtime/coordinator/job.hpp"
#include "runtime/coordinator/loans.hpp"
#include "runtime/coordinator/recovery.hpp"
#include "runtime/coordinator/standing_orders.hpp"
#include "runtime/embassy/embassy.hpp"
#include "runtime/explain/crash_reports.hpp"
#include "runtime/explain/investigator.hpp"
#include "runtime/host_plan.hpp"
#include "runtime/trace/timeline.hpp"

namespace shoal::runtime {

class Coordinator final : JobEffects,
                          Fleet::Listener,
                          Loans::Listener,
                          OutputSink::Listener,
                          Timeline::Listener {
 public:
  explicit Coordinator(const JobSpec& spec);

  // Gives mpiexec's exit status.
  int run();

 private:
  // After `recovering` comes `starting` again, or `tidying`.
  enum class Phase { starting, running, ending, recovering, tidying };

  // In runtime/coordinator.cpp.
  void begin();
  void founder_gone();
  void on_signal(int signal);
  void time_out();
  void cut_short(int status);
  void advance();
  void begin_running();
  void begin_ending();
  void begin_recovering();
  void recover_when_quiet();
  void recover();
  void begin_tidying();

  // In wiring.cpp.
  Instant now() const override { return Clock::now(); }
  void set_timer(Instant when) override;
  void start_daemon(HostId host) override;
  void await_adopting_daemon(HostId host);
  void cancel_daemon(HostId host) override;
  bool daemon_lingers(HostId host) const override;
  void send(HostId host, const control::Order& order) override;
  void process_gone(std::uint32_t index) override;
  void tell_user(const std::string& message) override;
  void hold_input(std::uint32_t index) override;
  void follow_input(std::uint32_t index, HostId, HostId to) override;

  void open_checkpoint(control::OperationId operation, const std::string& destination,
                       bool dry_run) override;
  void commit_checkpoint(control::OperationId operation, const SavedJob& saved) override;
  void abandon_checkpoint() override;
  void release_input();
  void stored(const Stored& result);

  void operation_advanced(control::OperationId operation, const char* step,
                          std::uint64_t bytes) override;
  void operation_ended(control::OperationId operation, const control::Outcome& outcome) override;
  void happened(const Event& event) override;
  void rank_answered(std::uint32_t index, const control::Standing& standing) override;
  void tell_of_deadlock(const Explanation& explanation);

  void daemon_connected(HostId host) override;
  void daemon_reported(HostId host, const control::Report& report) override;
  void daemon_lost(HostId host, const std::string& cause) override;
  void daemon_fell_silent(HostId host) override;
  void launcher_ended(control::Ticket ticket, const std::string& cause) override;
  void launcher_exited() override;

  void output_taken(const control::OutputTaken& receipt) override;
  void output_written() override;
  void output_failed(int fd, int error) override;
  void collect_traces() override;
  void trace_failed(const std::string& cause) override;
  void trace_closed(const std::set<std::uint32_t>& full_ranks) override;

  const Roster::Candidate* find_candidate(std::uint32_t index) const;
  const std::string& name_of(HostId host) const { return job_->roster().name_of(host); }
  HostId host_of(std::uint32_t index) const { return job_->roster().ranks.at(index).host; }
  JobEffects& effects() { return *this; }
  OutputSink& errors() { return separate_errors_ ? *separate_errors_ : output_; }
  bool all_written() { return output_.idle() && errors().idle(); }

  JobSpec spec_;
  const Settings settings_;
  EventLoop loop_;
  HostPlan plan_;
  // After a failure the next run takes the same place, so references to it stay good.
  std::optional<Job> job_;
  std::optional<Recovery> recovery_;
  std::optional<JobSpec> committing_;  // what recovery_ gets, if the commit succeeds
  StandingOrders standing_orders_;
  std::optional<Embassy> embassy_;
  CheckpointDesk checkpoints_{loop_, [this](const Stored& result) { stored(result); }};
  Loans loans_{loop_, *job_, job_->roster(), spec_.launcher.grant, *this};
  PlaceFinder places_{loop_};
  CrashReports crashes_{
      places_, [this](const std::string& message) { errors().add_message("mpiexec: " + message); },
      [this] { advance(); }};
  Investigator investigator_{
      loop_,
      *job_,
      places_,
      settings_.deadlock_check,
      [this](HostId host, const control::Order& order) { send(host, order); },
      [this](const Explanation& found) { tell_of_deadlock(found); }};
  std::unique_ptr<CommandServer> commands_;
  Fleet fleet_;
  std::optional<AdoptionPipe> adoption_;
  OutputSink output_;
  std::optional<OutputSink> separate_errors_;
  InputSource input_;
  std::optional<Timeline> timeline_;
  Timer job_timer_{loop_};
  Timer timeout_{loop_};
  Timer phase_deadline_{loop_};
  Timer reader_deadline_{loop_};
  Timer recovery_timer_{loop_};
  Phase phase_ = Phase::starting;
  bool owes_explanation_ = false;
  bool out_of_patience_ = false;  // with launchers, and with clearing a checkpoint away
  bool holds_input_ = false;      // for a checkpoint
  std::optional<Clock::time_point> interrupted_at_;
  std::optional<int> cut_short_status_;
  int own_status_ = 0;  // for what befell mpiexec itself; the job's status comes first
};

}  // namespace shoal::runtime
