// The part of a Job that follows each host's daemon, from its launch to its end or loss.
#include <csignal>

#include "base/text.hpp"
#include "runtime/coordinator/job.hpp"

namespace shoal::runtime {
namespace {

// 255 is ssh's own status, and 127 that of a shell which lacks the daemon.
const char* remedy_for_launch(const std::string& cause) {
  if (cause.starts_with("ssh exited with status 255")) {
    return "\n  Check the name, and that ssh logs in there without a prompt; ssh-copy-id sets that "
           "up.";
  }
  if (cause.starts_with("ssh exited with status 127")) {
    return "\n  Install Shoal at the same path on every host.";
  }
  return cause.starts_with("cannot run '") ? "; install it, or name another with -launcher-exec"
                                           : "";
}

}  // namespace

// Starting.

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

// Parting.

void Job::disconnected(HostId host, const std::string& cause) {
  lost_hosts_.insert(host);
  part_with(host, cause);
  advance();
}

void Job::fell_silent(HostId host) {
  if (ending_) abandon(host);
  disconnected(host, text("it has been silent for {} s", settings_.host_timeout.count()));
}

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

void Job::give_up(HostId host, const std::string& cause) {
  if (!roster_.host(host).live()) return;
  effects_.cancel_daemon(host);
  part_with(host, cause);
}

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

void Job::part_with(HostId id, const std::string& cause) {
  Host& host = roster_.host(id);
  if (!host.live()) return;
  const bool never_came = host.state == Host::State::launching;
  host.state = Host::State::gone;
  --live_hosts_;
  if (!ending_) lost_hosts_.insert(id);
  if (roster_.started || !never_came) return lose_host(id, cause);
  const std::string message = text("cannot start on host {}: {}{}", host.spec.name,
                                   printable_lines(cause), remedy_for_launch(cause));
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

Job::Past Job::past() const {
  Past past{roster_.hosts, roster_.first_hosts, agenda_.last_id()};
  for (Host& host : past.hosts) host.state = Host::State::unused;
  for (const HostId host : lost_hosts_) {
    if (roster_.host(host).state == Host::State::unused) continue;  // it has been added again
    past.hosts[static_cast<std::size_t>(host)].state = Host::State::gone;
  }
  return past;
}

}  // namespace shoal::runtime
