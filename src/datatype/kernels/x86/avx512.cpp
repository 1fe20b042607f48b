#include "datatype/kernels/elementwise.hpp"
#include "datatype/kernels/x86/levels.hpp"

namespace shoal::datatype {

constinit const KernelTable avx512_kernels = vector_table<64>();

}  // namespace shoal::datatype
