// A random program for every rank, which a correct MPI is bound to finish.
//
// All steps have a place in one global order, and a step waits only for what comes before it.
#pragma once

#include <vector>

#include "chance.hpp"
#include "engine/transfer.hpp"

namespace shoal::sim {

struct ScriptShape {
  int ranks = 2;
  int messages = 1;
  int small_bytes_max = 0;
  // Every send is small and is waited for before its receive is posted, so the valve must open.
  bool relies_on_buffering = false;
  bool wildcard_sources = true;
};

// One send, and one receive that could take it.
struct Exchange {
  int from = 0;
  int to = 0;
  engine::Envelope sent;
  engine::Envelope wanted;
  engine::SendMode mode = engine::SendMode::standard;
  int bytes = 0;
  int capacity = 0;
  bool send_strided = false;
  bool receive_strided = false;
  // The send is cancelled while the receive may be matching it.
  bool contested = false;
};

struct Step {
  enum class Action : std::uint8_t {
    send,
    receive,
    probe_and_receive,
    claim_and_receive,
    cancel_send,
    wait_for_send,
    wait_for_receive,
  };

  Action action = Action::send;
  int exchange = 0;
  // The rank waits outside MPI, so that its control thread must do all the work.
  bool from_outside = false;
};

struct Script {
  std::vector<Exchange> exchanges;         // in the order of sending
  std::vector<std::vector<Step>> steps;    // by rank
  std::vector<std::vector<int>> incoming;  // by rank: the exchanges that go to it
};

Script write_script(Chance& chance, const ScriptShape& shape);

}  // namespace shoal::sim
