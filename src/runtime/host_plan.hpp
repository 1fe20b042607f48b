// What a daemon must know to run its share of a job.
#pragma once

#include <span>

#include "base/netmask.hpp"
#include "control/rank_messages.hpp"
#include "runtime/job_spec.hpp"
#include "runtime/rank_environment.hpp"

namespace shoal::runtime {

struct PlannedRank {
  std::uint32_t index = 0;
  std::uint32_t application = 0;
  bool reads_input = false;
};

struct Terminal {
  bool present = false;  // mpiexec's standard output is one
  std::uint16_t rows = 0;
  std::uint16_t columns = 0;
};

struct HostPlan {
  std::uint32_t job = 0;
  std::uint32_t size = 1;
  std::uint32_t universe_size = 1;
  std::vector<control::HostRun> placement;
  std::vector<Application> applications;
  Environment environment;
  BindingSpec binding;
  std::optional<Ipv4Network> network;  // SHOAL_NETMASK
  JobSpec::OnFailure on_failure = JobSpec::OnFailure::abort;
  Terminal terminal;
  std::string output_folder;  // absolute, or empty
  std::uint32_t output_window_bytes = 0;
  std::uint64_t trace_events = 0;  // for each rank; 0 if the job is not traced
  bool adopts = false;             // its ranks run already

  // The rest differs between hosts.
  std::string host_name;
  std::vector<PlannedRank> ranks;  // by local slot
};

// Candidates that run one program on one host.
struct Cohort {
  struct Member {
    std::uint32_t index = 0;
    RankPlace place;  // that it is meant for
  };

  Application application;
  bool replaces = false;  // so it may have to read standard input
  std::vector<Member> members;
};

std::vector<std::uint8_t> encode(const Cohort& cohort);
Cohort decode_cohort(std::span<const std::uint8_t> bytes);

std::vector<std::uint8_t> encode(const HostPlan& plan);
HostPlan decode_host_plan(std::span<const std::uint8_t> bytes);

}  // namespace shoal::runtime
