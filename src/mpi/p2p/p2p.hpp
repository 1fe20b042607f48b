// MPI's sends and receives.
//
// The caller has checked ranks, tags, counts and datatypes. A rank may be proc_null everywhere. A
// call that fails has filled `status` before it throws. A request keeps its communicator and
// datatype alive, and so does a blocking call while other threads run.
#pragma once

#include "mpi/p2p/route.hpp"
#include "mpi/p2p/state.hpp"
#include "mpi/request/request.hpp"

namespace shoal::mpi {

enum class SendKind : std::uint8_t { standard, synchronous, ready, buffered };

namespace detail {

// What is left to do for a message that did not go or come at once.
void send_and_wait(const Buffer& buffer, int destination, int tag, Communicator& communicator,
                   SendKind kind);
Ref<Request> start_send(const Buffer& buffer, int destination, int tag, Communicator& communicator,
                        SendKind kind);
void wait_and_receive(const Buffer& buffer, int source, int tag, Communicator& communicator,
                      Status& status);

// A ready send is a standard one, which is always correct.
inline bool needs_no_transfer(const Buffer& buffer, int destination, int tag,
                              const Communicator& communicator, SendKind kind) {
  if (kind == SendKind::buffered) return false;
  if (kind == SendKind::synchronous) return destination == proc_null;
  return send_at_once(buffer, destination, tag, communicator);
}

}  // namespace detail

inline void send(const Buffer& buffer, int destination, int tag, Communicator& communicator,
                 SendKind kind = SendKind::standard) {
  engine::Engine& engine = communicator.engine();
  if (!detail::needs_no_transfer(buffer, destination, tag, communicator, kind))
    detail::send_and_wait(buffer, destination, tag, communicator, kind);
  engine.flush();
}
inline Ref<Request> isend(const Buffer& buffer, int destination, int tag,
                          Communicator& communicator, SendKind kind = SendKind::standard) {
  if (detail::needs_no_transfer(buffer, destination, tag, communicator, kind))
    return communicator.instance().point_to_point->sent_at_once;
  return detail::start_send(buffer, destination, tag, communicator, kind);
}
Ref<Request> send_init(const Buffer& buffer, int destination, int tag, Communicator& communicator,
                       SendKind kind = SendKind::standard);

inline void receive(const Buffer& buffer, int source, int tag, Communicator& communicator,
                    Status& status) {
  if (receive_at_once(buffer, source, tag, communicator, status)) return;
  detail::wait_and_receive(buffer, source, tag, communicator, status);
}
Ref<Request> ireceive(const Buffer& buffer, int source, int tag, Communicator& communicator);
Ref<Request> receive_init(const Buffer& buffer, int source, int tag, Communicator& communicator);

void sendrecv(const Buffer& outgoing, int destination, int send_tag, const Buffer& incoming,
              int source, int receive_tag, Communicator& communicator, Status& status);
void sendrecv_replace(const Buffer& buffer, int destination, int send_tag, int source,
                      int receive_tag, Communicator& communicator, Status& status);
Ref<Request> isendrecv(const Buffer& outgoing, int destination, int send_tag,
                       const Buffer& incoming, int source, int receive_tag,
                       Communicator& communicator);
Ref<Request> isendrecv_replace(const Buffer& buffer, int destination, int send_tag, int source,
                               int receive_tag, Communicator& communicator);

}  // namespace shoal::mpi
