// The receiving half of the protocol: it reads frames, matches messages, and stores those that
// have no receive yet. It never refuses input, so a channel can always be emptied.
#pragma once

#include <map>
#include <optional>

#include "base/copier.hpp"
#include "engine/matcher.hpp"
#include "engine/peer.hpp"
#include "engine/receive_pool.hpp"

namespace shoal::engine {

// The engine's own receive of a message, into the pool.
struct Fetch : Transfer {
  Message* message = nullptr;
  ReceivePool::Payload payload;
  Transfer* receive = nullptr;  // if one has matched the message meanwhile
  bool refused = false;         // its context was closed meanwhile
};

class Receiver final : Observer {
 public:
  Receiver(Core& core, const Settings& settings) : core_(core), pool_(settings) {}
  Receiver(const Receiver&) = delete;
  ~Receiver();

  // Its peer, envelope, buffer and sink are set.
  void receive(Transfer& transfer);
  void cancel(Transfer& transfer);
  std::optional<Status> probe(Peer* from, Envelope envelope);
  Message& claim(Envelope envelope);
  void receive_claimed(Transfer& transfer, Message& message, const datatype::Buffer& buffer);

  // As in Engine.
  void interrupt(Transfer& receive, ErrorClass error);
  void doubt_wildcards(ContextId context, bool in_doubt);
  void close(ContextRange contexts);

  // Whether a new receive from that peer would be offered its next message.
  bool is_first_in_line(const Peer& from) const {
    return !has_receives_for(from) && from.in.messages == 0;
  }
  // Whether `body` is all of an eager message, for which the peer had credit.
  static bool is_whole_message(const Peer& from, const Frame& frame, transport::Bytes body) {
    return frame.kind == FrameKind::eager && frame.bytes == std::ssize(body) &&
           cost_of(frame.bytes) <= from.account.credit_bytes;
  }

  // The peer's Reader.
  [[gnu::noinline]] bool consume(Peer& from, transport::Bytes piece);
  bool consume_frame(Peer& from, const std::byte* head, transport::Bytes body);
  bool expects_input(const Peer& from) const;
  transport::Room destination(Peer& from);
  void placed(Peer& from, Count bytes);

  // Brings in the data of an announced message that has no receive yet.
  void fetch(Message& message);
  // Fails whatever waits for data from a peer that has gone.
  void abandon(Peer& peer);
  void drop_partial_message(Peer& peer);

  void give_back_memory();

  // Whether the program has a receive under way from `peer`, in that context or in any.
  bool is_receiving(Peer& peer, std::optional<ContextId> context);
  bool has_claimed_messages() const { return !claimed_.empty(); }
  // The unmatched messages, for another process to go on with. See legacy.hpp.
  void bequeath(std::string& row);
  void inherit(std::string_view& row);
  void on_stalled(Peer& from);
  Count message_count() const { return message_count_; }
  std::uint32_t wildcard_receives() const { return wildcard_receives_; }
  std::uint32_t standing_receives() const { return standing_receives_; }
  template <class Action>
  void for_each_posted(Action action) {
    posted_.for_each(action);
  }
  List<Message, Arrival>& unmatched() { return unmatched_.all(); }
  std::optional<Envelope> failed_probe() const {
    return probing_ ? std::optional(probed_) : std::nullopt;
  }
  ReceivePool& pool() { return pool_; }

 private:
  void on_frame(Peer& from, const Frame& frame);
  void on_control_frame(Peer& from, const Frame& frame);
  void on_eager(Peer& from, const Frame& frame);
  void on_announce(Peer& from, const Frame& frame);
  void on_data(Peer& from, const Frame& frame);
  void on_cancel(Peer& from, const Frame& frame);
  void end_frame(Peer& from);
  void transfer_done(Transfer& transfer) override;

  Transfer* take_posted(Peer& from, Envelope envelope);
  void prepare(Transfer& receive, const datatype::Buffer& buffer);
  void fill(Transfer& receive, const std::byte* data, Count bytes);
  bool has_receives_for(const Peer& from) const {
    return from.in.posted_receives > 0 || wildcard_receives_ > standing_receives_;
  }
  void count_posted(const Transfer& receive, int change);
  void deliver(Transfer& receive, Message& message);
  void pull(Transfer& receive, Peer& from, std::uint32_t ticket);
  void fail_receive(Transfer& receive, ErrorClass error = ErrorClass::proc_failed);
  bool is_closed(ContextId context) const;
  void refuse(Message& message);
  void widen_for(Peer* from);

  Message& new_message(Peer& from, const Frame& frame);
  void discard(Message& message);
  Fetch& prepare_fetch(Message& message);

  Core& core_;
  PostedReceives posted_;
  UnmatchedMessages unmatched_;
  ReceivePool pool_;
  Copier copier_;
  List<Peer, Stalled> stalled_;
  List<Message, Arrival> claimed_;
  List<Message, Arrival> spare_;
  std::map<ContextId, ContextRange> closed_;  // by the first
  Count message_count_ = 0;
  std::size_t spare_count_ = 0;
  std::uint32_t wildcard_receives_ = 0;
  std::uint32_t standing_receives_ = 0;  // among those
  bool probing_ = false;  // a probe has found nothing, and none has found anything since
  Envelope probed_;
};

}  // namespace shoal::engine
