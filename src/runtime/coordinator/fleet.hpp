// The coordinator's daemons: it launches them, and carries messages to and from them by HostId.
// Each daemon is a child of the coordinator in the tree; nothing outside this class depends on
// that.
#pragma once

#include <sys/resource.h>

#include <deque>
#include <map>

#include "runtime/coordinator/launcher.hpp"
#include "runtime/io/connection.hpp"
#include "runtime/io/handshake.hpp"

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
    virtual void launcher_exited() = 0;

   protected:
    ~Listener() = default;
  };

  Fleet(EventLoop& loop, LauncherSpec launcher, std::optional<Ipv4Network> network,
        Listener& listener);

  // A host whose daemon has gone may be launched again.
  void launch(HostId host, const std::string& name);
  // Gives up on a daemon. The listener hears no more of it.
  void cancel(HostId host);
  // Does nothing unless the daemon is connected.
  void send(HostId host, const control::Order& order);
  void flush();

  bool launcher_runs(HostId host) const {
    return daemons_.contains(host) && daemons_.at(host).launcher != 0;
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
    State state = State::queued;
    std::string launcher_name;
    pid_t launcher = 0;  // until it is reaped
    std::optional<Descriptor> launcher_errors;
    std::string last_words;  // of the launcher and the daemon
    Timer deadline;
    std::optional<Connection> connection;
  };

  void launch_queued();
  void start_launcher(Daemon& daemon);
  void run_launcher(Daemon& daemon, std::vector<std::string> command, int input);
  void read_last_words(Daemon& daemon);
  void reap_launchers();
  void connect(Daemon& daemon, Fd socket);
  void receive(Daemon& daemon, std::span<const std::uint8_t> body);
  void lose(Daemon& daemon, std::string cause);
  void enter(Daemon& daemon, Daemon::State state);

  EventLoop& loop_;
  const LauncherSpec launcher_;
  const std::optional<Ipv4Network> network_;
  Listener& listener_;
  const Secret secret_;
  const rlimit descriptor_limit_;
  const std::string daemon_program_;
  LocalHost local_host_;
  std::optional<DaemonListener> door_;  // only while a daemon is expected
  std::map<HostId, Daemon> daemons_;
  std::map<pid_t, Daemon*> launchers_;
  std::deque<Daemon*> queue_;
  std::size_t launching_ = 0;
  Timer next_launch_;
};

}  // namespace shoal::runtime
