// A Coordinator's life: how it sets the job up, takes it through its phases, and ends it.
#include "runtime/coordinator.hpp"

#include <sys/ioctl.h>

#include <algorithm>
#include <filesystem>

#include "base/text.hpp"
#include "runtime/checkpoint/store.hpp"
#include "runtime/coordinator/coordinator.hpp"
#include "runtime/coordinator/far_door.hpp"
#include "runtime/io/child.hpp"

namespace shoal::runtime {
namespace {

using namespace std::chrono_literals;

constexpr auto ending_time_max = 15s;   // well over what a daemon takes to get through to SIGKILL
constexpr auto launcher_patience = 2s;  // after its daemon is gone
constexpr auto reader_patience = 1s;    // for the last output of a job that was cut short
constexpr auto trace_patience = 15s;    // and for its trace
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

}  // namespace

Coordinator::Coordinator(const JobSpec& spec)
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

int Coordinator::run() {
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

void Coordinator::begin() {
  phase_ = Phase::starting;
  embassy_.emplace(loop_, *job_, effects(), settings_);
  if (spec_.restart) embassy_->restore(spec_.restart->ports);
  job_->begin();
  standing_orders_.begin();
  advance();
}

// What ends the job from outside.

// Once it has joined, its daemon tells of its end.
void Coordinator::founder_gone() {
  if (job_->roster().ranks.front().joined) return;
  job_->end(1, "rank 0 has ended in MPI_Init", SIGTERM);
  advance();
}

void Coordinator::on_signal(int signal) {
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

void Coordinator::time_out() {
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

// A reader that has stalled is otherwise waited for without limit, as any program would.
void Coordinator::cut_short(int status) {
  cut_short_status_ = status;
  if (phase_ != Phase::tidying) return;
  const bool writes_trace = timeline_ && !timeline_->idle();
  reader_deadline_.set(writes_trace ? trace_patience : reader_patience, [this, status] {
    if (!all_written()) own_status_ = status;
    loop_.stop();
  });
}

// The phases.

// Follows the job through its phases. It runs after every event.
void Coordinator::advance() {
  embassy_->advance();
  if (timeline_ && !job_->has_operation()) timeline_->no_operation_runs();
  if (phase_ == Phase::starting && job_->running()) begin_running();
  if (phase_ < Phase::ending && job_->ending()) begin_ending();
  const bool has_more_to_say = owes_explanation_ || !crashes_.idle();
  if (phase_ < Phase::recovering && job_->over() && !has_more_to_say) begin_recovering();
  if (phase_ == Phase::recovering) recover_when_quiet();
  if (phase_ != Phase::tidying || fleet_.launchers_running() || !all_written()) return;
  if (timeline_ && !timeline_->idle()) return;
  if (checkpoints_.idle() || out_of_patience_) loop_.stop();
}

void Coordinator::begin_running() {
  phase_ = Phase::running;
  std::set<HostId> readers;
  for (const std::uint32_t index : job_->roster().present) {
    if (job_->roster().ranks[index].role.reads_input) readers.insert(host_of(index));
  }
  input_.begin(readers);
}

void Coordinator::begin_ending() {
  phase_ = Phase::ending;
  fleet_.wind_down();
  phase_deadline_.set(ending_time_max, [this] {
    job_->abandon_hosts();
    advance();
  });
}

void Coordinator::begin_recovering() {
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
void Coordinator::recover_when_quiet() {
  if (job_->awaits_recovery() && cut_short_status_) {
    tell_user(*cut_short_status_ == Job::timeout_status
                  ? "the job has reached its timeout, and is not restarted"
                  : "the job was told to end, and is not restarted");
  }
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

void Coordinator::recover() {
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
  investigator_.forget_deadlock();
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

void Coordinator::begin_tidying() {
  phase_ = Phase::tidying;
  standing_orders_.report();
  if (timeline_) timeline_->close();
  if (cut_short_status_) cut_short(*cut_short_status_);
}

int run_job(const JobSpec& spec) {
  fill_standard_descriptors();
  return Coordinator(spec).run();
}

}  // namespace shoal::runtime
