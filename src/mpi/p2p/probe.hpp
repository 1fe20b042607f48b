// Looking at a message before receiving it.
#pragma once

#include "mpi/request/request.hpp"

namespace shoal::mpi {

// What an MPI_Message stands for. Null stands for MPI_MESSAGE_NO_PROC.
class MatchedMessage : public Object {
 public:
  MatchedMessage(Communicator& communicator, engine::Envelope envelope)
      : communicator_(&communicator), message_(&communicator.engine().claim(envelope)) {}

  Communicator& communicator() const { return *communicator_; }
  // For the one receive that gets it.
  engine::Message& take();

 private:
  Ref<Communicator> communicator_;
  engine::Message* message_;
};

// Those that return false leave their outputs alone.
void probe(int source, int tag, Communicator& communicator, Status& status);
bool iprobe(int source, int tag, Communicator& communicator, Status& status);
Ref<MatchedMessage> mprobe(int source, int tag, Communicator& communicator, Status& status);
bool improbe(int source, int tag, Communicator& communicator, Ref<MatchedMessage>& message,
             Status& status);

// Both use the message up, also when they fail.
void mreceive(const Buffer& buffer, MatchedMessage* message, Status& status);
Ref<Request> imreceive(Instance& instance, const Buffer& buffer, MatchedMessage* message);

}  // namespace shoal::mpi
