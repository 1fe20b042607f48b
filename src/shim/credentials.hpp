// The kernel keeps user and group ids for each thread. glibc has every thread repeat a change, but
// finds them by their cached ids, so after a move the shim does that.
#pragma once

#include "shim/hooks.hpp"

namespace shoal::shim {

void run_errand(Errand* errand);

}  // namespace shoal::shim
