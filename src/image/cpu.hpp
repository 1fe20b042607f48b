// What a process needs of the processor. Libraries choose their code once, when they are loaded, so
// it needs all that it could have chosen then. A baseline is as in Settings.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace shoal::image {

std::vector<std::string> needed_cpu_features(int baseline);
// Those of `needed` that this host lacks, or that GLIBC_TUNABLES hides from this process.
std::vector<std::string> missing_cpu_features(const std::vector<std::string>& needed);

// The entry of GLIBC_TUNABLES that keeps glibc to `baseline`, which is not 0.
std::string glibc_tunables_for(int baseline);

// The stack that the dynamic linker sets aside for the vector registers while it binds a symbol.
// Null where it saves them in a fixed size.
std::size_t* linkers_register_bytes();
// For a new process, while its threads are parked: this host's registers may need more than that.
void make_room_for_registers();

}  // namespace shoal::image
