// How a daemon reaches its parent over TCP, and how each proves that it holds the job's secret.
//
//   daemon -> parent   Greeting
//   parent -> daemon   Greeting, the parent's proof
//   daemon -> parent   its HostId, the daemon's proof
//
// A proof covers the prover's role and both greetings. The daemon dials all of the parent's
// addresses at once and gives its proof on the first path where the parent's holds.
#pragma once

#include <list>
#include <optional>

#include "base/netmask.hpp"
#include "control/daemon_messages.hpp"
#include "runtime/io/event_loop.hpp"

namespace shoal::runtime {

class Handshake;

class DaemonListener {
 public:
  // May destroy the listener.
  using OnDaemon = std::function<void(HostId host, Fd socket)>;

  // Listens on `network` if this host is on it, and else on all of its addresses.
  DaemonListener(EventLoop& loop, const Secret& secret, std::optional<Ipv4Network> network,
                 OnDaemon on_daemon);
  ~DaemonListener();

  control::Summons summons(HostId host) const { return {host, secret_, addresses_, port_}; }

 private:
  using Caller = std::list<Handshake>::iterator;

  void accept_one();
  void answer_greeting(Caller caller);
  void check_proof(Caller caller);

  EventLoop& loop_;
  Secret secret_;
  OnDaemon on_daemon_;
  std::vector<std::uint32_t> addresses_;
  std::uint16_t port_ = 0;
  std::optional<Descriptor> socket_;
  Timer pause_;
  std::list<Handshake> callers_;  // oldest first
};

// Blocks until the parent is reached. Throws an Error that says what became of each address.
Fd dial_parent(const control::Summons& summons);

}  // namespace shoal::runtime
