// What Shoal asks of Slurm, through Slurm's own commands. Each throws an Error if Slurm refuses.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "runtime/job_spec.hpp"

namespace shoal::runtime {

// Of a node list such as "n[1-3],m".
std::vector<std::string> expand_node_list(const std::string& list, const Environment& environment);

// As they are now; a job's variables do not follow a change.
struct SlurmNodes {
  std::string batch_host;  // it cannot be released
  std::vector<std::string> all;
};
SlurmNodes nodes_of_slurm_job(const std::string& id);

// Slurm kills what the job still runs on its other nodes.
void shrink_slurm_job(const std::string& id, const std::vector<std::string>& nodes_kept);

// None if it has no time limit.
std::optional<std::chrono::seconds> time_left_of_slurm_job(const std::string& id);

// Of squeue's "[[DAYS-]HOURS:]MINUTES:SECONDS". None for words such as "UNLIMITED".
std::optional<std::chrono::seconds> parse_slurm_time(std::string_view words);

}  // namespace shoal::runtime
