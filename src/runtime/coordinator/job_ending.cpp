// The part of a Job that judges how ranks end, and decides when the job ends and with what status.
#include <algorithm>
#include <cstring>

#include "base/text.hpp"
#include "runtime/coordinator/job.hpp"
#include "runtime/io/child.hpp"

namespace shoal::runtime {
namespace {

std::string exit_cause(const control::Exited& exit) {
  if (exit.signal == 0) return text("exited with status {}", exit.status);
  return text("was killed by signal {} ({}, {})", exit.signal, signal_name(exit.signal),
              ::strsignal(exit.signal));
}

}  // namespace

// Ranks.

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
    const char* const remedy = status == 0 ? "; every rank must call it before it exits" : "";
    record_failure(std::max(status, 1),
                   account(premature ? " without calling MPI_Finalize" : "") + remedy);
    lose_rank(report.index);
  } else {
    absentees_.push_back(report.index);
    fail_absentees();
  }
  count_exit(report.index);
}

void Job::lose_in_transit(std::uint32_t index, const std::string& cause) {
  if (roster_.ranks[index].exited) return;
  record_failure(1, text("rank {} was lost on its way: {}", index, cause));
  lose_rank(index);
  count_exit(index);
}

void Job::fail_absentees() {
  if (!uses_mpi_) return;
  for (const std::uint32_t index : std::exchange(absentees_, {})) {
    record_failure(
        1, roster_.describe(index) +
               " exited without calling MPI_Init, which other ranks call; all of them must");
    lose_rank(index);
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
  losses_.push_back(directory_.end(process, rank.host, control::Fate::lost));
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

// The job.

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
