// Whether a thread of the program might yet call MPI.
#pragma once

#include <cstdint>
#include <optional>

namespace shoal::rank {

// If every thread of the program waits, without a time limit, for another of its threads: how often
// they have been switched. When two such answers are equal, none of them ran in between.
std::optional<std::uint64_t> switches_of_blocked_threads();

}  // namespace shoal::rank
