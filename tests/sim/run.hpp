#pragma once

#include <cstdint>

namespace shoal::sim {

// What runs have reached, so that a simulator that tests nothing cannot pass.
struct Coverage {
  std::uint64_t messages = 0;
  std::uint64_t channels = 0;
  std::uint64_t detaches = 0;
  std::uint64_t valves_opened = 0;
  std::uint64_t sends_cancelled = 0;
  std::uint64_t transfers_failed = 0;
};

// Runs the job that the seed describes. Throws a Failure if it hangs or does wrong.
void run_seed(std::uint64_t seed, Coverage& coverage);

}  // namespace shoal::sim
