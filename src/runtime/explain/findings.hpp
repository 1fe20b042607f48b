// Why ranks wait: cycles, near misses, and who is missing from a collective.
#pragma once

#include "runtime/explain/evidence.hpp"

namespace shoal::runtime {

struct Finding {
  // wrong-tag, wrong-communicator, wrong-source, different-collectives, missing, cycle, gone or
  // pool-full
  const char* kind = "";
  std::vector<std::uint32_t> ranks;     // that wait; a cycle's in its order
  std::vector<std::uint32_t> culprits;  // that they wait for
  std::string words;
};

// The likeliest causes first.
std::vector<Finding> findings_from(const Evidence& evidence);

// Such as "MPI_COMM_WORLD", or "an unnamed communicator of 4".
std::string communicator_text(const control::Wait& wait);
// Such as "tag 7", or "any tag".
std::string tag_text(const control::Wait& wait);
bool is_collective(const control::Wait& wait);

}  // namespace shoal::runtime
