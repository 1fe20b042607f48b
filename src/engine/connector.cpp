#include "engine/connector.hpp"

#include <algorithm>

#include "base/limits.hpp"
#include "engine/core.hpp"

namespace shoal::engine {
namespace {

using namespace std::chrono_literals;

// A route that has not answered by then stays open, and the next is tried beside it.
constexpr Duration route_head_start = 50ms;
constexpr Duration meeting_time_max = 10s;
constexpr Duration unreachable_time_max = 30s;
constexpr Duration first_rest = 250us;
constexpr std::uint32_t rest_doublings_max = 10;
// If the peer has died, its daemon says so long before this, and with the cause.
constexpr Duration verdict_time_max = 10s;
// Beyond this many callers that have not said who they are, the oldest is dropped.
constexpr std::size_t strangers_max = 256;
// So that a flood of callers cannot keep the gate from the program.
constexpr int calls_per_turn_max = 64;
constexpr Duration rest_between_turns = 1ms;
constexpr std::string_view no_common_transport = "the two have no transport in common";

}  // namespace

void Peer::ended() { core.connector.on_input_ended(*this); }

// Dialling.

// It is called with the program's transfer queued, so a failure must not unwind through there.
void Connector::attach(Peer& peer) try {
  if (peer.link.state != State::idle) return;
  if (peer.id == self_.id) return on_established(peer, core_.network.open_loop(peer));
  if (held_) return;
  // It may have moved since the last channel, and its old host may no longer answer at all.
  peer.link.last_contact = {};
  look_up(peer);
} catch (const Error& error) {
  core_.surroundings.end_job(error.what());
}

void Connector::look_up(Peer& peer) {
  peer.link.state = State::locating;
  core_.surroundings.look_up(peer.id);
}

void Connector::learn(const control::Location& location) {
  // The question may be older than the forgetting of its peer.
  const bool is_news = location.fate == control::Fate::lost && self_.key_for(location.process.job);
  if (!is_news && !core_.knows(location.process)) return;
  Peer& peer = core_.peer(location.process);
  Link& link = peer.link;
  if (link.is_gone()) return;
  if (location.fate != control::Fate::running) {
    read_last_frames(peer);
    return part_with(peer, location.fate == control::Fate::lost ? State::lost : State::finalized);
  }
  if (link.state != State::locating) return;
  // The wait for the directory may have been a wait for the peer's MPI_Init, or for its move.
  if (link.last_contact == Instant{} || location.epoch != link.epoch) {
    link.last_contact = core_.surroundings.now();
    link.failed_rounds = 0;
    link.out_of_time = false;
  }
  if (link.out_of_time) return give_up_on_routes(peer);
  link.epoch = location.epoch;
  if (peer.id.job == self_.id.job) {
    link.routes = core_.network.routes(location.address, location.host == self_.host);
    if (link.routes.empty()) return give_up(peer, no_common_transport);
  } else {
    // Only a try shows whether it is on this host. And it may have yet to listen for other jobs.
    link.routes = core_.network.routes(location.address, true);
    for (const transport::Route& route : core_.network.routes(location.address, false)) {
      if (link.routes.front().kind != route.kind) link.routes.push_back(route);
    }
  }
  begin_round(peer);
}

// What it sent before it went is still delivered.
void Connector::read_last_frames(Peer& peer) {
  while (peer.link.channel && !peer.link.input_ended &&
         core_.network.poll(transport::Effort::thorough)) {
  }
}

void Connector::begin_round(Peer& peer) {
  peer.link.routes_tried = 0;
  dial_next_route(peer);
}

void Connector::dial_next_route(Peer& peer) {
  Link& link = peer.link;
  while (link.routes_tried < link.routes.size()) {
    auto connection = core_.network.dial(link.routes[link.routes_tried++]);
    if (!connection) continue;
    calls_.push_back({Handshake::dialled(std::move(connection), self_, peer.id, link.epoch), &peer,
                      core_.surroundings.now() + meeting_time_max});
    ++link.open_dials;
    return wait_until(peer, State::dialling, route_head_start);
  }
  timed_.remove(peer);
  if (link.open_dials == 0) end_round(peer);
}

// The directory has the last word, for the peer may have got a new address during a long round.
void Connector::end_round(Peer& peer) {
  Link& link = peer.link;
  link.out_of_time = core_.surroundings.now() - link.last_contact >= unreachable_time_max;
  const std::uint32_t doublings = std::min(link.failed_rounds++, rest_doublings_max);
  wait_until(peer, State::resting, first_rest * (1 << doublings));
}

void Connector::give_up_on_routes(Peer& peer) {
  const Link& link = peer.link;
  if (link.routes.empty()) return give_up(peer, no_common_transport);
  std::string tried;
  for (const auto& route : link.routes) {
    tried += (tried.empty() ? "" : ", ") + core_.network.describe(route);
  }
  give_up(peer, text("no answer at {}; check the firewall, or name the network with SHOAL_NETMASK",
                     tried));
}

void Connector::wait_until(Peer& peer, State state, Duration delay) {
  peer.link.state = state;
  peer.link.deadline = core_.surroundings.now() + delay;
  timed_.add_once(peer);
  core_.serve_by(peer.link.deadline);
}

void Connector::on_deadline(Peer& peer) {
  switch (peer.link.state) {
    case State::dialling: return dial_next_route(peer);
    case State::resting: return look_up(peer);
    case State::broken:
      return give_up(peer, peer.link.fault.empty() ? "the connection broke" : peer.link.fault);
    default: return;
  }
}

// Handshakes.

Instant Connector::serve(Instant now) {
  for (Peer& peer : timed_) {
    if (peer.link.deadline > now) continue;
    timed_.remove(peer);
    on_deadline(peer);
  }
  for (Call& call : calls_) advance(call, now);
  const bool more_are_calling = accept_calls(now);
  calls_.remove_if([](const Call& call) { return call.over; });
  // The program may be asleep until has_left().
  if (leaving_) core_.waiter.wake_sleepers();

  Instant next = more_are_calling ? core_.surroundings.now() + rest_between_turns : Instant::max();
  for (const Peer& peer : timed_) next = std::min(next, peer.link.deadline);
  for (const Call& call : calls_) {
    if (!call.handshake.has_met_the_other_side()) next = std::min(next, call.deadline);
  }
  return next;
}

// Says whether there may be more.
bool Connector::accept_calls(Instant now) {
  const auto is_stranger = [](const Call& call) { return !call.peer; };
  for (int count = 0; count < calls_per_turn_max; ++count) {
    auto connection = core_.network.accept();
    if (!connection) return false;
    calls_.push_back(
        {Handshake::accepted(std::move(connection), self_), nullptr, now + meeting_time_max});
    advance(calls_.back(), now);
    if (calls_.back().over) {
      calls_.pop_back();
    } else if (std::cmp_greater(std::ranges::count_if(calls_, is_stranger),
                                strangers_allowed(strangers_max))) {
      calls_.erase(std::ranges::find_if(calls_, is_stranger));
    }
  }
  return true;
}

void Connector::advance(Call& call, Instant now) {
  if (call.over) return;
  switch (call.handshake.advance()) {
    case Handshake::Event::none:
      if (!call.handshake.has_met_the_other_side() && now >= call.deadline) on_call_failed(call);
      return;
    case Handshake::Event::hello: return on_hello(call);
    case Handshake::Event::established:
      drop_calls(*call.peer, nullptr);
      return on_established(*call.peer, call.handshake.open(*call.peer));
    case Handshake::Event::busy:
      call.peer->link.last_contact = now;
      call.peer->link.routes_tried = call.peer->link.routes.size();
      return on_call_failed(call);
    case Handshake::Event::other_build:
      if (!call.handshake.is_dialled()) return on_call_failed(call);
      return give_up(*call.peer, text("it runs {}, and this rank {}",
                                      call.handshake.their_preamble().describe(),
                                      Preamble::of_this_build().describe()));
    case Handshake::Event::failed: return on_call_failed(call);
  }
}

void Connector::on_hello(Call& call) {
  if (!heard_hellos_.add(call.handshake.their_nonce())) return on_call_failed(call);
  Peer& peer = core_.peer(call.handshake.peer_id());
  const auto is_our_hello = [&](const Call& other) {
    return !other.over && other.peer == &peer && other.handshake.has_sent_hello();
  };
  const bool ours_wins = self_.id < peer.id && std::ranges::any_of(calls_, is_our_hello);
  if (peer.link.state >= State::welcoming || ours_wins) {
    call.handshake.refuse();
    call.over = true;
    return;
  }
  call.peer = &peer;
  drop_calls(peer, &call);
  peer.link.state = State::welcoming;
  call.handshake.welcome();
}

void Connector::on_call_failed(Call& call) {
  call.over = true;
  if (!call.peer) return;
  if (!call.handshake.is_dialled()) return become_idle(*call.peer);
  --call.peer->link.open_dials;
  dial_next_route(*call.peer);
}

void Connector::drop_calls(Peer& peer, const Call* kept) {
  for (Call& call : calls_) call.over |= call.peer == &peer && &call != kept;
  peer.link.open_dials = 0;
  timed_.remove(peer);
}

void Connector::on_established(Peer& peer, std::unique_ptr<transport::Channel> channel) {
  peer.link.set_channel(std::move(channel));
  peer.link.state = State::attached;
  peer.out.frames = peer.in.frames = 0;
  peer.link.shared_attachment = peer.link.rings ? ++attachments_ : 0;
  core_.flow.open_account(peer);
  core_.waiter.expect_long_waits(false);
  core_.waiter.show_core(peer);
  core_.sender.schedule(peer);
  if (held_) detach(peer);
}

// Holding.

// A call that has been welcomed cannot be taken back: it becomes a channel, which then detaches.
void Connector::hold() {
  held_ = true;
  for (Call& call : calls_) call.over |= !call.peer;
  core_.for_each_peer([&](Peer& peer) {
    if (peer.link.state >= State::welcoming) return detach(peer);
    drop_calls(peer, nullptr);
    peer.link.state = State::idle;
  });
  calls_.remove_if([](const Call& call) { return call.over; });
}

void Connector::release() {
  held_ = false;
  core_.for_each_peer([&](Peer& peer) {
    if (peer.link.state == State::idle) core_.sender.schedule(peer);
    // The answer to the first question may have gone to this process's predecessor.
    if (peer.link.state == State::broken) core_.surroundings.look_up(peer.id);
  });
}

bool Connector::is_quiet() {
  bool quiet = calls_.empty();
  core_.for_each_peer(
      [&](const Peer& peer) { quiet &= !peer.link.channel || peer.id == self_.id; });
  return quiet;
}

void Connector::relocate(HostId host, const Secret& secret) {
  self_.host = host;
  self_.secret = secret;
}

// Other jobs.

// A job that was restarted comes back with the same ids.
bool Connector::meet(const control::JobCard& card) {
  if (const auto known = self_.cards.find(card.job); known != self_.cards.end()) {
    if (known->second.key == card.key || card.job == self_.id.job) return false;
    lose_job(known->second);
  }
  self_.cards.emplace(card.job, card);
  core_.for_each_peer([&](Peer& peer) {
    if (peer.id.job != card.job || card.job == self_.id.job) return;
    peer.link = {};
    peer.in.body_left = 0;
    peer.in.head_filled = 0;
    peer.out.stall_reported = false;
  });
  return true;
}

void Connector::lose_job(const control::JobCard& card) {
  const auto known = self_.cards.find(card.job);
  if (known == self_.cards.end() || known->second.key != card.key) return;
  core_.for_each_peer([&](Peer& peer) {
    if (peer.id.job != card.job || peer.link.is_gone()) return;
    read_last_frames(peer);
    part_with(peer, State::lost);
  });
  core_.news.tell_of_job(card.job);
  self_.cards.erase(known);
}

void Connector::lose_other_jobs() {
  self_.cards.erase(self_.id.job);
  while (!self_.cards.empty()) lose_job(self_.cards.begin()->second);
}

// Detaching.

// A channel to this process itself is ordinary memory, and stays.
void Connector::detach(Peer& peer) {
  if (peer.link.state != State::attached || peer.id == self_.id) return;
  peer.link.state = State::detaching;
  core_.sender.schedule(peer);
}

void Connector::on_marker_written(Peer& peer, bool farewell) {
  peer.link.farewell |= farewell;
  peer.link.marker_written = true;
  peer.link.channel->alert();
  unsettled_.add_once(peer);
}

void Connector::on_marker_read(Peer& peer, const Frame& marker) {
  if (peer.link.marker_read) core_.protocol_error(peer, "a second marker");
  peer.link.marker_read = true;
  peer.link.farewell |= (marker.flags & Frame::farewell) != 0;
  detach(peer);
  unsettled_.add_once(peer);
}

void Connector::on_input_ended(Peer& peer) {
  peer.link.input_ended = true;
  unsettled_.add_once(peer);
}

bool Connector::settle_each() {
  bool changed = false;
  while (!unsettled_.empty()) changed |= close_if_finished(unsettled_.pop_front());
  if (!leaving_) return changed;
  core_.for_each_peer([&](Peer& peer) {
    const bool was_attached = peer.link.state == State::attached;
    if (was_attached && !core_.sender.has_output(peer)) detach(peer);
    changed |= was_attached && peer.link.state != State::attached;
  });
  return changed;
}

bool Connector::close_if_finished(Peer& peer) {
  Link& link = peer.link;
  if (!link.channel) return false;
  const bool markers_passed = link.marker_written && link.marker_read;
  if (!link.input_ended) {
    if (!markers_passed || std::exchange(link.shut_down, true)) return false;
    link.channel->shut_down();
    return true;
  }
  peer.out.clear_channel = nullptr;
  link.fault = link.channel->fault();
  link.set_channel(nullptr);
  core_.waiter.expect_long_waits(!link.farewell);
  if (held_) core_.serve_by(core_.surroundings.now());
  link.marker_written = link.marker_read = link.shut_down = link.input_ended = false;
  if (!markers_passed) {
    wait_until(peer, State::broken, verdict_time_max);
    core_.surroundings.look_up(peer.id);
  } else if (link.farewell) {
    part_with(peer, State::finalized);
  } else {
    core_.flow.void_credit(peer);
    become_idle(peer);
  }
  return true;
}

void Connector::become_idle(Peer& peer) {
  peer.link.state = State::idle;
  core_.sender.schedule(peer);
}

// Leaving, and being left.

void Connector::begin_leaving() { leaving_ = true; }

bool Connector::says_farewell(const Peer& peer) const {
  return leaving_ && !core_.sender.has_output(peer);
}

bool Connector::has_left() {
  bool left = true;
  core_.for_each_peer([&](const Peer& peer) {
    const bool idle = peer.link.state == State::idle && !core_.sender.has_output(peer);
    left &= idle || peer.link.is_gone() || peer.id == self_.id;
  });
  return left;
}

void Connector::give_up(Peer& peer, std::string_view reason) {
  core_.surroundings.warn(text("cannot reach rank {}{}: {}", peer.id.index,
                               peer.id.job == self_.id.job ? "" : " of another job", reason));
  part_with(peer, State::lost);
}

void Connector::part_with(Peer& peer, State fate) {
  drop_calls(peer, nullptr);
  unsettled_.remove(peer);
  peer.link.state = fate;
  peer.link.set_channel(nullptr);
  core_.sender.abandon(peer);
  core_.receiver.abandon(peer);
  core_.flow.close_account(peer);
  core_.news.tell_of_end(peer);
  core_.waiter.wake_sleepers();
}

}  // namespace shoal::engine
