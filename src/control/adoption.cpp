#include "control/adoption.hpp"

#include "control/archive.hpp"

namespace shoal::control {

static void fields(Archive& archive, Adoption::Rank& rank) { archive(rank.host, rank.application); }

static void fields(Archive& archive, Adoption& adoption) {
  archive(adoption.job, adoption.program, adoption.hosts, adoption.ranks);
}

std::vector<std::uint8_t> encode(const Adoption& adoption) { return to_body(adoption); }

Adoption decode_adoption(std::span<const std::uint8_t> bytes) { return from_body<Adoption>(bytes); }

std::string step_name(const std::function<const char*(const char*)>& lookup) {
  if (const char* const name = lookup("PMIX_NAMESPACE")) return name;
  const char* const job = lookup("SLURM_JOB_ID");
  const char* const step = lookup("SLURM_STEP_ID");
  return job && step ? std::string(job) + '.' + step : "";
}

}  // namespace shoal::control
