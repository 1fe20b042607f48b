#include "rank/direct_launch.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <thread>
#include <unordered_map>

#include "base/error.hpp"
#include "base/secret.hpp"
#include "control/rank_messages.hpp"
#include "rank/adoption.hpp"
#include "rank/pmix_client.hpp"

namespace shoal::rank {
namespace {

constexpr const char* run_alone_hint = "SHOAL_RUN_ALONE=1 makes each task a job of its own";

std::string_view value_of_variable(const char* name) {
  const char* const value = std::getenv(name);
  return value ? value : "";
}

bool counts_several(const char* variable) {
  const char* const count = std::getenv(variable);
  return count && std::strtol(count, nullptr, 10) > 1;
}

std::string own_step() {
  return control::step_name([](const char* name) { return std::getenv(name); });
}

bool has_pmix_peers() {
  const std::string_view name = value_of_variable("PMIX_NAMESPACE");
  return name.starts_with("slurm.pmix.") ? counts_several("SLURM_STEP_NUM_TASKS") : !name.empty();
}

bool has_slurm_peers() {
  // A batch script inherits the variables of a step that submitted it, but has its own layout.
  const bool is_current =
      value_of_variable("SLURM_STEP_TASKS_PER_NODE") == value_of_variable("SLURM_TASKS_PER_NODE");
  // In `srun --pty bash`, only the task with the terminal lives on.
  const bool is_typed = std::getenv("SLURM_PTY_PORT") && ::isatty(STDIN_FILENO) == 1;
  return counts_several("SLURM_STEP_NUM_TASKS") && is_current && !is_typed;
}

void refuse_other_launchers() {
  for (const char* name : {"PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "MV2_COMM_WORLD_SIZE"}) {
    if (!counts_several(name)) continue;
    fail(ErrorClass::other,
         "this program runs on Shoal, but another MPI's launcher started it ({}={}); start it "
         "with Shoal's mpiexec. {}",
         name, printable(value_of_variable(name)), run_alone_hint);
  }
}

// CPUs.

constexpr const char* cpus_key = "shoal.cpus";

// The calling thread's, as the bytes of a cpu_set_t.
std::string own_cpus() {
  std::string mask(CPU_ALLOC_SIZE(8192), '\0');
  ::sched_getaffinity(0, mask.size(), reinterpret_cast<cpu_set_t*>(mask.data()));
  return mask;
}

void run_on(const std::string& mask) {
  ::sched_setaffinity(0, mask.size(), reinterpret_cast<const cpu_set_t*>(mask.data()));
}

// The launcher may have bound this task to one core. A daemon that inherited that would take its
// host to be crowded, and put all spawned ranks there.
void with_cpus_of(const std::vector<std::uint32_t>& ranks, const PmixClient& pmix,
                  const std::function<void()>& start) {
  const std::string own = own_cpus();
  std::string all = own;
  for (const std::uint32_t rank : ranks) {
    std::string theirs = pmix.get(rank, cpus_key);
    theirs.resize(all.size());
    std::ranges::transform(all, theirs, all.begin(), std::bit_or<char>());
  }
  run_on(all);
  start();
  run_on(own);
}

// The meeting. Rank 0 files what is for a host under the number of its lowest rank, its leader.

std::string summons_key(std::uint32_t leader) { return text("shoal.summons.{}", leader); }
std::string socket_key(std::uint32_t leader) { return text("shoal.socket.{}", leader); }

control::Adoption describe_job(const PmixClient& pmix, std::vector<std::uint32_t>& leaders) {
  control::Adoption adoption{static_cast<std::uint32_t>(random_number()),
                             program_invocation_short_name};
  adoption.ranks.resize(pmix.size());
  std::unordered_map<std::string, HostId> hosts;
  for (std::uint32_t rank = 0; rank < adoption.ranks.size(); ++rank) {
    const auto [host, is_new] =
        hosts.try_emplace(pmix.host_of(rank), static_cast<HostId>(hosts.size()));
    if (is_new) {
      adoption.hosts.push_back(host->first);
      leaders.push_back(rank);
    }
    adoption.ranks[rank] = {host->second, pmix.application_of(rank)};
  }
  return adoption;
}

// Gives the socket of this host's daemon.
std::string start_runtime(PmixClient& pmix) {
  using Scope = PmixClient::Scope;
  const std::vector<std::uint32_t> neighbours = pmix.ranks_on_this_host();
  if (neighbours.empty()) fail(ErrorClass::other, "PMIx knows no rank on this host");
  const std::uint32_t leader = std::ranges::min(neighbours);
  pmix.put(Scope::host, cpus_key, own_cpus());
  pmix.fence();

  std::vector<std::uint32_t> leaders;  // only rank 0 knows them
  if (pmix.rank() == 0) {
    const control::Adoption adoption = describe_job(pmix, leaders);
    with_cpus_of(neighbours, pmix, [&] { start_coordinator(adoption); });
  }
  for (const std::uint32_t rank : leaders) {
    if (rank != 0) pmix.put(Scope::job, summons_key(rank), read_adoption_answer());
  }
  pmix.fence();

  if (pmix.rank() == leader && leader != 0) {
    with_cpus_of(neighbours, pmix, [&] { start_daemon(pmix.get(0, summons_key(leader))); });
  }
  for (const std::uint32_t rank : leaders) {
    pmix.put(Scope::job, socket_key(rank), read_adoption_answer());
  }
  pmix.fence();
  return pmix.get(0, socket_key(leader));
}

}  // namespace

StartedBy find_who_started(bool run_alone) {
  const std::string step = own_step();
  const bool is_taken = !step.empty() && step == value_of_variable(control::step_variable);
  // These come first, because a rank of mpiexec may have run srun.
  if (!is_taken && has_pmix_peers()) return run_alone ? StartedBy::nobody : StartedBy::pmix;
  if (!is_taken && has_slurm_peers()) {
    if (run_alone) return StartedBy::nobody;
    fail(ErrorClass::other,
         "srun has started {} tasks without PMIx, so they cannot find each other; use "
         "'srun --mpi=pmix', or Shoal's mpiexec. {}",
         printable(value_of_variable("SLURM_STEP_NUM_TASKS")), run_alone_hint);
  }
  if (std::getenv(control::daemon_socket_variable) &&
      std::getenv(control::process_index_variable)) {
    return StartedBy::mpiexec;
  }
  if (!is_taken && !run_alone) refuse_other_launchers();
  return StartedBy::nobody;
}

void meet_through_pmix(
    const std::function<void(const std::string& socket, std::uint32_t rank)>& join) {
  // An MPI program that this one runs is a job of its own.
  ::setenv(control::step_variable, own_step().c_str(), 1);
  ::unsetenv(control::daemon_socket_variable);

  std::unique_ptr<PmixClient> pmix;
  try {
    pmix = PmixClient::connect();
  } catch (const Error& error) {
    ::unsetenv(control::step_variable);
    fail(ErrorClass::other,
         "a launcher has started this program for PMIx, but {}; use Shoal's mpiexec. {}",
         error.what(), run_alone_hint);
  }
  try {
    if (pmix->size() > 1) join(start_runtime(*pmix), pmix->rank());
  } catch (const std::exception& error) {
    warn(text("task {} cannot start the job through PMIx: {}", pmix->rank(), error.what()));
    // srun drops the output that is on its way when a step is aborted, and confirms none.
    std::this_thread::sleep_for(std::chrono::seconds(1));
    pmix->abort(EXIT_FAILURE);
    std::_Exit(EXIT_FAILURE);
  }
}

}  // namespace shoal::rank
