// The coordinator's daemons: it has them launched, and carries messages to and from them by HostId.
//
// A launcher is run here, by a deputy, or by the host's lender. Every daemon then calls the
// coordinator itself, so that no host depends on the one that started it.
#pragma once

#include <deque>
#include <map>

#include "base/settings.hpp"
#include "runtime/coordinator/deputies.hpp"
#include "runtime/io/handshake.hpp"
#include "runtime/launch/pool.hpp"
#include "runtime/silence.hpp"

namespace shoal::runtime {

class Fleet {
 public:
  // These are called from the event loop, never from within a call to the fleet.
  class Listener {
   public:
    virtual void daemon_connected(HostId host) = 0;
    // An Error from this closes the connection.
    virtual void daemon_reported(HostId host, const control::Report& report) = 0;
    // It could not be started, or went away without reporting Done.
    virtual void daemon_lost(HostId host, const std::string& cause) = 0;
    virtual void daemon_fell_silent(HostId host) = 0;
    virtual void launcher_exited() = 0;

   protected:
    ~Listener() = default;
  };

  // Starts daemons in an allocation that mpiexec cannot reach into. It lasts as long as the fleet,
  // and sees to a call of launcher_ended() for each launcher unless it throws an Error.
  class Lender {
   public:
    virtual void run_launcher(control::Ticket ticket, const std::string& host,
                              const std::string& daemon, const std::string& input) = 0;
    virtual void stop_launcher(control::Ticket ticket, int signal) = 0;

   protected:
    ~Lender() = default;
  };

  Fleet(EventLoop& loop, LauncherSpec launcher, const Settings& settings, Listener& listener);

  // A host whose daemon has gone may be launched again.
  void launch(HostId host, const std::string& name, Lender* lender = nullptr);
  // The same for this host, whatever it is called.
  void launch_on_own_host(HostId host, const std::string& name);
  // For a daemon that a rank is going to start. Gives its standard input.
  std::string invite(HostId host, const std::string& name);
  // Gives up on a daemon. The listener hears no more of it.
  void cancel(HostId host);
  // Does nothing unless the daemon is connected.
  void send(HostId host, const control::Order& order);
  void flush();
  // All daemons are about to end, so deputies stay for the launchers that they run.
  void wind_down() { winding_down_ = true; }
  // Once they have: others can be launched, with a secret that no straggler knows.
  void renew();
  // Whether its daemon was started with no launcher between.
  bool is_own_host(HostId host) const {
    return daemons_.contains(host) && daemons_.at(host).ran_here;
  }

  // For the event loop only.
  void launcher_ended(control::Ticket ticket, const std::string& cause);
  bool launcher_runs(HostId host) const {
    return daemons_.contains(host) && launchers_.contains(daemons_.at(host).ticket);
  }
  bool launchers_running() const { return !launchers_.empty(); }
  void kill_launchers();

 private:
  struct Daemon {
    enum class State { queued, launching, connected, gone };
    Daemon(EventLoop& loop, HostId id, std::string host_name)
        : host(id), name(std::move(host_name)), deadline(loop) {}

    HostId host;
    std::string name;
    Lender* lender = nullptr;
    bool is_here = false;
    bool ran_here = false;
    State state = State::queued;
    control::Ticket ticket = 0;         // of its latest launch
    control::Ticket deputy_ticket = 0;  // of the deputy beside it
    bool delegated = false;             // a deputy runs that launch
    std::string last_words;             // of a launcher that has ended
    Timer deadline;
    std::optional<Connection> connection;
    Silence silence = Silence::at_coordinator();
  };

  // One that has not ended.
  struct Launcher {
    Daemon* daemon = nullptr;
    Lender* lender = nullptr;
    control::Ticket deputy = 0;
  };

  void launch_soon();
  void launch_queued();
  bool try_to_launch(Daemon& daemon);
  void launch_here(Daemon& daemon);
  bool launch_in_tree(Daemon& daemon);
  control::Summons summons_for(const Daemon& daemon, bool with_deputy);
  void await_call(Daemon& daemon, const control::Summons& summons, const Launcher& launcher);
  void admit(control::Ticket ticket, Fd socket);
  void watch_deputies();
  void do_without_deputies();
  void stop_launcher(control::Ticket ticket, int signal);
  void connect(Daemon& daemon, Fd socket);
  void receive(Daemon& daemon, std::span<const std::uint8_t> body);
  void listen_for_silence();
  void lose(Daemon& daemon, const std::string& cause);
  void enter(Daemon& daemon, Daemon::State state);

  EventLoop& loop_;
  const LauncherSpec launcher_;
  const std::optional<Ipv4Network> network_;
  const Clock::duration deputy_patience_;
  const std::chrono::milliseconds beat_period_;
  std::size_t fanout_;  // 0 without deputies
  Listener& listener_;
  Secret secret_;
  const std::string daemon_program_;
  LocalHost local_host_;
  LauncherPool pool_;
  Deputies deputies_;
  std::optional<DaemonListener> door_;  // only while a daemon is expected
  std::map<HostId, Daemon> daemons_;
  std::map<control::Ticket, Launcher> launchers_;
  std::map<control::Ticket, Daemon*> callers_;  // those that are launching
  std::size_t delegated_callers_ = 0;
  std::size_t undelegated_launchers_ = 0;
  std::deque<Daemon*> queue_;
  control::Ticket last_ticket_ = 0;
  bool winding_down_ = false;
  Timer next_launch_;
  Timer deputy_watch_;
  Timer silence_watch_;
};

}  // namespace shoal::runtime
