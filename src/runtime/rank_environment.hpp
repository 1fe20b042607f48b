// The environment that a rank starts with.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

#include "runtime/job_spec.hpp"

namespace shoal::runtime {

struct RankPlace {
  std::uint32_t rank = 0;
  std::uint32_t size = 1;
  std::uint32_t local_rank = 0;
  std::uint32_t local_size = 1;
  std::uint32_t application_number = 0;
  std::uint32_t universe_size = 1;
};

// This process's environment.
Environment own_environment();

// The folder that holds bin/, lib/ and libexec/. The running program is in a folder directly below.
std::filesystem::path installation_prefix();

// Whether a variable describes the host or the login that it was set in, and so must not travel.
bool belongs_to_host(std::string_view name);

// Removes what an enclosing job gave to its rank.
void leave_enclosing_job(Environment& environment);

// `own`, less what belongs to an enclosing job, under the job's variables; less what the
// application withholds, under the application's; then PWD, the variables that tell scripts the
// rank's place, and those that start the loader and the shim. The daemon adds the two in
// control/rank_messages.hpp.
Environment rank_environment(Environment own, const Environment& job,
                             const Application& application, const RankPlace& place,
                             const std::filesystem::path& prefix);

}  // namespace shoal::runtime
