#include "mpi/p2p/buffered.hpp"

#include "mpi/p2p/send_buffer.hpp"
#include "mpi/p2p/state.hpp"
#include "mpi/session/session.hpp"

namespace shoal::mpi {
namespace {

Ref<SendBuffer> buffer_at(const Ref<Object>& place) {
  return static_cast<SendBuffer*>(place.get());
}

Ref<SendBuffer> buffer_serving(const Communicator& communicator) {
  if (communicator.attached_buffer) return buffer_at(communicator.attached_buffer);
  const auto* session = static_cast<const Session*>(communicator.session.get());
  if (session && session->attached_buffer) return buffer_at(session->attached_buffer);
  return buffer_at(communicator.instance().point_to_point->attached_buffer);
}

// Complete as soon as the message is in the buffer. Cancelling makes it active again, until it is
// known whether the message was taken back.
class BufferedRequest final : public BufferWatcher {
 public:
  BufferedRequest(Communicator& communicator, Ref<BufferedMessage> message)
      : message_(std::move(message)) {
    communicator_ = &communicator;
    complete({});
  }
  BufferedRequest(const Buffer& data, int destination, int tag, Communicator& communicator)
      : data_(data), type_(data.type), destination_(destination), tag_(tag) {
    communicator_ = &communicator;
    state_ = State::inactive;
    persistent_ = true;
  }

  void start() override {
    if (!persistent_) return Request::start();
    message_ = buffered_send(data_, destination_, tag_, *communicator_);
    complete({});
  }
  void cancel() override {
    if (state_ != State::complete || !message_ || !message_->under_way()) return;
    state_ = State::active;
    message_->cancel(*this);
  }

 private:
  Buffer data_;
  Ref<const datatype::Datatype> type_;
  int destination_ = proc_null;
  int tag_ = 0;
  Ref<BufferedMessage> message_;
};

}  // namespace

void attach_buffer(Instance& instance, Ref<Object>& place, AttachedMemory memory) {
  if (place) fail(ErrorClass::buffer, "a buffer is attached already; detach that first");
  if (!memory.automatic && memory.bytes < 0) {
    fail(ErrorClass::arg, "the buffer's size is {}, which is negative", memory.bytes);
  }
  if (!memory.automatic && !memory.base && memory.bytes > 0) {
    fail(ErrorClass::buffer, "the buffer of {} bytes is a null pointer", memory.bytes);
  }
  place = make_ref<SendBuffer>(instance, memory);
}

AttachedMemory detach_buffer(Instance& instance, Ref<Object>& place) {
  const Ref<SendBuffer> buffer = buffer_at(place);
  if (!buffer) return {};
  place = nullptr;
  instance.engine.wait_until([&] { return buffer->empty(); });
  instance.engine.flush();
  return buffer->memory();
}

void flush_buffer(Instance& instance, Ref<Object>& place) {
  const Ref<Request> request = iflush_buffer(instance, place);
  instance.engine.wait_until([&] { return request->state() == Request::State::complete; });
  instance.engine.flush();
}

Ref<Request> iflush_buffer(Instance& instance, Ref<Object>& place) {
  const Ref<SendBuffer> buffer = buffer_at(place);
  if (!buffer) return instance.point_to_point->sent_at_once;
  Ref<BufferWatcher> request = make_ref<BufferWatcher>();
  buffer->flush(*request);
  return request;
}

Ref<BufferedMessage> buffered_send(const Buffer& data, int destination, int tag,
                                   Communicator& communicator) {
  if (destination == proc_null) return nullptr;
  const Ref<SendBuffer> buffer = buffer_serving(communicator);
  if (!buffer) {
    fail(ErrorClass::buffer, "a buffered send needs a buffer: call MPI_Buffer_attach first");
  }
  const KeepAlive alive(communicator, data);
  Ref<BufferedMessage> message = buffer->send(data, route_to(destination, tag, communicator));
  if (!message || message->under_way()) return message;
  check_sent(message->status(), destination);
  return nullptr;
}

Ref<Request> buffered_isend(const Buffer& data, int destination, int tag,
                            Communicator& communicator) {
  const KeepAlive alive(communicator, data);
  Ref<BufferedMessage> message = buffered_send(data, destination, tag, communicator);
  if (!message) return communicator.instance().point_to_point->sent_at_once;
  return make_ref<BufferedRequest>(communicator, std::move(message));
}

Ref<Request> buffered_send_init(const Buffer& data, int destination, int tag,
                                Communicator& communicator) {
  return make_ref<BufferedRequest>(data, destination, tag, communicator);
}

}  // namespace shoal::mpi
