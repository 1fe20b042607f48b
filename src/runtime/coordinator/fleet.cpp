#include "runtime/coordinator/fleet.hpp"

#include "base/error.hpp"
#include "runtime/io/blocking.hpp"
#include "runtime/io/child.hpp"
#include "runtime/rank_environment.hpp"

namespace shoal::runtime {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t launching_max = 64;  // but for those that deputies start
constexpr auto launch_time_max = 60s;

}  // namespace

Fleet::Fleet(EventLoop& loop, LauncherSpec launcher, const Settings& settings, Listener& listener)
    : loop_(loop),
      launcher_(std::move(launcher)),
      network_(settings.netmask),
      // An operation that waits for these hosts must have time left for a second try.
      deputy_patience_(std::min<Clock::duration>(settings.operation_timeout, launch_time_max) / 2),
      beat_period_(Silence::period_for(settings.host_timeout)),
      fanout_(settings.launch_fanout),
      listener_(listener),
      secret_(random_token<Secret>()),
      daemon_program_(installation_prefix() / "libexec" / "shoal-daemon"),
      pool_(loop,
            [this](control::Ticket ticket, const std::string& how, const std::string& words) {
              const auto entry = launchers_.find(ticket);
              if (entry != launchers_.end() && entry->second.daemon->ticket == ticket) {
                entry->second.daemon->last_words = words;
              }
              launcher_ended(ticket, how);
            }),
      deputies_(
          loop, fanout_, [this](control::Ticket ticket) { launcher_ended(ticket, {}); },
          [this] { launch_queued(); }),
      next_launch_(loop),
      deputy_watch_(loop),
      silence_watch_(loop) {
  if (beat_period_ > 0s) listen_for_silence();
}

void Fleet::renew() {
  winding_down_ = false;
  secret_ = random_token<Secret>();
  door_.reset();
}

// Launching.

void Fleet::launch(HostId host, const std::string& name, Lender* lender) {
  Daemon& daemon = daemons_.try_emplace(host, loop_, host, name).first->second;
  daemon.lender = lender;
  daemon.state = Daemon::State::queued;
  daemon.ticket = 0;
  daemon.last_words.clear();
  queue_.push_back(&daemon);
  launch_soon();
}

void Fleet::launch_on_own_host(HostId host, const std::string& name) {
  launch(host, name);
  daemons_.at(host).is_here = true;
}

std::string Fleet::invite(HostId host, const std::string& name) {
  Daemon& daemon = daemons_.try_emplace(host, loop_, host, name).first->second;
  const control::Summons summons = summons_for(daemon, false);
  await_call(daemon, summons, {&daemon});
  // It has no launcher.
  launchers_.erase(daemon.ticket);
  --undelegated_launchers_;
  return summons_bytes(summons);
}

void Fleet::launch_soon() {
  next_launch_.set(0s, [this] { launch_queued(); });
}

void Fleet::launch_queued() {
  while (!queue_.empty()) {
    Daemon& daemon = *queue_.front();
    queue_.pop_front();
    try {
      if (daemon.state == Daemon::State::queued && !try_to_launch(daemon)) {
        return queue_.push_front(&daemon);
      }
    } catch (const Error& error) {
      lose(daemon, error.what());
    }
  }
  if (!callers_.empty()) return;
  door_.reset();
  deputies_.dismiss_the_idle();
}

// False if it has to wait.
bool Fleet::try_to_launch(Daemon& daemon) {
  using Kind = LauncherSpec::Kind;
  const Kind kind = kind_for(launcher_, daemon.name);
  if (!daemon.lender &&
      (daemon.is_here || kind == Kind::local || local_host_.answers_to(daemon.name))) {
    launch_here(daemon);
    return true;
  }
  // A step ends with its srun, so the host that ran that could never leave.
  if (fanout_ > 0 && !daemon.lender && kind != Kind::slurm) return launch_in_tree(daemon);
  if (callers_.size() - delegated_callers_ >= launching_max) return false;
  const control::Summons summons = summons_for(daemon, false);
  if (daemon.lender) {
    daemon.lender->run_launcher(summons.ticket, daemon.name, daemon_program_,
                                summons_bytes(summons));
  } else {
    pool_.run(summons.ticket, remote_command(launcher_, daemon.name, daemon_program_),
              summons_bytes(summons));
  }
  await_call(daemon, summons, {&daemon, daemon.lender});
  return true;
}

