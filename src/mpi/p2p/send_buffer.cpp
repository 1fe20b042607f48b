#include "mpi/p2p/send_buffer.hpp"

#include <chrono>

#include "mpi/p2p/state.hpp"

namespace shoal::mpi {
namespace {

// The program may know that a message has been received before the receiver's word of it is here.
constexpr std::chrono::milliseconds patience_when_full{20};

}  // namespace

void BufferedMessage::cancel(BufferWatcher& watcher) {
  canceller_ = &watcher;
  buffer_->instance_.engine.cancel(transfer_);
}

void BufferedMessage::transfer_done(engine::Transfer& transfer) {
  if (const Ref<BufferWatcher> canceller = std::move(canceller_)) {
    canceller->complete({.cancelled = transfer.status.cancelled});
  }
  const Ref<SendBuffer> buffer = std::move(buffer_);
  buffer->remove(*this);
}

Ref<BufferedMessage> SendBuffer::send(const Buffer& data, const Route& route) {
  engine::Engine& engine = instance_.engine;
  const Count bytes = data.bytes();
  if (!has_room(bytes)) make_room(bytes);
  if (engine::Engine::try_send(*route.peer, route.envelope, data)) return nullptr;

  Ref<BufferedMessage> message = make_ref<BufferedMessage>();
  message->bytes_ = bytes;
  std::byte* copy = place(*message);
  datatype::pack(data, 0, copy, bytes);
  message->buffer_ = this;
  message->number_ = next_number_++;
  message->retain();
  messages_.push_back(*message);
  used_bytes_ += bytes;
  ++instance_.point_to_point->unattended_sends;

  engine::Transfer& transfer = message->transfer_;
  engine.send(transfer, *route.peer, route.envelope, datatype::plain_bytes(copy, bytes));
  if (transfer.done()) {
    message->transfer_done(transfer);
  } else {
    transfer.observer = message.get();
  }
  return message;
}

void SendBuffer::flush(BufferWatcher& watcher) {
  if (empty()) return watcher.complete({});
  flushes_.push_back({next_number_, &watcher});
}

void SendBuffer::make_room(Count bytes) {
  if (bytes > memory_.bytes) {
    fail(ErrorClass::buffer,
         "a buffered message of {} bytes is larger than the attached buffer of {}", bytes,
         memory_.bytes);
  }
  const auto deadline = std::chrono::steady_clock::now() + patience_when_full;
  for (bool last_try = false; !has_room(bytes); instance_.engine.poll()) {
    if (last_try) {
      fail(ErrorClass::buffer,
           "no room for a buffered message of {} bytes: messages not yet received hold {} of the "
           "{} bytes attached",
           bytes, used_bytes_, memory_.bytes);
    }
    last_try = std::chrono::steady_clock::now() >= deadline;
  }
}

std::optional<Count> SendBuffer::find_gap(Count bytes) const {
  if (memory_.automatic || bytes == 0) return std::nullopt;
  if (ring_.empty()) return 0;
  const Count oldest = ring_.front().begin;
  const bool wrapped = ring_end_ <= oldest;
  if (ring_end_ + bytes <= (wrapped ? oldest : memory_.bytes)) return ring_end_;
  if (!wrapped && bytes <= oldest) return 0;
  return std::nullopt;
}

std::byte* SendBuffer::place(BufferedMessage& message) {
  const std::optional<Count> gap = find_gap(message.bytes_);
  if (!gap) {
    message.on_heap_ = std::make_unique_for_overwrite<std::byte[]>(message.bytes_);
    return message.on_heap_.get();
  }
  message.place_.begin = *gap;
  ring_end_ = *gap + message.bytes_;
  ring_.push_back(message.place_);
  return static_cast<std::byte*>(memory_.base) + *gap;
}

void SendBuffer::remove(BufferedMessage& message) {
  message.unlink();
  if (message.place_.linked()) message.place_.unlink();
  message.on_heap_.reset();
  used_bytes_ -= message.bytes_;
  --instance_.point_to_point->unattended_sends;
  message.release();

  const std::uint64_t oldest = empty() ? next_number_ : messages_.front().number_;
  for (; !flushes_.empty() && flushes_.front().first_later_number <= oldest; flushes_.pop_front()) {
    flushes_.front().watcher->complete({});
  }
}

}  // namespace shoal::mpi
