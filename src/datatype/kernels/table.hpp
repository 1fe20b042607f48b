// The loops of the built-in operators, by the kind of number that they work on.
#pragma once

#include "datatype/datatype.hpp"

namespace shoal::datatype {

struct KernelTable {
  Kernel entries[number_count][builtin_op_count] = {};

  consteval void set(Number number, BuiltinOp op, Kernel kernel) {
    entries[static_cast<std::size_t>(number)][static_cast<std::size_t>(op)] = kernel;
  }
};

// Null if there is none.
Kernel find_kernel(CpuLevel level, Number number, BuiltinOp op);

// The kernels that use the level's vectors. The others are the same at every level.
const KernelTable& vector_kernels(CpuLevel level);

// MPI_MINLOC or MPI_MAXLOC on an unnamed pair, which may have any real or integer as its value.
void locate_in_any_pair(BuiltinOp op, const std::byte* left, const std::byte* right,
                        std::byte* result, Count count, const Datatype& pair);

}  // namespace shoal::datatype
