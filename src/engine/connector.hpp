// Attaching to peers and detaching from them: the transitions of Link::State.
//
// Attach: a pair has one channel. When dials cross, the lower id's wins. The dialler may give up
// until it reads the WELCOME, and the other side never gives up after writing it, so no data is
// sent on a connection that either side has dropped. A refusal means only "try again".
//
// Detach: each side finishes its frame, writes a marker and reads up to the other's. Then each
// shuts its half down, and closes when the other has. No byte is then outside the two processes.
#pragma once

#include <list>

#include "control/rank_messages.hpp"
#include "engine/handshake.hpp"
#include "engine/heard_hellos.hpp"
#include "engine/peer.hpp"

namespace shoal::engine {

class Connector {
 public:
  Connector(Core& core, const Identity& self) : core_(core), self_(self) {}

  const Identity& self() const { return self_; }

  // Both do nothing in a state where they make no sense.
  void attach(Peer& peer);
  void detach(Peer& peer);
  void learn(const control::Location& location);

  // From hold() until release(), no channel is opened, and those that are open detach. The caller
  // stops listening first.
  void hold();
  void release();
  bool is_held() const { return held_; }
  // Whether no connection to another process is left. While held, the control thread gets a turn
  // whenever that may have come true.
  bool is_quiet();
  // Calls that are meant for an earlier address are refused from now on.
  std::uint32_t next_epoch() { return ++self_.epoch; }
  // In a process that replaces one which had come to this epoch.
  void succeed(std::uint32_t epoch) { self_.epoch = epoch; }
  void relocate(HostId host, const Secret& secret);

  // Other jobs. A process of a job that has no card here counts as lost.
  // Says whether the card is new. It may be this job's own.
  bool meet(const control::JobCard& card);
  void lose_job(const control::JobCard& card);
  void lose_other_jobs();

  // From now on, every peer that has nothing more to get is bidden farewell.
  void begin_leaving();
  bool has_left();
  bool says_farewell(const Peer& peer) const;

  void on_marker_written(Peer& peer, bool farewell);
  void on_marker_read(Peer& peer, const Frame& marker);
  void on_input_ended(Peer& peer);

  // Closes the channels that are finished with. It is never called from inside a poll.
  bool settle() { return (leaving_ || !unsettled_.empty()) && settle_each(); }
  // Moves handshakes and deadlines along. Returns when to call it again at the latest.
  Instant serve(Instant now);

 private:
  using State = Link::State;
  struct Call {
    Handshake handshake;
    Peer* peer = nullptr;  // null for an incoming call, until its HELLO
    Instant deadline;      // for meeting the other side
    bool over = false;
  };

  void look_up(Peer& peer);
  void begin_round(Peer& peer);
  void read_last_frames(Peer& peer);
  void dial_next_route(Peer& peer);
  void end_round(Peer& peer);
  void give_up_on_routes(Peer& peer);
  bool accept_calls(Instant now);
  void advance(Call& call, Instant now);
  void on_hello(Call& call);
  void on_call_failed(Call& call);
  void drop_calls(Peer& peer, const Call* kept);
  void on_established(Peer& peer, std::unique_ptr<transport::Channel> channel);
  void on_deadline(Peer& peer);
  void wait_until(Peer& peer, State state, Duration delay);

  bool settle_each();
  bool close_if_finished(Peer& peer);
  void become_idle(Peer& peer);
  void give_up(Peer& peer, std::string_view reason);
  void part_with(Peer& peer, State fate);

  Core& core_;
  Identity self_;
  std::list<Call> calls_;
  HeardHellos heard_hellos_;
  List<Peer, Timed> timed_;
  List<Peer, Unsettled> unsettled_;
  bool held_ = false;
  std::uint64_t attachments_ = 0;
  bool leaving_ = false;
};

}  // namespace shoal::engine