void Fleet::launch_here(Daemon& daemon) {
  auto [ours, theirs] = make_socket_pair();
  control::Summons summons{daemon.host, secret_, {}, 0};
  summons.beat_period_ms = beat_period_.count();
  if (!write_all(ours.get(), summons_bytes(summons))) fail_with_errno("cannot write to the daemon");
  daemon.ran_here = true;
  pool_.run(daemon.ticket = ++last_ticket_, plain_command({daemon_program_}), theirs);
  launchers_[daemon.ticket] = {&daemon};
  ++undelegated_launchers_;
  connect(daemon, std::move(ours));
}

bool Fleet::launch_in_tree(Daemon& daemon) {
  LaunchCommand command = remote_command(launcher_, daemon.name, daemon_program_);
  const std::size_t own_room = fanout_ - std::min(fanout_, undelegated_launchers_);
  // There are twice as many deputies as needed, so that a slow one holds nobody up.
  const control::Summons summons = summons_for(
      daemon, queue_.size() >= std::max<std::size_t>(own_room, 1) + deputies_.room() / 2);
  if (own_room == 0) {
    if (const std::optional<control::Ticket> deputy = deputies_.run({command.words, summons})) {
      await_call(daemon, summons, {&daemon, nullptr, *deputy});
      return true;
    }
    if (deputies_.any_expected()) return false;
  }
  if (callers_.size() - delegated_callers_ >= launching_max) return false;
  pool_.run(summons.ticket, std::move(command), summons_bytes(summons));
  await_call(daemon, summons, {&daemon});
  return true;
}

control::Summons Fleet::summons_for(const Daemon& daemon, bool with_deputy) {
  if (!door_) {
    door_.emplace(loop_, secret_, network_, [this](HostId ticket, Fd socket) {
      admit(static_cast<control::Ticket>(ticket), std::move(socket));
    });
  }
  control::Summons summons = door_->summons(daemon.host);
  summons.ticket = ++last_ticket_;
  summons.beat_period_ms = beat_period_.count();
  summons.deputy_ticket = with_deputy ? ++last_ticket_ : 0;
  return summons;
}

void Fleet::await_call(Daemon& daemon, const control::Summons& summons, const Launcher& launcher) {
  daemon.state = Daemon::State::launching;
  daemon.ticket = summons.ticket;
  daemon.deputy_ticket = summons.deputy_ticket;
  daemon.delegated = launcher.deputy != 0;
  launchers_[daemon.ticket] = launcher;
  callers_[daemon.ticket] = &daemon;
  if (daemon.deputy_ticket != 0) deputies_.expect(daemon.deputy_ticket);
  if (daemon.delegated) {
    ++delegated_callers_;
    return watch_deputies();
  }
  ++undelegated_launchers_;
  daemon.deadline.set(launch_time_max, [this, &daemon] {
    cancel(daemon.host);
    lose(daemon, text("no daemon called back within {} s", launch_time_max.count()));
  });
}

void Fleet::admit(control::Ticket ticket, Fd socket) {
  const auto caller = callers_.find(ticket);
  if (caller == callers_.end()) return deputies_.admit(ticket, std::move(socket));
  Daemon& daemon = *caller->second;
  deputies_.hurry(daemon.deputy_ticket, deputy_patience_);
  if (daemon.delegated) watch_deputies();
  connect(daemon, std::move(socket));
}

// Deputies.

void Fleet::watch_deputies() {
  deputy_watch_.set(deputy_patience_, [this] {
    if (delegated_callers_ > 0) do_without_deputies();
  });
}

// On many clusters hosts cannot log in to each other. If the fault is the host's own, mpiexec's try
// fails too, and gives the cause.
void Fleet::do_without_deputies() {
  fanout_ = 0;
  for (auto entry = callers_.begin(); entry != callers_.end();) {
    Daemon& daemon = *(entry++)->second;
    if (!daemon.delegated) continue;
    cancel(daemon.host);
    launch(daemon.host, daemon.name);
  }
}

