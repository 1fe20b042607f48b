#include "engine/sender.hpp"

#include <algorithm>

#include "engine/core.hpp"

namespace shoal::engine {

constexpr std::size_t tickets_kept_max = 1 << 16;

bool Sender::try_send(Peer& to, Envelope envelope, transport::Bytes payload) {
  const Count bytes = std::ssize(payload);
  transport::Channel* channel = to.out.clear_channel;
  const Count most = to.link.rings ? core_.tuning.eager_bytes_max : core_.whole_frame_bytes_max;
  if (!channel || bytes > most) return false;
  if (cost_of(bytes) > to.out.credit_bytes || core_.tap) return false;

  const Frame frame = eager_frame(to, envelope, bytes);
  if (!channel->write_whole(&frame, payload)) return false;
  count_eager_frame(to, bytes);
  core_.after_queueing();
  return true;
}

void Sender::send(Transfer& transfer, Peer& to, Envelope envelope, const datatype::Buffer& buffer,
                  SendMode mode) {
  transfer.status = {.bytes = buffer.bytes()};
  core_.begin(transfer);
  transfer.buffer = buffer;
  transfer.envelope = envelope;
  transfer.stage = Transfer::Stage::queued;
  transfer.mode = mode;
  transfer.cancel_asked = false;
  transfer.peer = &to;
  transfer.end = transfer.status.bytes;
  if (to.link.is_gone()) return end_unreceived(transfer);
  to.out.queued.push_back(transfer);
  write(to);
  core_.after_queueing();
}

void Sender::cancel(Transfer& transfer) {
  if (transfer.stage == Transfer::Stage::queued) {
    transfer.unlink();
    transfer.status.cancelled = true;
    // A send behind it may have credit enough.
    schedule(*transfer.peer);
    core_.finish(transfer);
  } else if (!std::exchange(transfer.cancel_asked, true)) {
    send_control(*transfer.peer, {.kind = FrameKind::cancel,
                                  .envelope = transfer.envelope,
                                  .ticket = static_cast<std::uint32_t>(transfer.number)});
  }
}

void Sender::take_back(Peer& to, ContextRange contexts) {
  for (Transfer& transfer : to.out.queued) {
    if (transfer.stage != Transfer::Stage::queued || !contexts.contains(transfer.envelope.context))
      continue;
    transfer.unlink();
    transfer.status.error = ErrorClass::revoked;
    schedule(to);
    core_.finish(transfer);
  }
}

void Sender::send_control(Peer& to, const Frame& frame) {
  if (to.link.is_gone()) return;
  to.out.control.push_back(frame);
  schedule(to);
}

void Sender::schedule(Peer& peer) {
  peer.out.clear_channel = nullptr;
  backlog_.add_once(peer);
}

Transfer& Sender::redeem_ticket(Peer& peer, std::uint32_t ticket) {
  if (ticket >= tickets_.size() || !tickets_[ticket] || tickets_[ticket]->peer != &peer) {
    core_.protocol_error(peer, "an unknown ticket");
  }
  Transfer& transfer = *std::exchange(tickets_[ticket], nullptr);
  free_tickets_.push_back(ticket);
  if (free_tickets_.size() == tickets_.size() && tickets_.size() > tickets_kept_max) {
    tickets_ = std::vector<Transfer*>();
    free_tickets_ = std::vector<std::uint32_t>();
  }
  transfer.unlink();
  --peer.out.announced_count;
  return transfer;
}

void Sender::on_pull(Peer& from, const Frame& frame) {
  Transfer& transfer = redeem_ticket(from, frame.ticket);
  if (frame.bytes > transfer.end) core_.protocol_error(from, "a pull of too many bytes");
  if (frame.flags & Frame::refused) transfer.status.error = ErrorClass::revoked;
  transfer.end = frame.bytes;
  transfer.stage = Transfer::Stage::streaming;
  schedule(from);
  if (transfer.end == 0) return core_.finish(transfer);
  from.out.streaming.push_back(transfer);
}

void Sender::on_cancelled(Peer& from, const Frame& frame) {
  Transfer& transfer = redeem_ticket(from, frame.ticket);
  transfer.status.cancelled = true;
  schedule(from);
  core_.finish(transfer);
}

void Sender::on_widen(Peer& from) {
  from.out.extra_envelopes = core_.tuning.envelope_window;
  from.out.stall_reported = false;
  schedule(from);
}

bool Sender::is_small(const Transfer& transfer) const {
  return transfer.mode == SendMode::standard && transfer.end <= core_.tuning.eager_bytes_max;
}

bool Sender::goes_eagerly(const Peer& peer, const Transfer& transfer) const {
  return is_small(transfer) && cost_of(transfer.end) <= peer.out.credit_bytes;
}

bool Sender::may_announce(const Peer& peer) const {
  return peer.out.announced_count < core_.tuning.envelope_window || peer.out.extra_envelopes > 0;
}

// Credit alone is no reason to attach: the peer will attach when it has something to send.
bool Sender::has_output(const Peer& peer) const {
  const Outbox& out = peer.out;
  if (out.writing || !out.control.empty() || !out.streaming.empty()) return true;
  return !out.queued.empty() &&
         (goes_eagerly(peer, out.queued.front()) || may_announce(peer) || !out.stall_reported);
}

bool Sender::write_each_backlogged() {
  bool wrote = false;
  for (Peer& peer : backlog_) wrote |= write(peer);
  return wrote;
}

bool Sender::write(Peer& peer) {
  peer.out.clear_channel = nullptr;
  if (!peer.link.channel) {
    backlog_.remove(peer);
    if (has_output(peer)) core_.connector.attach(peer);
    return false;
  }
  bool wrote = false;
  Step step = Step::idle;
  while ((step = write_next(peer)) == Step::wrote) wrote = true;
  if (step == Step::blocked) {
    backlog_.add_once(peer);
  } else {
    backlog_.remove(peer);
    if (peer.link.state == Link::State::attached && peer.out.queued.empty()) {
      peer.out.clear_channel = peer.link.channel.get();
    }
  }
  return wrote;
}

Sender::Step Sender::write_next(Peer& peer) {
  Outbox& out = peer.out;
  if (out.writing) return write_body(peer, nullptr, *out.writing, out.frame_end);
  if (peer.link.state != Link::State::attached) return write_marker(peer);
  if (!out.control.empty()) {
    const Step step = write_head(peer, out.control[out.control_sent]);
    if (step == Step::wrote && ++out.control_sent == out.control.size()) {
      out.control.clear();
      out.control_sent = 0;
    }
    return step;
  }
  if (!out.queued.empty()) {
    if (const Step step = write_queued(peer); step != Step::idle) return step;
  }
  if (!out.streaming.empty()) {
    Transfer& transfer = out.streaming.front();
    const Count bytes = std::min(transfer.end - transfer.offset, core_.tuning.data_frame_bytes_max);
    return begin_frame(peer, {.kind = FrameKind::data, .bytes = bytes}, transfer);
  }
  return peer.account.units_owed != 0 ? write_head(peer, {.kind = FrameKind::credit}) : Step::idle;
}

Sender::Step Sender::write_marker(Peer& peer) {
  if (peer.link.marker_written) return Step::idle;
  const bool last = core_.connector.says_farewell(peer);
  const Step step = write_head(
      peer, {.kind = FrameKind::marker, .flags = last ? Frame::farewell : std::uint8_t{}});
  if (step == Step::wrote) core_.connector.on_marker_written(peer, last);
  return step;
}

Sender::Step Sender::write_queued(Peer& peer) {
  Transfer& transfer = peer.out.queued.front();
  if (core_.tap) [[unlikely]]
    core_.tap->sending();
  if (goes_eagerly(peer, transfer)) {
    return begin_frame(
        peer, {.kind = FrameKind::eager, .envelope = transfer.envelope, .bytes = transfer.end},
        transfer);
  }
  if (may_announce(peer)) return write_announcement(peer, transfer);
  if (peer.out.stall_reported) return Step::idle;
  const Step step = write_head(peer, {.kind = FrameKind::stalled});
  peer.out.stall_reported = step == Step::wrote;
  return step;
}

Sender::Step Sender::write_announcement(Peer& peer, Transfer& transfer) {
  if (free_tickets_.empty()) {
    free_tickets_.push_back(tickets_.size());
    tickets_.push_back(nullptr);
  }
  const std::uint32_t ticket = free_tickets_.back();
  const Frame frame{.kind = FrameKind::announce,
                    .flags = is_small(transfer) ? Frame::starved : std::uint8_t{},
                    .envelope = transfer.envelope,
                    .ticket = ticket,
                    .bytes = transfer.end};
  const Step step = write_head(peer, frame);
  if (step != Step::wrote) return step;
  core_.note_sent(peer, frame);
  free_tickets_.pop_back();
  tickets_[ticket] = &transfer;
  transfer.number = ticket;
  transfer.stage = Transfer::Stage::announced;
  transfer.unlink();
  peer.out.announced.push_back(transfer);
  if (peer.out.announced_count++ >= core_.tuning.envelope_window) --peer.out.extra_envelopes;
  return step;
}

Sender::Step Sender::write_head(Peer& peer, Frame frame) {
  frame.credit_units = peer.account.units_owed;
  if (!peer.link.channel->write_whole(&frame, {})) return Step::blocked;
  ++peer.out.frames;
  peer.account.units_owed = 0;
  return Step::wrote;
}

Sender::Step Sender::begin_frame(Peer& peer, Frame frame, Transfer& transfer) {
  frame.credit_units = peer.account.units_owed;
  return write_body(peer, &frame, transfer, transfer.offset + frame.bytes);
}

Sender::Step Sender::write_body(Peer& peer, const Frame* head, Transfer& transfer,
                                Count frame_end) {
  transport::Channel& channel = *peer.link.channel;
  const std::size_t left = frame_end - transfer.offset;
  Count taken = 0;
  if (left == 0 || transfer.buffer.is_contiguous()) {
    const auto result = channel.write(head, {transfer.buffer.first_byte() + transfer.offset, left});
    if (!result) return Step::blocked;
    taken = static_cast<Count>(*result);
  } else {
    const transport::Room room = channel.reserve(head, left);
    if (room.empty()) return Step::blocked;
    taken = std::ssize(room);
    datatype::pack(transfer.buffer, transfer.offset, room.data(), taken);
    channel.commit(room.size());
  }
  if (head) {
    ++peer.out.frames;
    peer.account.units_owed = 0;
    if (head->kind == FrameKind::eager) {
      peer.out.credit_bytes -= cost_of(head->bytes);
      core_.note_sent(peer, *head);
    }
    transfer.stage = Transfer::Stage::streaming;
    peer.out.writing = &transfer;
    peer.out.frame_end = frame_end;
  }
  transfer.offset += taken;
  if (transfer.offset == frame_end) end_frame(peer);
  return Step::wrote;
}

void Sender::end_frame(Peer& peer) {
  Transfer& transfer = *std::exchange(peer.out.writing, nullptr);
  if (transfer.offset < transfer.end) return;
  transfer.unlink();
  core_.finish(transfer);
}

void Sender::abandon(Peer& peer) {
  Outbox& out = peer.out;
  backlog_.remove(peer);
  owed_.remove(peer);
  out.clear_channel = nullptr;
  out.writing = nullptr;
  out.control = {};
  out.control_sent = 0;
  while (!out.announced.empty()) end_unreceived(redeem_ticket(peer, out.announced.front().number));
  while (!out.streaming.empty()) end_unreceived(out.streaming.pop_front());
  while (!out.queued.empty()) end_unreceived(out.queued.pop_front());
}

// Programs do finalize with small messages unreceived, and whether such a send is an error must not
// hang on whether it had credit.
void Sender::end_unreceived(Transfer& transfer) {
  const bool finalized = transfer.peer->link.state == Link::State::finalized;
  if (finalized && transfer.cancel_asked) {
    transfer.status.cancelled = true;
  } else if (!finalized || transfer.mode == SendMode::synchronous) {
    transfer.status.error = transfer.peer->loss;
  }
  core_.finish(transfer);
}

}  // namespace shoal::engine
