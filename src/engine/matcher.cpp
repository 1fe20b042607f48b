#include "engine/matcher.hpp"

namespace shoal::engine {

Transfer* PostedReceives::search(Envelope message) {
  Transfer* receive = oldest_indexed(message);
  if (!receive) receive = oldest_recent(message);
  if (receive) remove(*receive);
  return receive;
}

Transfer* PostedReceives::oldest_indexed(Envelope message) const {
  Transfer* oldest = nullptr;
  for (int shape = 0; shape < shape_count; ++shape) {
    if (indexed_by_shape_[shape] == 0) continue;
    Transfer* head = table_.oldest(in_shape(message, shape));
    if (head && (!oldest || head->number < oldest->number)) oldest = head;
  }
  return oldest;
}

Transfer* PostedReceives::oldest_recent(Envelope message) {
  int scanned = 0;
  for (Transfer& receive : recent_) {
    if (matches(receive.envelope, message)) return &receive;
    if (++scanned == scan_length_max) break;
  }
  if (scanned < scan_length_max) return nullptr;
  while (!recent_.empty()) {
    Transfer& receive = recent_.pop_front();
    receive.number = next_number_++;
    table_.push(receive);
    indexed_.push_back(receive);
    ++indexed_by_shape_[shape_of(receive.envelope)];
  }
  return oldest_indexed(message);
}

void PostedReceives::remove(Transfer& receive) {
  receive.unlink();
  if (receive.alike.next) {
    table_.remove(receive);
    --indexed_by_shape_[shape_of(receive.envelope)];
  }
}

UnmatchedMessages::UnmatchedMessages() {
  for (int shape = 0; shape < shape_count; ++shape) {
    indexes_[shape].table = FifoTable<Message, Access>({shape});
  }
}

void UnmatchedMessages::add(Message& message) {
  arrivals_.push_back(message);
  for (Index& index : indexes_) {
    if (!index.first_left_out) index.first_left_out = &message;
  }
}

Message* UnmatchedMessages::search(Envelope wanted) {
  Index& index = indexes_[shape_of(wanted)];
  if (Message* message = index.table.oldest(wanted)) return message;
  Message* message = index.first_left_out;
  for (int scanned = 0; message && scanned < scan_length_max; ++scanned) {
    if (matches(wanted, message->envelope)) return message;
    message = arrivals_.after(*message);
  }
  if (!message) return nullptr;
  complete(index);
  return index.table.oldest(wanted);
}

void UnmatchedMessages::complete(Index& index) {
  for (Message*& message = index.first_left_out; message; message = arrivals_.after(*message)) {
    index.table.push(*message);
  }
}

Message* UnmatchedMessages::find_announced(Envelope envelope, const Peer& from,
                                           std::uint32_t ticket) {
  complete(indexes_[0]);
  Message* const first = indexes_[0].table.oldest(envelope);
  for (Message* message = first; message;) {
    if (message->state == Message::State::announced && message->peer == &from &&
        message->ticket == ticket) {
      return message;
    }
    message = message->alike[0].next;
    if (message == first) break;
  }
  return nullptr;
}

void UnmatchedMessages::remove(Message& message) {
  Message* const next = arrivals_.after(message);
  for (int shape = 0; shape < shape_count; ++shape) {
    Index& index = indexes_[shape];
    if (index.first_left_out == &message) {
      index.first_left_out = next;
    } else if (message.alike[shape].next) {
      index.table.remove(message);
    }
  }
  message.ListNode<Arrival>::unlink();
}

void UnmatchedMessages::give_back_memory() {
  for (Index& index : indexes_) index.table.give_back_memory();
}

}  // namespace shoal::engine
