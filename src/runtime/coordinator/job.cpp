#include "runtime/coordinator/job.hpp"

#include <cstring>

#include "base/error.hpp"
#include "base/words.hpp"
#include "runtime/io/child.hpp"

namespace shoal::runtime {
namespace {

using control::Fate;

// Such as "ranks 0-3,7", or "500 ranks" if the list would be long.
std::string rank_list(const std::vector<std::uint32_t>& indices) {
  constexpr std::size_t length_max = 60;
  const std::string list = ranges_text(indices);
  if (list.size() > length_max) return text("{} ranks", indices.size());
  return (indices.size() == 1 ? "rank " : "ranks ") + list;
}

std::string exit_cause(const control::Exited& exit) {
  if (exit.signal == 0) return text("exited with status {}", exit.status);
  return text("was killed by signal {} ({}, {})", exit.signal, signal_name(exit.signal),
              ::strsignal(exit.signal));
}

// A rank's text, of any number of lines, made safe for a terminal.
std::string printable_lines(std::string_view words) {
  std::string result;
  for (std::size_t start = 0, end = 0; start < words.size(); start = end + 1) {
    end = std::min(words.find('\n', start), words.size());
    result += (start == 0 ? "" : "\n  ") + printable(words.substr(start, end - start));
  }
  return result;
}

}  // namespace

Job::Job(const JobSpec& spec, std::uint32_t id, Effects& effects)
    : id_(id),
      survives_failures_(spec.on_failure == JobSpec::OnFailure::keep_going),
      effects_(effects),
      working_ranks_(spec.ranks.size()),
      live_ranks_(spec.ranks.size()) {
  for (const HostSpec& host : spec.hosts) hosts_.push_back({.name = printable(host.name)});
  for (const RankSpec& rank : spec.ranks) ranks_.push_back({.host = rank.host});
}

void Job::begin() {
  for (const Rank& rank : ranks_) {
    Host& host = host_at(rank.host);
    if (host.state != Host::State::unused) continue;
    host.state = Host::State::launching;
    ++live_hosts_;
    ++unprepared_hosts_;
    effects_.start_daemon(rank.host);
  }
}

void Job::connected(HostId host) { host_at(host).state = Host::State::connected; }

void Job::disconnected(HostId id, const std::string& cause) {
  Host& host = host_at(id);
  if (host.state == Host::State::gone) return;
  const bool never_came = host.state == Host::State::launching;
  retire(host);
  if (!never_came) return lose_host(id, cause);
  end(1, text("cannot start on host {}: {}", host.name, printable_lines(cause)), SIGTERM);
}

void Job::handle(HostId host, const control::Prepared& report) {
  if (host_at(host).state != Host::State::connected) return;
  host_at(host).state = Host::State::prepared;
  crowded_ |= report.crowded;
  if (--unprepared_hosts_ > 0 || ending_) return;
  started_ = true;
  send_all(control::Start{crowded_});
}

void Job::handle(HostId host, const control::Joined& report) {
  rank_of(host, report.index).joined = true;
  uses_mpi_ = true;
  fail_absentees();
}

void Job::handle(HostId host, const control::Location& report) {
  rank_of(host, report.process.index);
  answer_askers(directory_.publish(
      {{id_, report.process.index}, Fate::running, report.epoch, host, report.address}));
}

void Job::handle(HostId host, const control::Lookup& report) {
  if (report.process.job != id_ || report.process.index >= ranks_.size()) {
    effects_.send(host, control::Location{report.process, Fate::lost, 0, {}, {}});
  } else if (const control::Location* known = directory_.find(report.process)) {
    effects_.send(host, *known);
  } else {
    directory_.await(report.process, host);
  }
}

void Job::handle(HostId host, const control::BeganFinishing& report) {
  stop_working(rank_of(host, report.index));
}

void Job::handle(HostId host, const control::Finalized& report) {
  Rank& rank = rank_of(host, report.index);
  rank.finalized = true;
  stop_working(rank);
  effects_.send(host, control::Release{report.index});
  answer_askers(directory_.end({id_, report.index}, host, Fate::finalized));
}

void Job::handle(HostId host, const control::Aborted& report) {
  if (rank_of(host, report.index).lost) return;
  // An exit status has eight bits, and a code such as 256 must not pass for success.
  const int code = report.abort.status;
  const int status = code != 0 && (code & 0xff) == 0 ? 1 : code & 0xff;
  const std::string reason = printable_lines(report.abort.reason);
  end(status,
      text("{} aborted the job with code {}{}{}", describe(report.index), code,
           reason.empty() ? "" : ": ", reason),
      SIGTERM);
}

void Job::handle(HostId host, const control::Vanished& report) {
  if (rank_of(host, report.index).lost || ending_) return;
  record_failure(1, describe(report.index) + " ended without calling MPI_Finalize");
  lose_rank(report.index);
}

void Job::handle(HostId host, const control::Exited& report) {
  Rank& rank = rank_of(host, report.index);
  if (rank.exited) return;
  const int status = report.signal != 0 ? 128 + report.signal : report.status;
  const auto account = [&](std::string_view circumstance) {
    return text("{} {}{}", describe(report.index), exit_cause(report), circumstance);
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
  count_exit(rank);
}

void Job::handle(HostId, const control::Remark& report) { effects_.tell_user(report.words); }

void Job::handle(HostId host, const control::Trouble& report) {
  end(report.status, text("on {}: {}", host_at(host).name, report.reason), SIGTERM);
}

void Job::handle(HostId host, const control::Leaving&) {
  lose_host(host, "its daemon was told to stop");
}

void Job::handle(HostId host, const control::Done&) { disconnected(host, "its daemon ended"); }

void Job::pass_signal(int signal) { send_all(control::Signal{signal}); }

void Job::time_out() {
  std::vector<std::uint32_t> running;
  for (std::uint32_t index = 0; index < ranks_.size(); ++index) {
    if (!ranks_[index].exited) running.push_back(index);
  }
  std::string standing = rank_list(running) + " still running";
  for (const Host& host : hosts_) {
    if (host.state == Host::State::launching) standing = text("no answer from {}", host.name);
  }
  end(timeout_status, "the job reached its timeout, with " + standing, SIGTERM);
}

void Job::end(int status, const std::string& message, int signal) {
  if (ending_) return;
  status_ = status;
  if (!message.empty()) effects_.tell_user(message);
  stop_daemons(signal);
}

void Job::kill() { stop_daemons(SIGKILL); }

void Job::abandon_hosts() {
  for (Host& host : hosts_) {
    if (!host.reachable()) continue;
    effects_.tell_user(text("host {} does not answer; processes may be left there", host.name));
    status_ = status_.value_or(1);
    retire(host);
  }
}

Job::Rank& Job::rank_of(HostId host, std::uint32_t index) {
  if (index >= ranks_.size() || ranks_[index].host != host) {
    fail(ErrorClass::intern, "its daemon spoke for rank {}, which is not its own", index);
  }
  return ranks_[index];
}

std::string Job::describe(std::uint32_t index) {
  return text("rank {} on {}", index, host_at(ranks_[index].host).name);
}

void Job::send_all(const control::Order& order) {
  for (std::uint32_t id = 0; id < hosts_.size(); ++id) {
    if (hosts_[id].reachable()) effects_.send(HostId{id}, order);
  }
}

void Job::answer_askers(const control::Location& location) {
  for (const HostId asker : directory_.take_askers(location.process)) {
    if (host_at(asker).reachable()) effects_.send(asker, location);
  }
}

void Job::record_failure(int status, const std::string& message) {
  if (ending_) return;
  status_ = status_.value_or(status);
  if (!survives_failures_ || !started_) return end(*status_, message, SIGTERM);
  effects_.tell_user(message + "; the job goes on");
}

// Follows record_failure, so that ranks which are to be ended get their signal before the news.
void Job::lose_rank(std::uint32_t index) {
  Rank& rank = ranks_[index];
  if (rank.finalized || std::exchange(rank.lost, true)) return;
  const ProcessId process{id_, index};
  directory_.take_askers(process);
  send_all(directory_.end(process, rank.host, Fate::lost));
  stop_working(rank);
}

void Job::fail_absentees() {
  if (!uses_mpi_) return;
  for (const std::uint32_t index : std::exchange(absentees_, {})) {
    record_failure(1, describe(index) + " exited without calling MPI_Init, which other ranks call");
    lose_rank(index);
  }
}

void Job::lose_host(HostId host, const std::string& cause) {
  if (ending_) return;
  std::vector<std::uint32_t> victims;
  for (std::uint32_t index = 0; index < ranks_.size(); ++index) {
    if (ranks_[index].host == host && !ranks_[index].exited) victims.push_back(index);
  }
  if (victims.empty()) return;
  record_failure(1, text("lost host {}, with {}: {}", host_at(host).name, rank_list(victims),
                         printable_lines(cause)));
  for (const std::uint32_t index : victims) {
    lose_rank(index);
    count_exit(ranks_[index]);
  }
}

void Job::retire(Host& host) {
  host.state = Host::State::gone;
  --live_hosts_;
}

void Job::stop_working(Rank& rank) {
  if (!std::exchange(rank.working, false)) return;
  if (--working_ranks_ == 0) send_all(control::AllFinishing{});
}

void Job::count_exit(Rank& rank) {
  stop_working(rank);
  rank.exited = true;
  if (--live_ranks_ == 0 && !ending_) stop_daemons(0);
}

void Job::stop_daemons(int signal) {
  ending_ = true;
  send_all(control::End{signal});
  for (std::uint32_t id = 0; id < hosts_.size(); ++id) {
    if (hosts_[id].state != Host::State::launching) continue;
    retire(hosts_[id]);
    effects_.cancel_daemon(HostId{id});
  }
}

}  // namespace shoal::runtime
