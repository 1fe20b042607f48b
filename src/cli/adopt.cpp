#include "cli/adopt.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "cli/job_builder.hpp"
#include "control/adoption.hpp"
#include "runtime/coordinator.hpp"
#include "runtime/io/blocking.hpp"
#include "runtime/io/child.hpp"

namespace shoal::cli {
namespace {

control::Adoption read_adoption() {
  std::vector<std::uint8_t> bytes;
  std::array<std::uint8_t, 1 << 16> piece;
  while (const ssize_t size = runtime::read_some(STDIN_FILENO, piece.data(), piece.size())) {
    if (size < 0) fail_with_errno("cannot read standard input");
    bytes.insert(bytes.end(), piece.begin(), piece.begin() + size);
  }
  return control::decode_adoption(bytes);
}

runtime::JobSpec job_to_adopt(const control::Adoption& adoption) {
  Options options;
  options.program().command = {adoption.program.empty() ? "program" : adoption.program};
  options.program().demand.ranks = adoption.ranks.size();
  options.has_timeout = true;
  options.job.stdin_rank.reset();
  options.job.binding.bind_to = runtime::BindingSpec::Level::none;
  options.job.adopted_job = adoption.job;
  if (adoption.hosts.empty()) return build_job(std::move(options), own_surroundings());

  std::vector<runtime::RankSpec> ranks;
  std::uint32_t applications = 1;
  for (const auto& [host, application] : adoption.ranks) {
    ranks.push_back(
        {application, options.hosts.add({adoption.hosts.at(static_cast<std::size_t>(host))})});
    applications = std::max(applications, application + 1);
  }
  runtime::JobSpec job = build_job(std::move(options), own_surroundings());
  job.ranks = std::move(ranks);
  job.applications.resize(applications, runtime::Application(job.applications.front()));
  return job;
}

}  // namespace

int adopt_ranks() {
  const runtime::JobSpec job = job_to_adopt(read_adoption());
  runtime::leave_parent();
  return runtime::run_job(job);
}

}  // namespace shoal::cli
