// With an audit library, glibc sizes the static TLS before it has seen the program's libraries, and
// one that needs more than the reserve does not load. mpiexec's reserve suits allocators such as
// jemalloc. It comes out of every thread's stack, so it cannot also suit ThreadSanitizer's 770 KiB.
#pragma once

#include <link.h>

#include <cstddef>

namespace shoal::loader {

// The bytes that a shared library needs in the static TLS.
std::size_t static_tls_bytes(const link_map& library);

// If the reserve in GLIBC_TUNABLES is smaller, starts the program again with a larger one. That is
// harmless only as long as none of its code has run.
void ensure_tls_reserve(std::size_t bytes, char** arguments, char** environment);

}  // namespace shoal::loader
