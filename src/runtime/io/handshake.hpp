// How a daemon reaches its parent over TCP, and how each proves that it holds the job's secret.
//
//   daemon -> parent   Greeting
//   parent -> daemon   Greeting, the parent's proof
//   daemon -> parent   the number that it calls by, the daemon's proof
//
// A proof covers the prover's role and both greetings. The daemon dials all of the parent's
// addresses at once and gives its proof on the first path where the parent's holds. A daemon that
// waits for an image plays the parent to the one that sends it.
#pragma once

#include <list>
#include <optional>

#include "base/netmask.hpp"
#include "control/daemon_messages.hpp"
#include "runtime/io/event_loop.hpp"

namespace shoal::runtime {

class Handshake;

// `any` is for the shoal command, and makes all of this frozen: see docs/shoal.md.
enum class Builds { same, any };

class DaemonListener {
 public:
  // May destroy the listener.
  using OnDaemon = std::function<void(HostId host, Fd socket)>;

  // Listens on `network` if this host is on it, and else on all of its addresses.
  DaemonListener(EventLoop& loop, const Secret& secret, std::optional<Ipv4Network> network,
                 OnDaemon on_daemon, Builds builds = Builds::same);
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
  Builds builds_;
  std::vector<std::uint32_t> addresses_;
  std::uint16_t port_ = 0;
  std::optional<Descriptor> socket_;
  Timer pause_;
  bool warned_ = false;
  std::list<Handshake> callers_;  // oldest first
};

class Dialler {
 public:
  // With no socket, `failures` says what became of each address. It may destroy the dialler.
  using OnResult = std::function<void(Fd socket, const std::string& failures)>;

  Dialler(EventLoop& loop, control::Summons summons, OnResult on_result,
          Builds builds = Builds::same);
  ~Dialler();

 private:
  void dial(std::uint32_t address);
  void greet(Handshake& path);
  void check_greeting(Handshake& path);
  void exchange_proofs(Handshake& path);
  void finish(Fd socket);

  EventLoop& loop_;
  const control::Summons summons_;
  OnResult on_result_;
  Builds builds_;
  std::list<Handshake> paths_;
  std::size_t failed_ = 0;
  std::string failures_;
  Timer last_failure_;
};

// Blocks until the parent is reached. Throws an Error that says what became of each address.
Fd dial_parent(control::Summons summons, control::Ticket ticket);

}  // namespace shoal::runtime
