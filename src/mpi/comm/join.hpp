// Joins two groups into an intercommunicator, over any channel between their leaders. It serves
// MPI_Intercomm_create, connecting, spawning and resizing.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "base/object.hpp"
#include "mpi/comm/communicator.hpp"

namespace shoal::mpi {

// Sends one message, which may be empty, to the other leader, and returns that leader's.
using LeaderExchange = std::function<std::vector<std::byte>(std::span<const std::byte> own)>;

// Collective over `local`, an intracommunicator. Only the leader calls `exchange`, once or twice,
// and before it `find_other`, which may wait for long. An Error from either is thrown in every
// member.
Ref<Communicator> join_groups(Communicator& local, int leader,
                              const std::function<void()>& find_other,
                              const LeaderExchange& exchange);

// Such an exchange, with a rank of `bridge`.
std::vector<std::byte> exchange_over(const Communicator& bridge, int remote_leader, int tag,
                                     std::span<const std::byte> own);

// Collective too: the leader does `work`, and every member gets its result or its Error.
std::vector<std::byte> from_leader(Communicator& local, int leader,
                                   const std::function<std::vector<std::byte>()>& work);

}  // namespace shoal::mpi