// Launchers.

void Fleet::launcher_ended(control::Ticket ticket, const std::string& cause) {
  const auto entry = launchers_.extract(ticket);
  if (!entry) return;
  undelegated_launchers_ -= entry.mapped().deputy == 0;
  // A daemon that has connected does not need its launcher.
  if (callers_.contains(ticket)) {
    Daemon& daemon = *entry.mapped().daemon;
    daemon.delegated ? do_without_deputies() : lose(daemon, cause);
  }
  listener_.launcher_exited();
}

void Fleet::stop_launcher(control::Ticket ticket, int signal) {
  const auto entry = launchers_.find(ticket);
  if (entry == launchers_.end()) return;
  const Launcher& launcher = entry->second;
  if (launcher.lender) return launcher.lender->stop_launcher(ticket, signal);
  if (launcher.deputy != 0) return deputies_.stop(launcher.deputy, ticket, signal);
  pool_.stop(ticket, signal);
}

void Fleet::kill_launchers() {
  for (const auto& [ticket, launcher] : launchers_) stop_launcher(ticket, SIGKILL);
  deputies_.flush();
  launchers_.clear();
  undelegated_launchers_ = 0;
}

// Daemons.

void Fleet::connect(Daemon& daemon, Fd socket) {
  // A login's banner explains no later failure.
  if (daemon.state == Daemon::State::launching) pool_.last_words(daemon.ticket);
  enter(daemon, Daemon::State::connected);
  daemon.silence.hear();
  daemon.connection.emplace(
      loop_, std::move(socket),
      [this, &daemon](std::span<const std::uint8_t> body) { receive(daemon, body); },
      [this, &daemon] { lose(daemon, "the connection to its daemon broke"); });
  listener_.daemon_connected(daemon.host);
}

void Fleet::receive(Daemon& daemon, std::span<const std::uint8_t> body) {
  daemon.silence.hear();
  if (body.empty()) return;  // a beat
  try {
    const control::FromDaemon message = control::decode_from_daemon(body);
    if (message.host != daemon.host) fail(ErrorClass::intern, "its daemon spoke for another host");
    if (std::holds_alternative<control::Done>(message.report)) enter(daemon, Daemon::State::gone);
    listener_.daemon_reported(daemon.host, message.report);
  } catch (const Error& error) {
    lose(daemon, error.what());
  }
}

void Fleet::listen_for_silence() {
  silence_watch_.set(beat_period_, [this] {
    listen_for_silence();
    for (auto& [host, daemon] : daemons_) {
      if (!daemon.connection || !daemon.silence.end_period()) continue;
      cancel(host);
      listener_.daemon_fell_silent(host);
    }
  });
}

void Fleet::lose(Daemon& daemon, const std::string& cause) {
  enter(daemon, Daemon::State::gone);
  listener_.daemon_lost(daemon.host, cause + daemon.last_words + pool_.last_words(daemon.ticket));
}

void Fleet::cancel(HostId host) {
  Daemon& daemon = daemons_.at(host);
  enter(daemon, Daemon::State::gone);
  stop_launcher(daemon.ticket, SIGTERM);
}

void Fleet::enter(Daemon& daemon, Daemon::State state) {
  if (std::exchange(daemon.state, state) == Daemon::State::launching) {
    callers_.erase(daemon.ticket);
    delegated_callers_ -= daemon.delegated;
    daemon.deadline.cancel();
    launch_soon();
  }
  if (state != Daemon::State::gone) return;
  daemon.connection.reset();
  const control::Ticket deputy = std::exchange(daemon.deputy_ticket, 0);
  winding_down_ ? deputies_.dismiss_once_idle(deputy) : deputies_.dismiss(deputy);
}

void Fleet::send(HostId host, const control::Order& order) {
  const auto entry = daemons_.find(host);
  if (entry == daemons_.end() || !entry->second.connection) return;
  entry->second.connection->send(control::encode(control::ToDaemon{host, order}));
}

void Fleet::flush() {
  for (auto& [host, daemon] : daemons_) {
    if (daemon.connection) daemon.connection->flush();
  }
}

}  // namespace shoal::runtime
