// Joins two groups into an intercommunicator, over any channel between their leaders.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "mpi/comm/communicator.hpp"

namespace shoal::mpi {

// Sends one message, which may be empty, to the other leader, and returns that leader's.
using LeaderExchange = std::function<std::vector<std::byte>(std::span<const std::byte> own)>;

// Collective over `local`, an intracommunicator. Only the leader calls `exchange`, and an Error
// that it throws is thrown in every member.
Ref<Communicator> join_groups(Communicator& local, int leader, const LeaderExchange& exchange);

}  // namespace shoal::mpi
