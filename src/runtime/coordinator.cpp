// Ties the job's state to its daemons, to commands, to mpiexec's standard streams, to signals and
// to the clock.
#include "runtime/coordinator.hpp"

#include <sys/ioctl.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "base/settings.hpp"
#include "base/text.hpp"
#include "runtime/checkpoint/store.hpp"
#include "runtime/coordinator/adoption_pipe.hpp"
#include "runtime/coordinator/checkpoint_desk.hpp"
#include "runtime/coordinator/command_server.hpp"
#include "runtime/coordinator/console.hpp"
#include "runtime/coordinator/far_door.hpp"
#include "runtime/coordinator/fleet.hpp"
#include "runtime/coordinator/job.hpp"
#include "runtime/coordinator/loans.hpp"
#include "runtime/coordinator/recovery.hpp"
#include "runtime/coordinator/standing_orders.hpp"
#include "runtime/embassy/embassy.hpp"
#include "runtime/explain/crash_reports.hpp"
#include "runtime/explain/investigator.hpp"
#include "runtime/host_plan.hpp"
#include "runtime/io/child.hpp"
#include "runtime/trace/timeline.hpp"

namespace shoal::runtime {
namespace {

using namespace std::chrono_literals;

constexpr auto ending_time_max = 15s;   // well over what a daemon takes to get through to SIGKILL
constexpr auto launcher_patience = 2s;  // after its daemon is gone
constexpr auto reader_patience = 1s;    // for the last output of a job that was cut short
constexpr auto second_interrupt_gap = 100ms;  // timeout(1) sends one signal twice

// All ranks' output on its way comes to about 16 MiB a stream, within limits for each rank.
std::uint32_t output_window_bytes(std::size_t ranks) {
  return std::clamp<std::size_t>((16 << 20) / std::max<std::size_t>(ranks, 1), 32 << 10, 512 << 10);
}

// As the first program's ranks will see them. A bad one is refused here, once for all ranks.
Settings job_settings(const JobSpec& spec) {
  return read_settings([&](const char* name) -> const char* {
    for (const Environment* layer : {&spec.applications.at(0).environment, &spec.environment}) {
      if (const auto entry = layer->find(name); entry != layer->end()) return entry->second.c_str();
    }
    return std::getenv(name);
  });
}

std::uint32_t id_of(const JobSpec& spec) {
  return spec.restart ? spec.restart->id : spec.adopted_job.value_or(random_number());
}

// What is the same for all hosts.
HostPlan common_plan(const JobSpec& spec, std::uint32_t job, const Settings& settings) {
  HostPlan plan;
  plan.job = job;
  plan.adopts = spec.adopted_job.has_value();
  plan.size = spec.ranks.size();
  plan.universe_size = spec.universe_size;
  for (const RankSpec& rank : spec.ranks) {
    if (plan.placement.empty() || plan.placement.back().host != rank.host) {
      plan.placement.push_back({rank.host, 0});
    }
    ++plan.placement.back().ranks;
  }
  plan.applications = spec.applications;
  plan.environment = spec.environment;
  plan.binding = spec.binding;
  plan.network = settings.netmask;
  plan.on_failure = spec.on_failure;
  if (winsize size{}; ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0) {
    plan.terminal = {true, size.ws_row, size.ws_col};
  }
  if (!spec.output.file_prefix.empty()) {
    plan.output_folder = std::filesystem::absolute(spec.output.file_prefix);
  }
  plan.output_window_bytes = output_window_bytes(spec.ranks.size());
  if (!spec.output.trace_file.empty()) {
    plan.trace_events = std::max<std::uint64_t>(settings.trace_events / spec.ranks.size(), 1);
  }
  return plan;
}

// The job as a checkpoint keeps it. Its first program stays first, for it is the standbys'.
JobSpec present_spec(JobSpec spec, const Roster& roster, const SavedJob& saved) {
  std::map<Program, std::uint32_t> numbers{{roster.first_program, 0}};
  spec.applications.resize(1);
  spec.ranks.clear();
  for (const SavedRank& one : saved.ranks) {
    const Roster::Rank& rank = roster.ranks[one.index];
    const auto [entry, is_new] = numbers.try_emplace(rank.program, spec.applications.size());
    if (is_new) spec.applications.push_back(*rank.program);
    spec.ranks.push_back({entry->second, rank.host});
  }
  spec.standbys = roster.candidates.size() + roster.standbys_missing;
  return spec;
}

std::vector<int> signals_to_catch(int checkpoint_signal) {
  std::vector<int> signals{SIGINT, SIGTERM, SIGQUIT, SIGUSR1, SIGUSR2, SIGTSTP, SIGCONT};
  struct sigaction hang_up {};
  ::sigaction(SIGHUP, nullptr, &hang_up);
  if (hang_up.sa_handler != SIG_IGN) signals.push_back(SIGHUP);  // else we are under nohup
  if (checkpoint_signal != 0 && std::ranges::count(signals, checkpoint_signal) == 0) {
    signals.push_back(checkpoint_signal);
  }
  return signals;
}

class Coordinator final : JobEffects,
                          Fleet::Listener,
                          Loans::Listener,
                          OutputSink::Listener,
                          Timeline::Listener {
 public:
  explicit Coordinator(const JobSpec& spec)
      : spec_(spec),
        settings_(job_settings(spec)),
        plan_(common_plan(spec, id_of(spec), settings_)),
        job_(std::in_place, spec, plan_.job, settings_, effects()),
        standing_orders_(loop_, *job_, *this, spec.checkpoints, settings_.move_seed),
        fleet_(loop_, spec.launcher, settings_, *this),
        output_(loop_, STDOUT_FILENO, {spec.output.label, plan_.output_window_bytes}, *this),
        input_(loop_, [this](HostId host, const control::Input& piece) { send(host, piece); }) {
    if (spec.on_failure == JobSpec::OnFailure::restart) {
      recovery_.emplace(spec, settings_);
      input_.mark();
    }
    if (!spec.output.trace_file.empty()) {
      timeline_.emplace(loop_, spec.output.trace_file, spec.name, *job_,
                        static_cast<Timeline::Listener&>(*this));
    }
    if (!output_and_error_meet()) {
      separate_errors_.emplace(loop_, STDERR_FILENO,
                               LineMerger(spec.output.label, plan_.output_window_bytes),
                               static_cast<OutputSink::Listener&>(*this));
    }
  }

  int run() {
    loop_.on_signals(signals_to_catch(spec_.checkpoints.signal),
                     [this](int signal) { on_signal(signal); });
    if (spec_.timeout) timeout_.set(*spec_.timeout, [this] { time_out(); });
    commands_ = CommandServer::create(loop_, spec_, *job_, loans_, &investigator_);
    const FarDoor far_door(
        loop_, spec_, settings_,
        [this](Fd socket, const Secret& key) { commands_->admit(std::move(socket), key); },
        [this](const std::string& words) { tell_user(words); });
    if (spec_.adopted_job) adoption_.emplace(loop_, spec_.hosts.size(), [this] { founder_gone(); });
    begin();
    loop_.run();
    return job_->exit_status() != 0 ? job_->exit_status() : own_status_;
  }

 private:
  // After `recovering` comes `starting` again, or `tidying`.
  enum class Phase { starting, running, ending, recovering, tidying };

  JobEffects& effects() { return *this; }

  void begin() {
    phase_ = Phase::starting;
    embassy_.emplace(loop_, *job_, effects(), settings_);
    if (spec_.restart) embassy_->restore(spec_.restart->ports);
    job_->begin();
    standing_orders_.begin();
    advance();
  }

  OutputSink& errors() { return separate_errors_ ? *separate_errors_ : output_; }
  bool all_written() { return output_.idle() && errors().idle(); }

  Instant now() const override { return Clock::now(); }
  void set_timer(Instant when) override {
    job_timer_.set(when - Clock::now(), [this] {
      job_->on_timer();
      advance();
    });
  }
  void start_daemon(HostId host) override {
    if (adoption_ && !job_->roster().started) return await_adopting_daemon(host);
    fleet_.launch(host, name_of(host), loans_.is_lent(name_of(host)) ? &loans_ : nullptr);
  }
  void cancel_daemon(HostId host) override {
    fleet_.cancel(host);
    input_.forget(host);
  }
  bool daemon_lingers(HostId host) const override { return fleet_.launcher_runs(host); }

  void send(HostId host, const control::Order& order) override {
    if (host == abroad) return embassy_->tell_visitors(std::get<control::Location>(order));
    if (const auto* const end = std::get_if<control::End>(&order)) {
      return fleet_.send(host, control::End{end->signal, job_->exit_status()});
    }
    fleet_.send(host, order);
  }

  void process_gone(std::uint32_t index) override {
    output_.forget(index);
    if (separate_errors_) separate_errors_->forget(index);
    if (!control::is_candidate(index)) embassy_->rank_gone(index);
  }
  void tell_user(const std::string& message) override { crashes_.tell(message); }

  void hold_input(std::uint32_t index) override {
    if (job_->roster().ranks[index].role.reads_input) input_.hold();
  }
  void follow_input(std::uint32_t index, HostId, HostId to) override {
    const Roster::Rank& rank = job_->roster().ranks[index];
    if (rank.role.reads_input) input_.follow(rank.ended() ? std::nullopt : std::optional(to));
  }

  void open_checkpoint(control::OperationId operation, const std::string& destination,
                       bool dry_run) override {
    // So the checkpoint has all that was sent before it, and nothing else.
    if (!std::exchange(holds_input_, true)) input_.hold();
    checkpoints_.open(operation, destination, dry_run);
  }
  void commit_checkpoint(control::OperationId operation, const SavedJob& saved) override {
    SavedJob whole = saved;
    whole.ports = embassy_->record();
    JobSpec present = present_spec(spec_, job_->roster(), saved);
    checkpoints_.commit(operation, present, whole);
    if (!recovery_) return;
    if (present.restart) whole.hold_on_build = present.restart->hold_on_build;
    present.restart = std::move(whole);
    committing_ = std::move(present);
  }
  void abandon_checkpoint() override {
    checkpoints_.abandon();
    if (!committing_) release_input();
  }
  void release_input() {
    if (std::exchange(holds_input_, false)) input_.follow(std::nullopt);
  }
  // A commit counts even if a failure has cut its operation short.
  void stored(const Stored& result) {
    if (result.tidying && committing_) {
      recovery_.value().note_checkpoint(std::move(*committing_));
      input_.mark();
    }
    if (result.tidying || (committing_ && !result.failure.empty())) {
      committing_.reset();
      release_input();
    }
    job_->on_stored(result);
    advance();
  }

  void operation_advanced(control::OperationId operation, const char* step,
                          std::uint64_t bytes) override {
    commands_->operation_advanced(operation, step, bytes);
    if (timeline_) timeline_->operation_advanced(operation, step);
  }
  void operation_ended(control::OperationId operation, const control::Outcome& outcome) override {
    commands_->operation_ended(operation, outcome);
    standing_orders_.operation_ended(operation, outcome);
    loans_.operation_ended(operation, outcome);
    if (timeline_) timeline_->operation_ended(operation);
  }
  void happened(const Event& event) override {
    commands_->happened(event);
    if (timeline_) timeline_->happened(event);
  }
  void rank_answered(std::uint32_t index, const control::Standing& standing) override {
    commands_->rank_answered(index, standing);
  }

  // Only a daemon of the job's start has ranks to start. Others come to it by transit.
  void daemon_connected(HostId host) override {
    job_->connected(host);
    plan_.host_name = name_of(host);
    plan_.ranks.clear();
    plan_.adopts &= !job_->roster().started;
    if (!spec_.restart && !job_->roster().started) {
      for (const std::uint32_t index : job_->roster().ranks_on(host)) {
        const control::Newcomer& role = job_->roster().ranks[index].role;
        plan_.ranks.push_back({index, role.application, role.reads_input});
      }
    }
    send(host, control::Prepare{encode(plan_)});
  }

  void daemon_reported(HostId host, const control::Report& report) override {
    if (const auto* output = std::get_if<control::Output>(&report)) {
      const Roster::Candidate* const candidate = find_candidate(output->index);
      (output->stream == control::Stream::output ? output_ : errors())
          .add(*output, candidate ? candidate->label : output->index);
    } else if (const auto* taken = std::get_if<control::InputTaken>(&report)) {
      input_.taken(host, taken->wanted);
    } else if (const auto* statement = std::get_if<control::StatementOf>(&report)) {
      investigator_.hear(*statement);
    } else if (const auto* trace = std::get_if<control::TraceOf>(&report); trace && timeline_) {
      timeline_->add(*trace);
    } else if (!embassy_->handle(host, report)) {
      if (std::holds_alternative<control::Done>(report)) input_.forget(host);
      crashes_.notice(report);
      job_->handle(host, report);
      crashes_.handled();
      const auto* const prepared = std::get_if<control::Prepared>(&report);
      if (prepared && plan_.adopts) adoption_.value().note_socket(host, prepared->socket);
    }
    advance();
  }

  void daemon_lost(HostId host, const std::string& cause) override {
    input_.forget(host);
    job_->disconnected(host, cause);
    advance();
  }
  void daemon_fell_silent(HostId host) override {
    input_.forget(host);
    job_->fell_silent(host);
    advance();
  }
  void launcher_ended(control::Ticket ticket, const std::string& cause) override {
    fleet_.launcher_ended(ticket, cause);
  }
  void launcher_exited() override {
    job_->on_timer();
    advance();
  }

  void output_taken(const control::OutputTaken& receipt) override {
    if (receipt.index < job_->roster().ranks.size()) return send(host_of(receipt.index), receipt);
    if (const auto* const candidate = find_candidate(receipt.index)) send(candidate->host, receipt);
  }
  void output_written() override { advance(); }
  void output_failed(int fd, int error) override {
    if (error == EPIPE) {
      own_status_ = 128 + SIGPIPE;
      return job_->end(own_status_, "", SIGTERM);
    }
    own_status_ = 1;
    tell_user(text("cannot write to standard {}: {}; the rest of it is discarded",
                   fd == STDOUT_FILENO ? "output" : "error", std::strerror(error)));
  }

  void collect_traces() override {
    if (phase_ == Phase::running) job_->inquire({});
  }
  void trace_failed(const std::string& cause) override {
    own_status_ = 1;
    tell_user(cause + "; the rest of it is discarded");
    advance();
  }
  void trace_closed(const std::set<std::uint32_t>& full_ranks) override {
    if (!full_ranks.empty()) {
      tell_user(
          text("the trace of {} ends early; raise SHOAL_TRACE_EVENTS from {}, or choose a part "
               "with MPI_Pcontrol",
               rank_list({full_ranks.begin(), full_ranks.end()}), settings_.trace_events));
    }
    advance();
  }

  void await_adopting_daemon(HostId host) {
    if (host == HostId{}) return fleet_.launch_on_own_host(host, name_of(host));
    adoption_.value().send_summons(fleet_.invite(host, name_of(host)));
  }

  // Once it has joined, its daemon tells of its end.
  void founder_gone() {
    if (job_->roster().ranks.front().joined) return;
    job_->end(1, "rank 0 has ended in MPI_Init", SIGTERM);
    advance();
  }

  void on_signal(int signal) {
    // Slurm signals all of a step's processes, and decides how long its tasks have after that.
    if (adoption_ && plan_.size > 1) return;
    if (signal == spec_.checkpoints.signal) return standing_orders_.checkpoint_and_stop();
    if (signal == SIGUSR1 || signal == SIGUSR2 || signal == SIGCONT) {
      return job_->pass_signal(signal);
    }
    if (signal == SIGTSTP) {
      job_->pass_signal(SIGSTOP);
      fleet_.flush();
      ::raise(SIGSTOP);
      return;
    }
    const auto now = Clock::now();
    if (signal == SIGINT && interrupted_at_ && now - *interrupted_at_ > second_interrupt_gap) {
      job_->kill();
    }
    interrupted_at_ = now;
    cut_short(128 + signal);
    job_->end(128 + signal, text("ending the job on {}", signal_name(signal)), signal);
    advance();
  }

  void time_out() {
    const auto end_job = [this] {
      cut_short(Job::timeout_status);
      job_->time_out();
      advance();
    };
    const bool uses_mpi = std::ranges::any_of(job_->roster().ranks, &Roster::Rank::joined);
    if (!job_->running() || job_->ending() || !uses_mpi) return end_job();
    owes_explanation_ = true;
    investigator_.explain(
        [this](const Explanation& explanation) {
          if (job_->exit_status() == Job::timeout_status) tell_user(explanation.words());
          owes_explanation_ = false;
          advance();
        },
        end_job);
  }

  void tell_of_deadlock(const Explanation& explanation) {
    if (job_->ending()) return;
    tell_user(explanation.words() + "\n  It is left running, for a debugger or `shoal why`.");
    const bool has_cause = !explanation.findings.empty();
    happened({"deadlocked", has_cause ? explanation.findings[0].words : explanation.verdict});
  }

  // A reader that has stalled is otherwise waited for without limit, as any program would.
  void cut_short(int status) {
    cut_short_status_ = status;
    if (phase_ != Phase::tidying) return;
    reader_deadline_.set(reader_patience, [this, status] {
      if (!all_written()) own_status_ = status;
      loop_.stop();
    });
  }

  // Follows the job through its phases. It runs after every event.
  void advance() {
    embassy_->advance();
    if (phase_ == Phase::starting && job_->running()) begin_running();
    if (phase_ < Phase::ending && job_->ending()) begin_ending();
    const bool has_more_to_say = owes_explanation_ || !crashes_.idle();
    if (phase_ < Phase::recovering && job_->over() && !has_more_to_say) begin_recovering();
    if (phase_ == Phase::recovering) recover_when_quiet();
    if (phase_ != Phase::tidying || fleet_.launchers_running() || !all_written()) return;
    if (timeline_ && !timeline_->idle()) return;
    if (checkpoints_.idle() || out_of_patience_) loop_.stop();
  }

  void begin_running() {
    phase_ = Phase::running;
    std::set<HostId> readers;
    for (const std::uint32_t index : job_->roster().present) {
      if (job_->roster().ranks[index].role.reads_input) readers.insert(host_of(index));
    }
    input_.begin(readers);
  }

  void begin_ending() {
    phase_ = Phase::ending;
    fleet_.wind_down();
    phase_deadline_.set(ending_time_max, [this] {
      job_->abandon_hosts();
      advance();
    });
  }

  void begin_recovering() {
    phase_ = Phase::recovering;
    job_->on_timer();
    output_.close();
    errors().close();
    phase_deadline_.set(launcher_patience, [this] {
      out_of_patience_ = true;
      fleet_.kill_launchers();
      advance();
    });
  }

  // By a timer, for the caller may be within what is then replaced.
  void recover_when_quiet() {
    if (!job_->awaits_recovery() || cut_short_status_ || own_status_ != 0) return begin_tidying();
    if (fleet_.launchers_running() || !all_written() || !checkpoints_.idle()) return;
    recovery_timer_.set({}, [this] {
      try {
        if (phase_ == Phase::recovering) recover();
      } catch (const Error& error) {
        tell_user(error.what());
        begin_tidying();
        advance();
      }
    });
  }

  void recover() {
    job_->on_timer();
    Recovery::Hosts hosts;
    for (std::uint32_t id = 0; id < job_->roster().hosts.size(); ++id) {
      if (loans_.is_recalled(name_of(HostId{id}))) hosts.closed.insert(HostId{id});
      if (fleet_.is_own_host(HostId{id})) hosts.own.insert(HostId{id});
    }
    Recovery::Plan plan = recovery_.value().plan(job_->past(), hosts);
    input_.rewind();
    tell_user(plan.words);
    happened({"recovering", plan.words});

    for (const std::uint32_t index : job_->roster().present) process_gone(index);
    embassy_.reset();
    phase_deadline_.cancel();
    out_of_patience_ = holds_input_ = false;
    fleet_.renew();
    spec_ = std::move(plan.spec);
    if (spec_.restart && !spec_.restart->hold_on_save) {
      spec_.restart->hold_on_save =
          std::make_shared<Fd>(checkpoint::hold_in_store(spec_.restart->folder));
    }
    plan_ = common_plan(spec_, plan_.job, settings_);
    job_.emplace(spec_, plan_.job, settings_, effects(), plan.past);
    loans_.resume_recalls();
    begin();
  }

  void begin_tidying() {
    phase_ = Phase::tidying;
    standing_orders_.report();
    if (timeline_) timeline_->close();
    if (cut_short_status_) cut_short(*cut_short_status_);
  }

  const Roster::Candidate* find_candidate(std::uint32_t index) const {
    const auto entry = job_->roster().candidates.find(index);
    return entry == job_->roster().candidates.end() ? nullptr : &entry->second;
  }

  const std::string& name_of(HostId host) const { return job_->roster().name_of(host); }

  HostId host_of(std::uint32_t index) const { return job_->roster().ranks.at(index).host; }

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

}  // namespace

int run_job(const JobSpec& spec) {
  fill_standard_descriptors();
  return Coordinator(spec).run();
}

}  // namespace shoal::runtime
