#include "runtime/coordinator/job.hpp"

#include <array>
#include <cstring>

#include "base/error.hpp"
#include "runtime/io/child.hpp"

namespace shoal::runtime {
namespace {

using control::Fate;

std::string exit_cause(const control::Exited& exit) {
  if (exit.signal == 0) return text("exited with status {}", exit.status);
  return text("was killed by signal {} ({}, {})", exit.signal, signal_name(exit.signal),
              ::strsignal(exit.signal));
}

}  // namespace

Job::Job(const JobSpec& spec, std::uint32_t id, const Settings& settings, JobEffects& effects,
         const std::optional<Past>& past)
    : settings_(settings),
      on_failure_(spec.on_failure),
      has_past_(past),
      effects_(effects),
      agenda_(roster_, settings_, effects, *this, past ? past->last_operation : 0),
      uses_mpi_(spec.restart.has_value()),
      restarting_(spec.restart.has_value()) {
  roster_.job = id;
  for (std::uint32_t host = 0; host < spec.hosts.size(); ++host) {
    roster_.add_host(past ? past->hosts.at(host) : Host{spec.hosts[host]});
    if (roster_.hosts[host].state == Host::State::gone) lost_hosts_.insert(HostId{host});
  }
  std::vector<Program> programs;
  programs.reserve(spec.applications.size());
  for (const Application& application : spec.applications) {
    programs.push_back(std::make_shared<Application>(application));
  }
  roster_.first_program = programs.at(0);
  roster_.first_universe_size = spec.universe_size;
  roster_.first_size = spec.ranks.size();
  roster_.first_hosts = past ? past->first_hosts : spec.hosts.size();
  roster_.standbys_missing = spec.standbys;

  const Rank long_gone{.working = false, .finalized = true, .exited = true, .has_left = true};
  for (std::size_t place = 0; place < spec.ranks.size(); ++place) {
    const auto [application, host] = spec.ranks[place];
    Rank rank{host, {application}, programs.at(application)};
    if (spec.restart) {
      const SavedRank& saved = spec.restart->ranks.at(place);
      roster_.ranks.resize(saved.index, long_gone);
      rank.role.application = saved.application_number;
      rank.world = saved.world;
      rank.retiring = saved.retiring;
    }
    rank.role.reads_input =
        rank.world == 0 && (spec.stdin_to_all || spec.stdin_rank == roster_.ranks.size());
    roster_.several_hosts |= host != spec.ranks.front().host;
    Job::enrol(std::move(rank));
  }
  if (!spec.restart) return;
  roster_.ranks.resize(spec.restart->next_index, long_gone);
  roster_.malleable = spec.restart->malleable;
  agenda_.begin_with_restart(*spec.restart);
}

void Job::advance() {
  agenda_.advance();
  if (agenda_.running() && agenda_.running()->lets_ranks_finish()) let_ranks_finish();
}

Job::Past Job::past() const {
  Past past{roster_.hosts, roster_.first_hosts, agenda_.last_id()};
  for (Host& host : past.hosts) host.state = Host::State::unused;
  for (const HostId host : lost_hosts_) {
    past.hosts[static_cast<std::size_t>(host)].state = Host::State::gone;
  }
  return past;
}

// Hosts.

void Job::begin() {
  for (const std::uint32_t index : roster_.present) launch(roster_.ranks[index].host);
  unprepared_hosts_ = live_hosts_;
}

void Job::launch(HostId id) {
  Host& host = roster_.host(id);
  if (host.live()) return;
  host.state = Host::State::launching;
  lost_hosts_.erase(id);
  ++live_hosts_;
  effects_.start_daemon(id);
}

void Job::connected(HostId host) { roster_.host(host).state = Host::State::connected; }

void Job::disconnected(HostId host, const std::string& cause) {
  lost_hosts_.insert(host);
  part_with(host, cause);
  advance();
}

void Job::fell_silent(HostId host) {
  if (ending_) abandon(host);
  disconnected(host, text("it has been silent for {} s", settings_.host_timeout.count()));
}

void Job::give_up(HostId host, const std::string& cause) {
  if (!roster_.host(host).live()) return;
  effects_.cancel_daemon(host);
  part_with(host, cause);
}

void Job::part_with(HostId id, const std::string& cause) {
  Host& host = roster_.host(id);
  if (!host.live()) return;
  const bool never_came = host.state == Host::State::launching;
  host.state = Host::State::gone;
  --live_hosts_;
  if (!ending_) lost_hosts_.insert(id);
  if (roster_.started || !never_came) return lose_host(id, cause);
  const std::string message =
      text("cannot start on host {}: {}", host.spec.name, printable_lines(cause));
  // At the first start, it is more likely a wrong name than a failure.
  has_past_ ? record_failure(1, message) : end(1, message, SIGTERM);
}

void Job::lose_host(HostId host, const std::string& cause) {
  if (ending_ || !roster_.host(host).belongs()) return;
  const std::string& name = roster_.name_of(host);
  const std::vector<std::uint32_t> victims = roster_.ranks_on(host);
  effects_.happened(
      {"host-lost", text("lost host {}: {}", name, printable_lines(cause)), victims, name});
  if (Operation* const operation = agenda_.running()) operation->on_host_lost(host, cause);
  for (auto entry = roster_.candidates.begin(); entry != roster_.candidates.end();) {
    const auto& [index, candidate] = *entry++;
    if (candidate.host == host) lose_candidate(index, "is lost with its host");
  }
  if (victims.empty()) return;
  record_failure(
      1, text("lost host {}, with {}: {}", name, rank_list(victims), printable_lines(cause)));
  for (const std::uint32_t index : victims) {
    lose_rank(index);
    count_exit(index);
  }
}

// Reports.

void Job::handle(HostId host, const control::Report& report) {
  if (!roster_.host(host).reachable()) return;
  std::visit([&](const auto& what) { note(host, what); }, report);
  advance();
}

void Job::note(HostId id, const control::Prepared& report) {
  Host& host = roster_.host(id);
  if (host.state != Host::State::connected) return;
  host.state = Host::State::prepared;
  host.crowded = report.crowded;
  roster_.note_own_name(id, report.own_name);
  if (ending_) return;
  if (roster_.started) {
    effects_.send(id, control::Start{roster_.crowded()});
    for (const control::Location& loss : losses_) effects_.send(id, loss);
  } else if (--unprepared_hosts_ == 0) {
    roster_.started = true;
    send_all(control::Start{roster_.crowded()});
    if (!restarting_) effects_.happened({"started", "the job has started"});
  }
}

void Job::note(HostId host, const control::Joined& report) {
  if (control::is_candidate(report.index)) {
    const auto entry = roster_.candidates.find(report.index);
    if (entry == roster_.candidates.end()) return;
    entry->second.joined = true;
    entry->second.pid = report.pid;
    return;
  }
  Rank& rank = rank_of(host, report.index);
  rank.joined = true;
  rank.pid = report.pid;
  if (!std::exchange(uses_mpi_, true)) {
    for (const control::Location& loss : losses_) send_all(loss);
  }
  fail_absentees();
}

void Job::note(HostId host, const control::Location& report) {
  rank_of(host, report.process.index);
  const ProcessId process{roster_.job, report.process.index};
  answer_askers(directory_.publish({process, Fate::running, report.epoch, host, report.address}));
}

void Job::note(HostId host, const control::Withdrawn& report) {
  rank_of(host, report.index);
  directory_.withdraw({roster_.job, report.index});
}

void Job::note(HostId host, const control::Lookup& report) { look_up(report.process.index, host); }

void Job::look_up(std::uint32_t index, HostId asker) {
  const ProcessId process{roster_.job, index};
  if (index >= roster_.ranks.size() || roster_.ranks[index].has_left) {
    const Fate fate = index < roster_.ranks.size() ? Fate::finalized : Fate::lost;
    effects_.send(asker, control::Location{process, fate, 0, {}, {}});
  } else if (const control::Location* known = directory_.find(process)) {
    effects_.send(asker, *known);
  } else {
    directory_.await(process, asker);
  }
}

void Job::note(HostId host, const control::BeganFinishing& report) {
  Rank& rank = rank_of(host, report.index);
  stop_working(rank);
  if (rank.retiring) {
    worlds_.add_ready(report.index);
  } else {
    worlds_.add_waiter(rank.world, report.index);
  }
  if (Operation* const operation = agenda_.running()) operation->on_finishing(report.index);
}

void Job::note(HostId host, const control::Finalized& report) {
  Rank& rank = rank_of(host, report.index);
  rank.finalized = true;
  stop_working(rank);
  effects_.send(host, control::Release{report.index});
  answer_askers(directory_.end({roster_.job, report.index}, host, Fate::finalized));
  note_end(report.index);
}

void Job::note(HostId host, const control::Aborted& report) {
  if (rank_of(host, report.index).lost) return;
  // An exit status has eight bits, and a code such as 256 must not pass for success.
  const int code = report.abort.status;
  const int status = code != 0 && (code & 0xff) == 0 ? 1 : code & 0xff;
  const std::string reason = printable_lines(report.abort.reason);
  const bool is_failure = is_mere_failure(report);
  const std::string message =
      text("{} aborted{} with code {}{}{}", roster_.describe(report.index),
           is_failure ? "" : " the job", code, reason.empty() ? "" : ": ", reason);
  if (!is_failure) return end(status, message, SIGTERM);
  record_failure(std::max(status, 1), message);
  lose_rank(report.index);
}

// A process that is being spawned during a recovery has no error handler yet.
bool Job::is_mere_failure(const control::Aborted& report) const {
  using Cause = control::Abort::Cause;
  const Cause cause = report.abort.cause;
  if (on_failure_ == JobSpec::OnFailure::restart) return cause == Cause::loss;
  return on_failure_ == JobSpec::OnFailure::keep_going &&
         (cause == Cause::own_wish ||
          (cause == Cause::loss && roster_.ranks[report.index].world != 0));
}

void Job::note(HostId host, const control::Vanished& report) {
  if (control::is_candidate(report.index)) return lose_candidate(report.index, "has ended");
  if (rank_of(host, report.index).lost || ending_) return;
  record_failure(1, roster_.describe(report.index) + " ended without calling MPI_Finalize");
  lose_rank(report.index);
}

void Job::note(HostId host, const control::Exited& report) {
  if (control::is_candidate(report.index)) return lose_candidate(report.index, exit_cause(report));
  const Rank& rank = rank_of(host, report.index);
  if (rank.exited) return;
  const int status = report.signal != 0 ? 128 + report.signal : report.status;
  const auto account = [&](std::string_view circumstance) {
    return text("{} {}{}", roster_.describe(report.index), exit_cause(report), circumstance);
  };
  if (ending_ || rank.lost) {
    // The cause has been told.
  } else if (rank.finalized) {
    if (status != 0 && !status_) {
      status_ = status;
      effects_.tell_user(account(" after MPI_Finalize"));
    }
  } else if (status != 0 || rank.joined) {
    const bool premature = rank.joined && report.signal == 0;
    record_failure(std::max(status, 1), account(premature ? " without calling MPI_Finalize" : ""));
    lose_rank(report.index);
  } else {
    absentees_.push_back(report.index);
    fail_absentees();
  }
  count_exit(report.index);
}

void Job::note(HostId, const control::Remark& report) { effects_.tell_user(report.words); }

// The job does not depend on a host that has no rank.
void Job::note(HostId host, const control::Trouble& report) {
  if (roster_.started && !roster_.has_ranks_on(host)) return give_up(host, report.reason);
  end(report.status, text("on {}: {}", roster_.name_of(host), report.reason), SIGTERM);
}

void Job::note(HostId host, const control::Leaving&) {
  constexpr const char* cause = "its daemon was told to stop";
  lost_hosts_.insert(host);
  if (!roster_.has_ranks_on(host) && !ending_) return give_up(host, cause);
  lose_host(host, cause);
}

void Job::note(HostId host, const control::Done&) { part_with(host, "its daemon ended"); }

void Job::note(HostId host, const control::Petitioned& report) {
  rank_of(host, report.index);
  const Petitioner petitioner{report.index, report.petition.ticket};
  if (const auto* const request = std::get_if<control::Request>(&report.petition.wish)) {
    agenda_.submit(*request, petitioner);
  } else {
    hear(petitioner, std::get<control::ResizeWord>(report.petition.wish));
  }
}

void Job::note(HostId, const control::StepDoneBy& report) {
  Operation* const operation = agenda_.find(report.done.operation);
  if (operation) operation->on_step_done(report.index, report.done);
}

void Job::note(HostId, const control::StandingOf& report) {
  if (report.index < roster_.ranks.size()) effects_.rank_answered(report.index, report.standing);
}

void Job::note(HostId host, const control::TransitReport& report) {
  if (Operation* const operation = agenda_.find(report.operation)) {
    operation->on_transit(host, report);
  }
}

// Operations.

control::OperationId Job::submit(control::Request request) {
  return agenda_.submit(std::move(request), {});
}

void Job::on_stored(const Stored& stored) {
  if (Operation* const operation = agenda_.find(stored.operation)) operation->on_stored(stored);
  advance();
}

// This is asked between operations. Then ranks may leave MPI_Finalize, which needs channels.
const char* Job::closed_because() {
  if (ending_) return awaits_recovery_ ? "the job has had a failure" : "the job is ending";
  all_finishing_ |= working_ranks_ == 0 && !roster_.paused;
  let_ranks_finish();
  return all_finishing_ ? "the job is finishing" : nullptr;
}

void Job::conclude(const Operation& operation) {
  restarting_ = false;
  for (const int signal : std::exchange(held_signals_, {})) send_all(control::Signal{signal});
  for (const auto& [petitioner, outcome] : std::exchange(held_verdicts_, {})) {
    answer(petitioner, outcome);
  }
  if (operation.sequel() == Operation::Sequel::stop) {
    end(stopped_status, operation.event().value_or(Event{}).words + ", and stops", SIGKILL);
  } else if (operation.sequel() == Operation::Sequel::end) {
    std::string message = "cannot restart the job:";
    for (const std::string& cause : operation.outcome().causes) message += "\n  " + cause;
    end(1, message, SIGKILL);
  }
}

void Job::answer(const Petitioner& petitioner, const control::Outcome& outcome) {
  if (ranks_stand()) return held_verdicts_.push_back({petitioner, outcome});
  const Rank& rank = roster_.ranks[petitioner.index];
  if (rank.ended() || !roster_.host(rank.host).reachable()) return;
  effects_.send(rank.host, control::VerdictFor{petitioner.index, {petitioner.ticket, outcome}});
}

void Job::lose_in_transit(std::uint32_t index, const std::string& cause) {
  if (roster_.ranks[index].exited) return;
  record_failure(1, text("rank {} was lost on its way: {}", index, cause));
  lose_rank(index);
  count_exit(index);
}

// From outside.

void Job::pass_signal(int signal) {
  const bool suspends = signal == SIGSTOP || signal == SIGCONT;
  if (!suspends && agenda_.running() && agenda_.running()->holds_signals()) {
    return held_signals_.push_back(signal);
  }
  send_all(control::Signal{signal});
}

void Job::time_out() {
  std::string standing =
      rank_list(roster_.all_ranks()) + (roster_.paused ? " paused" : " still running");
  for (const Host& host : roster_.hosts) {
    if (host.state == Host::State::launching) standing = text("no answer from {}", host.spec.name);
  }
  end(timeout_status, "the job reached its timeout, with " + standing, SIGTERM);
}

void Job::end(int status, const std::string& message, int signal) {
  if (ending_) return;
  status_ = status;
  if (!message.empty()) effects_.tell_user(message);
  effects_.happened({"ending", message.empty() ? "the job is ending" : message});
  stop_daemons(signal);
}

void Job::kill() { stop_daemons(SIGKILL); }

void Job::abandon_hosts() {
  for (std::uint32_t id = 0; id < roster_.hosts.size(); ++id) {
    if (roster_.hosts[id].reachable()) abandon(HostId{id});
  }
}

void Job::abandon(HostId host) {
  effects_.tell_user(
      text("host {} does not answer; processes may be left there", roster_.name_of(host)));
  if (roster_.has_ranks_on(host)) status_ = status_.value_or(1);
  lost_hosts_.insert(host);
  give_up(host, {});
}

// Ranks.

Job::Rank& Job::rank_of(HostId host, std::uint32_t index) {
  if (index >= roster_.ranks.size() || roster_.ranks[index].host != host) {
    fail(ErrorClass::intern, "its daemon spoke for rank {}, which is not its own", index);
  }
  return roster_.ranks[index];
}

void Job::send_all(const control::Order& order) {
  for (std::uint32_t id = 0; id < roster_.hosts.size(); ++id) {
    if (roster_.hosts[id].reachable()) effects_.send(HostId{id}, order);
  }
}

void Job::answer_askers(const control::Location& location) {
  for (const HostId asker : directory_.take_askers(location.process)) {
    if (asker == abroad || roster_.host(asker).reachable()) effects_.send(asker, location);
  }
}

void Job::record_failure(int status, const std::string& message) {
  if (ending_) return;
  status_ = status_.value_or(status);
  // What a handler of SIGTERM wrote would be missing from an undisturbed run.
  if (on_failure_ == JobSpec::OnFailure::restart) {
    awaits_recovery_ = true;
    effects_.tell_user(message);
    effects_.happened({"recovering", message});
    return stop_daemons(SIGKILL);
  }
  if (on_failure_ == JobSpec::OnFailure::abort || !running())
    return end(*status_, message, SIGTERM);
  effects_.tell_user(message + "; the job goes on");
}

// Follows record_failure, so that ranks which are to be ended get their signal before the news.
void Job::lose_rank(std::uint32_t index) {
  Rank& rank = roster_.ranks[index];
  if (rank.finalized || std::exchange(rank.lost, true)) return;
  const ProcessId process{roster_.job, index};
  directory_.take_askers(process);
  losses_.push_back(directory_.end(process, rank.host, Fate::lost));
  // In a job without MPI, all ranks may fail one by one, and nobody needs to hear of it.
  if (uses_mpi_) send_all(losses_.back());
  effects_.send(abroad, losses_.back());
  effects_.process_gone(index);
  stop_working(rank);
  if (ending_) return;
  effects_.happened(
      {"rank-lost", roster_.describe(index) + " is lost", {index}, roster_.name_of(rank.host)});
  note_end(index);
}

void Job::fail_absentees() {
  if (!uses_mpi_) return;
  for (const std::uint32_t index : std::exchange(absentees_, {})) {
    record_failure(
        1, roster_.describe(index) + " exited without calling MPI_Init, which other ranks call");
    lose_rank(index);
  }
}

void Job::stop_working(Rank& rank) {
  if (!std::exchange(rank.working, false)) return;
  --working_ranks_;
  if (!rank.retiring) worlds_.remove_worker(rank.world);
}

void Job::note_end(std::uint32_t index) {
  roster_.leaving.erase(index);
  if (Operation* const operation = agenda_.running()) operation->on_rank_ended(index);
}

void Job::count_exit(std::uint32_t index) {
  Rank& rank = roster_.ranks[index];
  stop_working(rank);
  roster_.note_exit(index);
  if (rank.finalized && is_open()) forget_rank(index);
  if (roster_.present.empty() && !ending_) {
    effects_.happened({"ending", "all ranks have ended"});
    stop_daemons(0);
  }
  note_end(index);
}

void Job::stop_daemons(int signal) {
  ending_ = true;
  if (Operation* const operation = agenda_.running()) operation->cancel();
  effects_.set_timer(effects_.now());  // to answer for it, and for those that wait
  while (!roster_.candidates.empty()) dismiss(roster_.candidates.begin()->first);
  send_all(control::End{signal});
  for (std::uint32_t id = 0; id < roster_.hosts.size(); ++id) {
    if (roster_.hosts[id].state == Host::State::launching) give_up(HostId{id}, {});
  }
}

}  // namespace shoal::runtime
