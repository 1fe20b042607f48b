#include "datatype/kernels/elementwise.hpp"
#include "datatype/kernels/x86/levels.hpp"

namespace shoal::datatype {

constinit const KernelTable sse2_kernels = vector_table<16>();

}  // namespace shoal::datatype
