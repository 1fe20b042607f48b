// MPI's sends and receives.
//
// The caller has checked ranks, tags, counts and datatypes. A rank may be proc_null everywhere. A
// call that fails has filled `status` before it throws. A request keeps its communicator and
// datatype alive, and so does a blocking call while other threads run.
#pragma once

#include "mpi/request/request.hpp"

namespace shoal::mpi {

enum class SendKind : std::uint8_t { standard, synchronous, ready, buffered };

void send(const Buffer& buffer, int destination, int tag, Communicator& communicator,
          SendKind kind = SendKind::standard);
Ref<Request> isend(const Buffer& buffer, int destination, int tag, Communicator& communicator,
                   SendKind kind = SendKind::standard);
Ref<Request> send_init(const Buffer& buffer, int destination, int tag, Communicator& communicator,
                       SendKind kind = SendKind::standard);

void receive(const Buffer& buffer, int source, int tag, Communicator& communicator, Status& status);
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
