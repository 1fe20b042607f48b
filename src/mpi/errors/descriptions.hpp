#pragma once

#include <string_view>

#include "base/error.hpp"

namespace shoal::mpi {

// What MPI_Error_string says of a predefined class.
std::string_view describe(ErrorClass error_class);

}  // namespace shoal::mpi
