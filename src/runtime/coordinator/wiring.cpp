// The part of a Coordinator that passes what one of its parts says on to the others.
#include <csignal>
#include <cstring>

#include "base/text.hpp"
#include "runtime/coordinator/coordinator.hpp"

namespace shoal::runtime {
namespace {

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

}  // namespace

// The job's effects.

void Coordinator::set_timer(Instant when) {
  job_timer_.set(when - Clock::now(), [this] {
    job_->on_timer();
    advance();
  });
}

void Coordinator::start_daemon(HostId host) {
  if (adoption_ && !job_->roster().started) return await_adopting_daemon(host);
  fleet_.launch(host, name_of(host), loans_.is_lent(name_of(host)) ? &loans_ : nullptr);
}

void Coordinator::await_adopting_daemon(HostId host) {
  if (host == HostId{}) return fleet_.launch_on_own_host(host, name_of(host));
  adoption_.value().send_summons(fleet_.invite(host, name_of(host)));
}

void Coordinator::cancel_daemon(HostId host) {
  fleet_.cancel(host);
  input_.forget(host);
}

bool Coordinator::daemon_lingers(HostId host) const { return fleet_.launcher_runs(host); }

void Coordinator::send(HostId host, const control::Order& order) {
  if (host == abroad) return embassy_->tell_visitors(std::get<control::Location>(order));
  if (const auto* const end = std::get_if<control::End>(&order)) {
    return fleet_.send(host, control::End{end->signal, job_->exit_status()});
  }
  fleet_.send(host, order);
}

void Coordinator::process_gone(std::uint32_t index) {
  output_.forget(index);
  if (separate_errors_) separate_errors_->forget(index);
  if (!control::is_candidate(index)) embassy_->rank_gone(index);
}

void Coordinator::tell_user(const std::string& message) { crashes_.tell(message); }

void Coordinator::hold_input(std::uint32_t index) {
  if (job_->roster().ranks[index].role.reads_input) input_.hold();
}

void Coordinator::follow_input(std::uint32_t index, HostId, HostId to) {
  const Roster::Rank& rank = job_->roster().ranks[index];
  if (rank.role.reads_input) input_.follow(rank.ended() ? std::nullopt : std::optional(to));
}

// Checkpoints.

void Coordinator::open_checkpoint(control::OperationId operation, const std::string& destination,
                                  bool dry_run) {
  // So the checkpoint has all that was sent before it, and nothing else.
  if (!std::exchange(holds_input_, true)) input_.hold();
  checkpoints_.open(operation, destination, dry_run);
}

void Coordinator::commit_checkpoint(control::OperationId operation, const SavedJob& saved) {
  SavedJob whole = saved;
  whole.ports = embassy_->record();
  JobSpec present = present_spec(spec_, job_->roster(), saved);
  checkpoints_.commit(operation, present, whole);
  if (!recovery_) return;
  if (present.restart) whole.hold_on_build = present.restart->hold_on_build;
  present.restart = std::move(whole);
  committing_ = std::move(present);
}

void Coordinator::abandon_checkpoint() {
  checkpoints_.abandon();
  if (!committing_) release_input();
}

void Coordinator::release_input() {
  if (std::exchange(holds_input_, false)) input_.follow(std::nullopt);
}

// A commit counts even if a failure has cut its operation short.
void Coordinator::stored(const Stored& result) {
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

// News of the job.

void Coordinator::operation_advanced(control::OperationId operation, const char* step,
                                     std::uint64_t bytes) {
  commands_->operation_advanced(operation, step, bytes);
  if (timeline_) timeline_->operation_advanced(operation, step);
}

void Coordinator::operation_ended(control::OperationId operation, const control::Outcome& outcome) {
  commands_->operation_ended(operation, outcome);
  standing_orders_.operation_ended(operation, outcome);
  loans_.operation_ended(operation, outcome);
}

void Coordinator::happened(const Event& event) {
  commands_->happened(event);
  if (timeline_) timeline_->happened(event);
}

void Coordinator::rank_answered(std::uint32_t index, const control::Standing& standing) {
  commands_->rank_answered(index, standing);
}

void Coordinator::tell_of_deadlock(const Explanation& explanation) {
  if (job_->ending()) return;
  tell_user(explanation.words() + "\n  It is left running, for a debugger or `shoal why`.");
  const bool has_cause = !explanation.findings.empty();
  happened({"deadlocked", has_cause ? explanation.findings[0].words : explanation.verdict});
}

// Daemons and launchers.

// Only a daemon of the job's start has ranks to start. Others come to it by transit.
void Coordinator::daemon_connected(HostId host) {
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

void Coordinator::daemon_reported(HostId host, const control::Report& report) {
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

void Coordinator::daemon_lost(HostId host, const std::string& cause) {
  input_.forget(host);
  job_->disconnected(host, cause);
  advance();
}

void Coordinator::daemon_fell_silent(HostId host) {
  input_.forget(host);
  job_->fell_silent(host);
  advance();
}

void Coordinator::launcher_ended(control::Ticket ticket, const std::string& cause) {
  fleet_.launcher_ended(ticket, cause);
}

void Coordinator::launcher_exited() {
  job_->on_timer();
  advance();
}

// Output and the trace.

void Coordinator::output_taken(const control::OutputTaken& receipt) {
  if (receipt.index < job_->roster().ranks.size()) return send(host_of(receipt.index), receipt);
  if (const auto* const candidate = find_candidate(receipt.index)) send(candidate->host, receipt);
}

void Coordinator::output_written() { advance(); }

void Coordinator::output_failed(int fd, int error) {
  if (error == EPIPE) {
    own_status_ = 128 + SIGPIPE;
    return job_->end(own_status_, "", SIGTERM);
  }
  own_status_ = 1;
  tell_user(text("cannot write to standard {}: {}; the rest of it is discarded",
                 fd == STDOUT_FILENO ? "output" : "error", std::strerror(error)));
}

void Coordinator::collect_traces() {
  if (phase_ == Phase::running) job_->inquire({});
}

void Coordinator::trace_failed(const std::string& cause) {
  own_status_ = 1;
  tell_user(cause + "; the rest of it is discarded");
  advance();
}

void Coordinator::trace_closed(const std::set<std::uint32_t>& full_ranks) {
  if (!full_ranks.empty()) {
    tell_user(
        text("the trace of {} ends early; raise SHOAL_TRACE_EVENTS from {}, or choose a part "
             "with MPI_Pcontrol",
             rank_list({full_ranks.begin(), full_ranks.end()}), settings_.trace_events));
  }
  advance();
}

const Roster::Candidate* Coordinator::find_candidate(std::uint32_t index) const {
  const auto entry = job_->roster().candidates.find(index);
  return entry == job_->roster().candidates.end() ? nullptr : &entry->second;
}

}  // namespace shoal::runtime
