// For the collective calls on a file, which must fail on all members or on none.
#pragma once

#include <functional>

#include "mpi/comm/exchange.hpp"
#include "mpi/comm/join.hpp"

namespace shoal::mpi::io {

// Collective. If `work` throws an Error on some members, the first one's is thrown on the others.
void all_or_none(Communicator& comm, const std::function<void()>& work);

// Collective. Throws ErrorClass::not_same unless all give the same value.
void require_same(Communicator& comm, Count value, const char* name);

// Collective. Once all are there, rank 0 does `work`, and all get its result or its Error.
Count by_first_rank(Communicator& comm, const std::function<Count()>& work);

}  // namespace shoal::mpi::io
