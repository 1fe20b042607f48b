// The attributes that every communicator has from the start.
#pragma once

#include "mpi/errors/user_errors.hpp"
#include "mpi/instance.hpp"

namespace shoal::mpi {

// clang-format off
enum class PredefinedKey { tag_ub, host, io, wtime_is_global, appnum, universe_size,
                           last_used_code };
// clang-format on

// `host` and `io` are ranks, which a facade converts like any other.
int predefined_attribute(PredefinedKey key, const Instance& instance, const UserErrors& errors);

}  // namespace shoal::mpi
