// The calls of User-Level Failure Mitigation. All of them work on a revoked communicator.
#pragma once

#include "mpi/request/request.hpp"

namespace shoal::mpi {

void revoke(Communicator& comm);
bool is_revoked(Communicator& comm);

// The members that are known here to be lost, oldest first; or those of them that are acknowledged.
Ref<Group> failed_members(Communicator& comm);
Ref<Group> acknowledged_members(const Communicator& comm);
// Gives how many are acknowledged now.
int acknowledge_failures(Communicator& comm, int count);

// `flag` becomes the bitwise AND of the members' flags; in an intercommunicator, of the remote
// group's. It fails on all members or on none: when one is lost whom not all have acknowledged.
Ref<Request> start_agreement(Communicator& comm, int& flag);
void agree(Communicator& comm, int& flag);

// Makes a communicator of the members that are not lost.
class ShrinkRequest : public Request {
 public:
  Ref<Communicator> result;  // once it has ended well
};
Ref<ShrinkRequest> start_shrinking(Communicator& comm);
Ref<Communicator> shrink(Communicator& comm);

}  // namespace shoal::mpi
