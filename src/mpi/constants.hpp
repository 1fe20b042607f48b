// The core's own values for MPI's special ranks, tags and addresses. Each facade converts its own.
#pragma once

#include <array>

#include "engine/transfer.hpp"

namespace shoal::mpi {

using datatype::Buffer;
using engine::any_source;
using engine::any_tag;
using engine::Status;

inline constexpr int proc_null = -3;
inline constexpr int root_here = -4;  // MPI_ROOT
inline constexpr int undefined = -32766;
inline constexpr int tag_max = 0x7fffffff;

enum class ThreadLevel { single, funneled, serialized, multiple };
inline constexpr std::array thread_level_names{"MPI_THREAD_SINGLE", "MPI_THREAD_FUNNELED",
                                               "MPI_THREAD_SERIALIZED", "MPI_THREAD_MULTIPLE"};

// As a Buffer's base: MPI_IN_PLACE.
inline void* in_place() { return reinterpret_cast<void*>(1); }

}  // namespace shoal::mpi
