#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace shoal::sim {

// How often runs have reached each case, so that a simulator that tests nothing cannot pass.
using Coverage = std::map<std::string, std::uint64_t, std::less<>>;

// Runs the job that the seed describes. Throws a Failure if it hangs or does wrong.
void run_seed(std::uint64_t seed, Coverage& coverage, bool traced);

}  // namespace shoal::sim
