// The ABI that this library is built for. This whole layer is compiled once for each.
#pragma once

#pragma GCC visibility push(default)
#include <mpi.h>
#pragma GCC visibility pop

#include "base/ids.hpp"
#include "binding/handle_table.hpp"

#include SHOAL_ABI_TRAITS
