// A Job's set-up, its directory and its operations. The other parts are in job_*.cpp.
#include "runtime/coordinator/job.hpp"

#include <csignal>

#include "base/error.hpp"

namespace shoal::runtime {

using control::Fate;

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

// Reports.

void Job::handle(HostId host, const control::Report& report) {
  if (!roster_.host(host).reachable()) return;
  std::visit([&](const auto& what) { note(host, what); }, report);
  advance();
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

void Job::note(HostId, const control::Remark& report) { effects_.tell_user(report.words); }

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
    end(1, "cannot restart the job:" + cause_lines(operation.outcome()), SIGKILL);
  }
}

void Job::answer(const Petitioner& petitioner, const control::Outcome& outcome) {
  if (ranks_stand()) return held_verdicts_.push_back({petitioner, outcome});
  const Rank& rank = roster_.ranks[petitioner.index];
  if (rank.ended() || !roster_.host(rank.host).reachable()) return;
  effects_.send(rank.host, control::VerdictFor{petitioner.index, {petitioner.ticket, outcome}});
}

// From outside.

void Job::pass_signal(int signal) {
  const bool suspends = signal == SIGSTOP || signal == SIGCONT;
  if (!suspends && agenda_.running() && agenda_.running()->holds_signals()) {
    return held_signals_.push_back(signal);
  }
  send_all(control::Signal{signal});
}

// Helpers.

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

}  // namespace shoal::runtime
