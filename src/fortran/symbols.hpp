// The Fortran library stands on the C interface alone, and is compiled once for each ABI.
#pragma once

#pragma GCC visibility push(default)
#include <mpi.h>
#pragma GCC visibility pop

#define SHOAL_EXPORT __attribute__((visibility("default"), used))

// Another name for an exported function. In the assembler, thousands of them cost nothing.
#define SHOAL_ALIAS(NAME, ORIGINAL) \
  asm(".weak " #NAME "\n.type " #NAME ", @function\n.set " #NAME ", " #ORIGINAL)
