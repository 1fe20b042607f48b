// All that the engine knows of one other process. Queues and tickets belong to the pair of ids and
// outlive any channel. Credit ends with its channel, so a detached pair with no message between
// them has no state, and either may forget the other.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "base/clock.hpp"
#include "engine/frame.hpp"
#include "engine/message.hpp"

namespace shoal::engine {

class Core;

// The sender's side. See sender.hpp.
struct Outbox {
  bool is_sending() const { return !queued.empty() || !announced.empty() || !streaming.empty(); }

  // The channel, while it is attached and nothing waits to be written: a send may go straight in.
  transport::Channel* clear_channel = nullptr;
  Count credit_bytes = 0;
  std::uint64_t frames = 0;  // begun on this channel

  std::vector<Frame> control;  // from `control_sent` on
  std::size_t control_sent = 0;
  List<Transfer> queued;        // neither sent nor announced, in the order of sending
  List<Transfer> announced;     // waiting for a pull
  List<Transfer> streaming;     // pulled, in the order of the pulls
  Transfer* writing = nullptr;  // in the middle of a frame that ends at its offset `frame_end`
  Count frame_end = 0;

  std::uint32_t announced_count = 0;
  std::uint32_t extra_envelopes = 0;
  bool stall_reported = false;
};

// The receiver's side. See receiver.hpp.
struct Inbox {
  // The frame that is arriving. Its body goes to `target`, or else to `unmatched`.
  Count body_left = 0;
  Transfer* target = nullptr;
  Message* unmatched = nullptr;
  std::uint64_t frames = 0;  // begun on this channel
  std::size_t head_filled = 0;
  std::array<std::byte, sizeof(Frame)> head{};

  List<Transfer> pulling;  // in the order of the pulls
  std::uint32_t posted_receives = 0;
  std::uint64_t messages = 0;      // that have no receive yet
  std::vector<std::uint8_t> note;  // as far as it has come
};

// What this process has promised the peer. See flow_control.hpp.
struct Account {
  Count credit_bytes = 0;         // granted and not yet seen used
  Count credit_bytes_wanted = 0;  // what `credit_bytes` is topped up to
  Count stored_bytes = 0;
  std::uint16_t units_owed = 0;  // granted, and waiting for a frame to ride on
  bool is_open = false;
  bool matched_lately = false;
  Instant quiet_since;
  List<Message, Fetchable> fetchable;
};

// The connection. See connector.hpp.
struct Link {
  enum class State : std::uint8_t {
    idle,       // no channel, and no need of one
    locating,   // waiting for the directory
    dialling,   // HELLOs are out, or about to be
    resting,    // waiting to dial again
    welcoming,  // its HELLO is answered; waiting for the ACK
    attached,
    detaching,  // markers are on their way
    broken,     // the channel ended with no marker; waiting for the directory to say why
    finalized,
    lost,
  };

  bool is_gone() const { return state >= State::finalized; }
  void set_channel(std::unique_ptr<transport::Channel> next) {
    rings = next ? next->as_rings() : nullptr;
    channel = std::move(next);
  }

  State state = State::idle;
  std::unique_ptr<transport::Channel> channel;
  transport::shm::Channel* rings = nullptr;  // `channel`, if that is in shared memory
  std::uint64_t shared_attachment = 0;       // see Engine::shared_attachment()
  bool marker_written = false;
  bool marker_read = false;
  bool farewell = false;  // either marker was one
  bool shut_down = false;
  bool input_ended = false;
  std::string fault;  // of the last channel

  std::uint32_t epoch = 0;
  std::vector<transport::Route> routes;
  std::size_t routes_tried = 0;
  std::uint32_t open_dials = 0;
  std::uint32_t failed_rounds = 0;
  bool out_of_time = false;  // it is given up unless the directory has a new address
  Instant deadline;          // of the current state, where it has one
  Instant last_contact;      // when dialling began, or the peer last refused a dial
};

// The lists that a peer can be in.
struct Backlogged;
struct Owed;
struct Hungry;
struct Stalled;
struct Timed;
struct Unsettled;

struct Peer final : transport::Reader,
                    ListNode<Backlogged>,
                    ListNode<Owed>,
                    ListNode<Hungry>,
                    ListNode<Stalled>,
                    ListNode<Timed>,
                    ListNode<Unsettled> {
  Peer(Core& owner, ProcessId process) : core(owner), id(process) {}

  bool consume(transport::Bytes piece) override;
  bool consume_frame(const std::byte* head, transport::Bytes body) override;
  bool expects_input() override;
  transport::Room destination() override;
  void placed(std::size_t bytes) override;
  void ended() override;

  Core& core;
  const ProcessId id;
  Outbox out;
  Account account;
  Inbox in;
  Link link;
  std::uint32_t holders = 0;                  // see Engine::hold()
  ErrorClass loss = ErrorClass::proc_failed;  // how its transfers end once it has gone
};

}  // namespace shoal::engine
