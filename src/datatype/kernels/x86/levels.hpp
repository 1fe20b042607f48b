// Each table is in a file of its own, which is compiled for that level's instructions.
#pragma once

#include "datatype/kernels/table.hpp"

namespace shoal::datatype {

extern const KernelTable sse2_kernels;
extern const KernelTable avx2_kernels;
extern const KernelTable avx512_kernels;

}  // namespace shoal::datatype
