#include "datatype/kernels/elementwise.hpp"
#include "datatype/kernels/x86/levels.hpp"

namespace shoal::datatype {

constinit const KernelTable avx2_kernels = vector_table<32>();

}  // namespace shoal::datatype
