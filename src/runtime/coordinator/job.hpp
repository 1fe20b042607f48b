// The state of a job: its hosts, its ranks, where they are, and how it ends. It does no I/O and
// keeps no clock, so that a test or a simulator can drive it.
#pragma once

#include "runtime/coordinator/operations/agenda.hpp"
#include "runtime/coordinator/worlds.hpp"
#include "runtime/directory.hpp"
#include "runtime/job_spec.hpp"

namespace shoal::runtime {

class Job final : public JobView, Agenda::Owner {
 public:
  static constexpr int timeout_status = 124;  // as timeout(1) gives
  static constexpr int stopped_status = 75;   // EX_TEMPFAIL: saved, and to be restarted

  // What a job that goes back to a checkpoint keeps of the run that failed.
  struct Past {
    std::vector<Roster::Host> hosts;  // as in the spec; each is unused, or gone if it was lost
    std::size_t first_hosts = 0;
    control::OperationId last_operation = 0;
  };

  Job(const JobSpec& spec, std::uint32_t id, const Settings& settings, JobEffects& effects,
      const std::optional<Past>& past = {});

  // Starts a daemon on each host that has a rank.
  void begin();

  // A daemon's life. The caller sends Prepare to one that connects.
  void connected(HostId host);
  void disconnected(HostId host, const std::string& cause);
  void fell_silent(HostId host);
  // Any but those of standard I/O, ports and other jobs. Throws an Error if it is about a rank of
  // another host.
  void handle(HostId host, const control::Report& report);

  void on_stored(const Stored& stored);
  void on_timer() { advance(); }

  // From outside the job.
  control::OperationId submit(control::Request request) override;
  JobStatus status() const override;
  void inquire(const control::Inquiry& inquiry) override { send_all(inquiry); }
  void pass_signal(int signal);
  void time_out();
  // The first reason to end the job stands. An empty message is not shown.
  void end(int status, const std::string& message, int signal);
  void kill();
  // Stops waiting for daemons that do not answer.
  void abandon_hosts();

  // For the embassy.
  void look_up(std::uint32_t index, HostId asker);
  const std::vector<control::Location>& losses() const { return losses_; }
  void answer(const Petitioner& petitioner, const control::Outcome& outcome) override;
  void send_all(const control::Order& order) override;
  // What is sent to a rank now may never be read, or be missing from its checkpoint.
  bool ranks_stand() const { return agenda_.running() && agenda_.running()->ranks_stand(); }

  const Roster& roster() const { return roster_; }
  // The ranks have been started, or rebuilt.
  bool running() const { return roster_.started && !restarting_; }
  bool has_operation() const { return agenda_.running() != nullptr; }
  // Operations can still begin.
  bool is_open() const { return !ending_ && !all_finishing_; }
  bool ending() const { return ending_; }
  bool over() const { return live_hosts_ == 0; }
  int exit_status() const { return status_.value_or(0); }
  // A failure is ending this run, and another may take its place.
  bool awaits_recovery() const { return awaits_recovery_; }
  Past past() const;

 private:
  using Host = Roster::Host;
  using Rank = Roster::Rank;

  void note(HostId host, const control::Prepared& report);
  void note(HostId host, const control::Joined& report);
  void note(HostId host, const control::Location& report);
  void note(HostId host, const control::Withdrawn& report);
  void note(HostId host, const control::Lookup& report);
  void note(HostId host, const control::BeganFinishing& report);
  void note(HostId host, const control::Finalized& report);
  void note(HostId host, const control::Aborted& report);
  void note(HostId host, const control::Vanished& report);
  void note(HostId host, const control::Exited& report);
  void note(HostId host, const control::Remark& report);
  void note(HostId host, const control::Trouble& report);
  void note(HostId host, const control::Leaving& report);
  void note(HostId host, const control::Done& report);
  void note(HostId host, const control::Petitioned& report);
  void note(HostId host, const control::StepDoneBy& report);
  void note(HostId host, const control::StandingOf& report);
  void note(HostId host, const control::TransitReport& report);
  void note(HostId host, const control::Reseated& report);
  void note(HostId host, const control::Launched& report);
  void note(HostId host, const control::Relieved& report);
  void note(HostId host, const control::Evicted& report);
  static void note(HostId, const control::Watch&) {}
  static void note(HostId, const control::StatementOf&) {}
  static void note(HostId, const control::CrashOf&) {}
  static void note(HostId, const control::TraceOf&) {}
  static void note(HostId, const control::Output&) {}
  static void note(HostId, const control::InputTaken&) {}

  void launch(HostId host) override;
  void give_up(HostId host, const std::string& cause) override;
  void lose_in_transit(std::uint32_t index, const std::string& cause) override;
  std::uint32_t enrol(Rank rank) override;
  void retire(std::uint32_t index) override;
  void dismiss(std::uint32_t candidate) override;
  const char* closed_because() override;
  void conclude(const Operation& operation) override;

  void advance();
  void hear(const Petitioner& petitioner, const control::ResizeWord& word);
  void lose_candidate(std::uint32_t index, const std::string& cause);
  void let_ranks_finish();
  void forget_rank(std::uint32_t index);
  void note_end(std::uint32_t index);
  Rank& rank_of(HostId host, std::uint32_t index);
  const char* state_of(std::uint32_t index) const;
  void answer_askers(const control::Location& location);
  void abandon(HostId host);
  bool is_mere_failure(const control::Aborted& report) const;
  void record_failure(int status, const std::string& message);
  void lose_rank(std::uint32_t index);
  void fail_absentees();
  void part_with(HostId host, const std::string& cause);
  void lose_host(HostId host, const std::string& cause);
  void stop_working(Rank& rank);
  void count_exit(std::uint32_t index);
  void stop_daemons(int signal);

  const Settings settings_;
  const JobSpec::OnFailure on_failure_;
  const bool has_past_;
  JobEffects& effects_;
  Roster roster_;
  Agenda agenda_;
  Directory<HostId> directory_;
  Worlds worlds_;
  std::vector<std::uint32_t> absentees_;   // exited well without MPI, which is fine if all do
  std::vector<control::Location> losses_;  // for daemons that start after them
  std::set<HostId> lost_hosts_;            // gone, and not because the job ends
  std::vector<int> held_signals_;
  std::vector<std::pair<Petitioner, control::Outcome>> held_verdicts_;
  std::size_t live_hosts_ = 0;
  std::size_t unprepared_hosts_ = 0;
  std::size_t working_ranks_ = 0;
  std::optional<int> status_;
  bool uses_mpi_ = false;
  bool restarting_ = false;
  bool all_finishing_ = false;
  bool ending_ = false;
  bool awaits_recovery_ = false;
};

}  // namespace shoal::runtime
