#include "engine/receiver.hpp"

#include <algorithm>
#include <cassert>

#include "base/bytes.hpp"
#include "engine/core.hpp"

namespace shoal::engine {

namespace {

using Stage = Transfer::Stage;

constexpr std::size_t spare_messages_max = 1024;
// The buffer of a shorter message may well be in a cache, and is best left there.
constexpr Count uncached_bytes_least = 3 << 20;

// Whether the payload goes to one stretch of memory.
bool is_plain(const Transfer& receive) { return !receive.sink && receive.buffer.is_contiguous(); }

void describe_match(Transfer& receive, Envelope envelope, Count bytes) {
  const Count capacity = receive.buffer.bytes();
  receive.stage = Stage::streaming;
  receive.end = std::min(bytes, capacity);
  receive.status = {envelope.source, envelope.tag, receive.end,
                    bytes > capacity ? ErrorClass::truncate : ErrorClass::success};
}

}  // namespace

inline void Receiver::prepare(Transfer& receive, const datatype::Buffer& buffer) {
  core_.begin(receive);
  receive.buffer = buffer;
  receive.sink = nullptr;
}

// Takes the message's next `bytes`, and drops what does not fit.
inline void Receiver::fill(Transfer& receive, const std::byte* data, Count bytes) {
  const Count kept = std::min(bytes, receive.end - receive.offset);
  if (kept <= 0) return;
  if (receive.sink) {
    receive.sink->take({data, std::size_t(kept)});
  } else if (!receive.buffer.is_contiguous()) {
    datatype::unpack(receive.buffer, receive.offset, data, kept);
  } else if (receive.end < uncached_bytes_least) [[likely]] {
    copy_bytes(receive.buffer.first_byte() + receive.offset, data, kept);
  } else {
    copier_.copy(receive.buffer.first_byte() + receive.offset, data, kept);
  }
  receive.offset += kept;
}

bool Peer::consume(transport::Bytes piece) { return core.receiver.consume(*this, piece); }
[[gnu::flatten, gnu::hot]] bool Peer::consume_frame(const std::byte* head, transport::Bytes body) {
  return core.receiver.consume_frame(*this, head, body);
}
bool Peer::expects_input() { return core.receiver.expects_input(*this); }
transport::Room Peer::destination() { return core.receiver.destination(*this); }
void Peer::placed(std::size_t bytes) { core.receiver.placed(*this, static_cast<Count>(bytes)); }

Receiver::~Receiver() {
  for (auto* list : {&unmatched_.all(), &claimed_, &spare_}) {
    while (!list->empty()) {
      const std::unique_ptr<Message> message(&list->pop_front());
      if (message->state == Message::State::stored) {
        pool_.free({message->payload, message->pooled}, message->bytes);
      } else if (message->state == Message::State::fetching) {
        pool_.free(message->fetch->payload, message->bytes);
        delete message->fetch;
      }
    }
  }
}

// The program's side.

void Receiver::receive(Transfer& transfer) {
  core_.begin(transfer);
  Peer* const from = transfer.peer;
  if (Message* message = unmatched_.empty() ? nullptr : unmatched_.find(transfer.envelope)) {
    unmatched_.remove(*message);
    deliver(transfer, *message);
    return core_.write_soon();
  }
  if (from && from->link.state == Link::State::lost) [[unlikely]]
    return fail_receive(transfer, from->loss);
  transfer.stage = Stage::posted;
  posted_.post(transfer);
  count_posted(transfer, 1);
  if (!stalled_.empty()) [[unlikely]] {
    widen_for(from);
    core_.write_soon();
  }
}

void Receiver::cancel(Transfer& transfer) {
  posted_.remove(transfer);
  count_posted(transfer, -1);
  transfer.status = {.cancelled = true};
  core_.finish(transfer);
}

std::optional<Status> Receiver::probe(Peer* from, Envelope envelope) {
  const Message* message = unmatched_.find(envelope);
  probing_ = message == nullptr;
  if (message) return Status{message->envelope.source, message->envelope.tag, message->bytes};
  probed_ = envelope;
  if (from && from->link.state == Link::State::lost) {
    return Status{envelope.source, envelope.tag, 0, from->loss};
  }
  if (!stalled_.empty()) {
    widen_for(from);
    core_.write_soon();
  }
  return std::nullopt;
}

Message& Receiver::claim(Envelope envelope) {
  Message* message = unmatched_.find(envelope);
  assert(message);
  unmatched_.remove(*message);
  claimed_.push_back(*message);
  return *message;
}

void Receiver::receive_claimed(Transfer& transfer, Message& message,
                               const datatype::Buffer& buffer) {
  prepare(transfer, buffer);
  claimed_.remove(message);
  deliver(transfer, message);
  core_.write_soon();
}

// Matching.

void Receiver::count_posted(const Transfer& receive, int change) {
  (receive.peer ? receive.peer->in.posted_receives : wildcard_receives_) += change;
  if (receive.standing) standing_receives_ += change;
}

inline Transfer* Receiver::take_posted(Peer& from, Envelope envelope) {
  Transfer* receive = posted_.take(envelope);
  if (receive) {
    count_posted(*receive, -1);
    from.account.matched_lately = true;
  }
  return receive;
}

void Receiver::deliver(Transfer& receive, Message& message) {
  Peer& from = *message.peer;
  from.account.matched_lately = true;
  describe_match(receive, message.envelope, message.bytes);
  if (core_.tap) [[unlikely]]
    core_.tap->matched(message);
  switch (message.state) {
    case Message::State::stored:
      fill(receive, message.payload, message.bytes);
      core_.finish(receive);
      break;
    case Message::State::announced: pull(receive, from, message.ticket); break;
    case Message::State::fetching:
      message.fetch->receive = &receive;
      claimed_.push_back(message);
      return;
    case Message::State::broken:
      receive.envelope = message.envelope;
      fail_receive(receive);
      break;
  }
  discard(message);
}

void Receiver::pull(Transfer& receive, Peer& from, std::uint32_t ticket) {
  core_.sender.send_control(from,
                            {.kind = FrameKind::pull, .ticket = ticket, .bytes = receive.end});
  if (receive.end == 0) return core_.finish(receive);
  from.in.pulling.push_back(receive);
}

void Receiver::fail_receive(Transfer& receive, ErrorClass error) {
  if (receive.stage != Stage::streaming)
    receive.status = {receive.envelope.source, receive.envelope.tag};
  receive.status.bytes = 0;
  receive.status.error = error;
  core_.finish(receive);
}

// What a receive or probe wants may be queued at a sender that has filled its window.
void Receiver::widen_for(Peer* from) {
  const auto widen = [&](Peer& peer) {
    stalled_.remove(peer);
    core_.sender.send_control(peer, {.kind = FrameKind::widen});
  };
  if (!from) {
    for (Peer& peer : stalled_) widen(peer);
  } else if (from->ListNode<Stalled>::linked()) {
    widen(*from);
  }
}

// Stored messages.

Message& Receiver::new_message(Peer& from, const Frame& frame) {
  Message& message = spare_.empty() ? *new Message : (--spare_count_, spare_.pop_front());
  message.envelope = frame.envelope;
  message.peer = &from;
  message.bytes = frame.bytes;
  ++from.in.messages;
  ++message_count_;
  core_.note_memory_use();
  return message;
}

void Receiver::discard(Message& message) {
  Peer& from = *message.peer;
  from.account.fetchable.remove(message);
  if (std::exchange(message.state, Message::State::broken) == Message::State::stored) {
    pool_.free({message.payload, message.pooled}, message.bytes);
    core_.flow.release(from, cost_of(message.bytes));
  }
  --from.in.messages;
  --message_count_;
  if (spare_count_ == spare_messages_max) return delete &message;
  spare_.push_back(message);
  ++spare_count_;
}

void Receiver::fetch(Message& message) {
  Peer& from = *message.peer;
  from.account.fetchable.remove(message);
  const std::uint32_t ticket = message.ticket;
  pull(prepare_fetch(message), from, ticket);
}

Fetch& Receiver::prepare_fetch(Message& message) {
  auto* fetch = new Fetch;
  fetch->message = &message;
  fetch->payload = pool_.allocate(message.bytes);
  message.state = Message::State::fetching;
  message.fetch = fetch;
  prepare(*fetch, datatype::plain_bytes(fetch->payload.data, message.bytes));
  describe_match(*fetch, message.envelope, message.bytes);
  fetch->observer = this;
  core_.note_memory_use();
  return *fetch;
}

void Receiver::transfer_done(Transfer& transfer) {
  const std::unique_ptr<Fetch> fetch(static_cast<Fetch*>(&transfer));
  Message& message = *fetch->message;
  if (fetch->status.error == ErrorClass::success) {
    message.state = Message::State::stored;
    message.payload = fetch->payload.data;
    message.pooled = fetch->payload.pooled;
  } else {
    message.state = Message::State::broken;
    pool_.free(fetch->payload, message.bytes);
    core_.flow.release(*message.peer, cost_of(message.bytes));
  }
  if (!fetch->receive && !fetch->refused) return;
  claimed_.remove(message);
  fetch->refused ? discard(message) : deliver(*fetch->receive, message);
}

bool Receiver::is_receiving(Peer& peer, std::optional<ContextId> context) {
  const auto counts = [&](const Transfer* receive) {
    if (receive && receive->observer == this) receive = static_cast<const Fetch*>(receive)->receive;
    return receive && (!context || receive->envelope.context == *context);
  };
  for (const Transfer& receive : peer.in.pulling) {
    if (counts(&receive)) return true;
  }
  return counts(peer.in.target) || (peer.in.posted_receives > 0 && !peer.link.is_gone() &&
                                    std::ranges::any_of(posted_.posted_for(peer), counts));
}

void Receiver::give_back_memory() {
  pool_.shrink();
  posted_.give_back_memory();
  unmatched_.give_back_memory();
  for (; spare_count_ > 0; --spare_count_) delete &spare_.pop_front();
}

void Receiver::drop_partial_message(Peer& peer) {
  if (peer.in.unmatched) discard(*std::exchange(peer.in.unmatched, nullptr));
}

void Receiver::abandon(Peer& peer) {
  Inbox& in = peer.in;
  stalled_.remove(peer);
  if (in.target && !in.target->linked()) fail_receive(*in.target);
  in.target = nullptr;
  drop_partial_message(peer);
  in.note.clear();
  while (!in.pulling.empty()) fail_receive(in.pulling.pop_front());
  while (!peer.account.fetchable.empty()) peer.account.fetchable.pop_front();
  for (auto* list : {&unmatched_.all(), &claimed_}) {
    for (Message& message : *list) {
      if (message.peer == &peer && message.state == Message::State::announced) {
        message.state = Message::State::broken;
      }
    }
  }
  // A receive from a peer that has finalized stays, for the program may yet cancel it.
  if (peer.link.state != Link::State::lost) return;
  for (Transfer* receive : posted_.posted_for(peer)) interrupt(*receive, ErrorClass::proc_failed);
}

// Failures.

void Receiver::interrupt(Transfer& receive, ErrorClass error) {
  if (receive.stage != Stage::posted) return;
  const bool is_doubt = !receive.peer && error == ErrorClass::proc_failed;
  if (is_doubt && receive.observer && receive.observer->bears_doubt(true)) return;
  posted_.remove(receive);
  count_posted(receive, -1);
  fail_receive(receive, error);
}

void Receiver::doubt_wildcards(ContextId context, bool in_doubt) {
  if (wildcard_receives_ == 0) return;
  for (Transfer* receive : posted_.find_all(
           [&](const Transfer& one) { return !one.peer && one.envelope.context == context; })) {
    if (in_doubt) {
      interrupt(*receive, ErrorClass::proc_failed);
    } else if (receive->observer) {
      receive->observer->bears_doubt(false);
    }
  }
}

void Receiver::close(ContextRange contexts) {
  closed_.emplace(contexts.first, contexts);
  for (Transfer* receive : posted_.find_all(
           [&](const Transfer& one) { return contexts.contains(one.envelope.context); })) {
    interrupt(*receive, ErrorClass::revoked);
  }
  for (Message& message : unmatched_.all()) {
    if (!contexts.contains(message.envelope.context)) continue;
    unmatched_.remove(message);
    refuse(message);
  }
}

bool Receiver::is_closed(ContextId context) const {
  const auto next = closed_.upper_bound(context);
  return next != closed_.begin() && std::prev(next)->second.contains(context);
}

void Receiver::refuse(Message& message) {
  // Its memory is in use until the data has come.
  if (message.state == Message::State::fetching) {
    message.fetch->refused = true;
    return claimed_.push_back(message);
  }
  if (message.state == Message::State::announced) {
    core_.sender.send_control(
        *message.peer,
        {.kind = FrameKind::pull, .flags = Frame::refused, .ticket = message.ticket});
  }
  discard(message);
}

// Frames.

inline void Receiver::end_frame(Peer& from) {
  Inbox& in = from.in;
  core_.flow.top_up(from);
  if (Transfer* receive = std::exchange(in.target, nullptr)) {
    if (receive->offset < receive->end) return;
    in.pulling.remove(*receive);
    return core_.finish(*receive);
  }
  // A receive may have been posted while the body was arriving.
  Message& message = *std::exchange(in.unmatched, nullptr);
  if (Transfer* receive = take_posted(from, message.envelope)) return deliver(*receive, message);
  if (!closed_.empty() && is_closed(message.envelope.context)) [[unlikely]]
    return refuse(message);
  unmatched_.add(message);
}

inline void Receiver::on_eager(Peer& from, const Frame& frame) {
  const Count cost = cost_of(frame.bytes);
  if (std::uint64_t(frame.bytes) > std::uint64_t(core_.tuning.eager_bytes_max) ||
      cost > from.account.credit_bytes) {
    core_.protocol_error(from, "a message beyond its credit");
  }
  Inbox& in = from.in;
  in.body_left = frame.bytes;
  in.target = take_posted(from, frame.envelope);
  if (in.target) {
    describe_match(*in.target, frame.envelope, frame.bytes);
  } else {
    const ReceivePool::Payload payload = pool_.allocate(frame.bytes);
    core_.flow.store(from, cost);
    Message& message = new_message(from, frame);
    message.state = Message::State::stored;
    message.payload = payload.data;
    message.pooled = payload.pooled;
    in.unmatched = &message;
  }
  core_.flow.spend(from, cost);
  core_.note_arrived(from, frame, in.unmatched);
  if (frame.bytes == 0) end_frame(from);
}

inline void Receiver::on_frame(Peer& from, const Frame& frame) {
  core_.count_frame(from, frame);
  if (frame.kind == FrameKind::eager) [[likely]]
    return on_eager(from, frame);
  on_control_frame(from, frame);
}

void Receiver::on_control_frame(Peer& from, const Frame& frame) {
  if (frame.bytes < 0) core_.protocol_error(from, "a negative length");
  switch (frame.kind) {
    case FrameKind::announce: return on_announce(from, frame);
    case FrameKind::pull: return core_.sender.on_pull(from, frame);
    case FrameKind::data: return on_data(from, frame);
    case FrameKind::credit: return;
    case FrameKind::stalled: return on_stalled(from);
    case FrameKind::widen: return core_.sender.on_widen(from);
    case FrameKind::cancel: return on_cancel(from, frame);
    case FrameKind::cancelled: return core_.sender.on_cancelled(from, frame);
    case FrameKind::marker: return core_.connector.on_marker_read(from, frame);
    case FrameKind::note: return core_.news.on_piece(from, frame);
    default: core_.protocol_error(from, "a frame of an unknown kind");
  }
}

void Receiver::on_announce(Peer& from, const Frame& frame) {
  const bool starved = frame.flags & Frame::starved;
  if (starved && frame.bytes > core_.tuning.eager_bytes_max) {
    core_.protocol_error(from, "a small message that is not small");
  }
  if (Transfer* receive = take_posted(from, frame.envelope)) {
    core_.note_arrived(from, frame, nullptr);
    describe_match(*receive, frame.envelope, frame.bytes);
    pull(*receive, from, frame.ticket);
  } else {
    Message& message = new_message(from, frame);
    message.state = Message::State::announced;
    message.ticket = frame.ticket;
    core_.note_arrived(from, frame, &message);
    if (is_closed(frame.envelope.context)) return refuse(message);
    unmatched_.add(message);
    if (starved) from.account.fetchable.push_back(message);
  }
  if (starved) core_.flow.on_starved(from, frame.bytes);
}

void Receiver::on_data(Peer& from, const Frame& frame) {
  Inbox& in = from.in;
  if (in.pulling.empty() || frame.bytes == 0 ||
      frame.bytes > in.pulling.front().end - in.pulling.front().offset) {
    core_.protocol_error(from, "data that was not pulled");
  }
  in.target = &in.pulling.front();
  in.body_left = frame.bytes;
}

void Receiver::on_stalled(Peer& from) {
  stalled_.add_once(from);
  if (from.in.posted_receives > 0 || wildcard_receives_ > 0) widen_for(&from);
}

void Receiver::on_cancel(Peer& from, const Frame& frame) {
  Message* message = unmatched_.find_announced(frame.envelope, from, frame.ticket);
  if (!message) return;
  unmatched_.remove(*message);
  discard(*message);
  core_.sender.send_control(from, {.kind = FrameKind::cancelled, .ticket = frame.ticket});
}

bool Receiver::consume(Peer& from, transport::Bytes piece) {
  Inbox& in = from.in;
  const bool receives_waited = in.target || !posted_.empty();
  while (!piece.empty()) {
    std::size_t used = 0;
    if (in.body_left > 0) {
      const Count bytes = std::min<Count>(in.body_left, std::ssize(piece));
      if (in.target) {
        fill(*in.target, piece.data(), bytes);
      } else {
        copy_bytes(in.unmatched->payload + in.unmatched->bytes - in.body_left, piece.data(), bytes);
      }
      in.body_left -= bytes;
      if (in.body_left == 0) end_frame(from);
      used = bytes;
    } else if (in.head_filled == 0 && piece.size() >= sizeof(Frame)) [[likely]] {
      Frame frame;
      std::memcpy(&frame, piece.data(), sizeof frame);
      on_frame(from, frame);
      used = sizeof frame;
    } else {
      used = std::min(sizeof(Frame) - in.head_filled, piece.size());
      std::memcpy(&in.head[in.head_filled], piece.data(), used);
      in.head_filled = (in.head_filled + used) % sizeof(Frame);
      if (in.head_filled == 0) on_frame(from, std::bit_cast<Frame>(in.head));
    }
    piece = piece.subspan(used);
  }
  // When the last receive has been served, the program is likely to post the next one, and a
  // message that is read before that costs a copy.
  return !receives_waited || in.body_left > 0 || !posted_.empty();
}

// Most often it is a whole message for the oldest receive.
bool Receiver::consume_frame(Peer& from, const std::byte* head, transport::Bytes body) {
  const Frame& frame = frame_at(head);
  Transfer* const receive = posted_.first_if_matching(frame.envelope);
  if (!receive || !is_whole_message(from, frame, body) || core_.tap || !is_plain(*receive) ||
      frame.bytes > receive->buffer.bytes()) [[unlikely]] {
    return from.Reader::consume_frame(head, body);
  }
  std::byte* const room = receive->buffer.first_byte();
  receive->unlink();
  count_posted(*receive, -1);
  receive->status = {frame.envelope.source, frame.envelope.tag, frame.bytes};
  core_.finish(*receive);
  core_.count_whole_message(from, frame);
  copy_bytes(room, body.data(), body.size());
  return !posted_.empty();
}

// A send that is not done waits for a pull or for credit, or for a peer that is itself writing.
bool Receiver::expects_input(const Peer& from) const {
  return has_receives_for(from) || probing_ || !from.in.pulling.empty() ||
         from.out.announced_count > 0 || !from.out.clear_channel;
}

transport::Room Receiver::destination(Peer& from) {
  const Inbox& in = from.in;
  if (in.unmatched) {
    return {in.unmatched->payload + in.unmatched->bytes - in.body_left, std::size_t(in.body_left)};
  }
  if (!in.target || !is_plain(*in.target)) return {};
  const Transfer& receive = *in.target;
  return {receive.buffer.first_byte() + receive.offset,
          std::size_t(std::min(in.body_left, receive.end - receive.offset))};
}

void Receiver::placed(Peer& from, Count bytes) {
  Inbox& in = from.in;
  if (in.target) in.target->offset += bytes;
  in.body_left -= bytes;
  if (in.body_left == 0) end_frame(from);
}

}  // namespace shoal::engine
