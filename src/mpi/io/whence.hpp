#pragma once

#include <cstdint>

namespace shoal::mpi::io {

// What a seek counts from.
enum class Whence : std::uint8_t { start, current, end };

}  // namespace shoal::mpi::io
