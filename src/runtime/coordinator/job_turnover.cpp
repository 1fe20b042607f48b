// The part of a Job that deals with candidates, and with ranks that come and go while it runs.
#include <map>

#include "base/text.hpp"
#include "base/words.hpp"
#include "runtime/coordinator/job.hpp"

namespace shoal::runtime {

// Ranks.

std::uint32_t Job::enrol(Rank rank) {
  ++working_ranks_;
  if (!rank.retiring) worlds_.add_worker(rank.world);
  return roster_.add_rank(std::move(rank));
}

void Job::retire(std::uint32_t index) {
  Rank& rank = roster_.ranks[index];
  if (rank.working && !std::exchange(rank.retiring, true)) worlds_.remove_worker(rank.world);
}

void Job::let_ranks_finish() {
  if (roster_.paused || ending_) return;
  std::map<HostId, control::LetFinish> orders;
  for (const std::uint32_t index : worlds_.take_ready()) {
    Rank& rank = roster_.ranks[index];
    if (rank.ended()) continue;
    rank.dismissed = true;
    roster_.leaving.insert(index);
    orders[rank.host].indices.push_back(index);
  }
  for (const auto& [host, order] : orders) {
    if (roster_.host(host).reachable()) effects_.send(host, order);
  }
}

// Only its entry in the roster stays, so that a job can spawn without end.
void Job::forget_rank(std::uint32_t index) {
  Rank& rank = roster_.ranks[index];
  rank.has_left = true;
  rank.program.reset();
  directory_.erase({roster_.job, index});
  effects_.process_gone(index);
  if (roster_.host(rank.host).reachable()) effects_.send(rank.host, control::Dismiss{index});
}

void Job::note(HostId host, const control::Reseated& report) {
  roster_.host(host).crowded = report.crowded;
}

// Its operation lasts until this report comes, or the host is given up.
void Job::note(HostId, const control::Relieved& report) {
  if (Operation* const operation = agenda_.running()) operation->on_relieved(report);
}

void Job::hear(const Petitioner& petitioner, const control::ResizeWord& word) {
  if (const auto* const range = std::get_if<control::resizing::Declare>(&word)) {
    std::optional<Malleable>& malleable = roster_.malleable;
    // After a restart, the same rank may say it again.
    if (malleable && malleable->work.front() != petitioner.index &&
        roster_.ranks[malleable->work.front()].working) {
      return answer(petitioner, {ErrorClass::other, {"other ranks of the job have called it"}});
    }
    malleable = {range->least, range->most};
    for (const std::uint32_t index : roster_.present) {
      if (roster_.ranks[index].world == petitioner.index) malleable->work.push_back(index);
    }
    return answer(petitioner, {});
  }
  if (agenda_.running() && agenda_.running()->takes(petitioner, word)) return;
  const bool is_claim = std::holds_alternative<control::resizing::Claim>(word);
  answer(petitioner, {is_claim ? ErrorClass::other : ErrorClass::success});
}

// Candidates.

void Job::note(HostId, const control::Launched& report) {
  const auto entry = roster_.candidates.find(report.index);
  if (entry == roster_.candidates.end()) return;
  entry->second.crowded = report.crowded;
  if (!report.failure.empty()) lose_candidate(report.index, "did not start: " + report.failure);
}

void Job::lose_candidate(std::uint32_t index, const std::string& cause) {
  const auto entry = roster_.candidates.find(index);
  if (entry == roster_.candidates.end()) return;
  const Roster::Candidate candidate = entry->second;
  const std::string words =
      text("{} on {} {}{}",
           candidate.is_standby ? "a standby" : in_quotes(candidate.program->command.at(0)),
           roster_.name_of(candidate.host), printable_lines(cause),
           candidate.joined || !cause.starts_with("exited") ? "" : " before MPI_Init");
  dismiss(index);
  if (candidate.is_standby) effects_.tell_user(words + "; the job goes on");
  if (Operation* const operation = agenda_.running()) operation->on_candidate_lost(index, words);
}

void Job::dismiss(std::uint32_t candidate) {
  const auto entry = roster_.candidates.extract(candidate);
  if (!entry) return;
  const HostId host = entry.mapped().host;
  if (roster_.host(host).reachable()) effects_.send(host, control::Dismiss{candidate});
  effects_.process_gone(candidate);
}

// Hosts.

void Job::note(HostId id, const control::Evicted&) {
  Host& host = roster_.host(id);
  if (!is_open() || host.standing != Host::Standing::member) return;
  host.standing = Host::Standing::evicted;
  agenda_.submit_own(control::request::Drain{host.spec.name},
                     text("the daemon on {} got SIGTERM, but the host is kept", host.spec.name));
}

}  // namespace shoal::runtime
