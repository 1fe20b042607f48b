#include "cli/shoal/doctor/checks.hpp"

#include <dlfcn.h>
#include <linux/membarrier.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <cstdlib>
#include <fstream>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "base/words.hpp"
#include "cli/compiler_wrapper.hpp"
#include "cli/shoal/fabric_probe.hpp"
#include "cli/shoal/output.hpp"
#include "image/abilities.hpp"
#include "runtime/allocation.hpp"
#include "runtime/checkpoint/layout.hpp"
#include "runtime/cpu_quota.hpp"
#include "runtime/io/capture.hpp"
#include "runtime/rank_environment.hpp"
#include "runtime/topology.hpp"
#include "transport/ofi/library.hpp"

namespace shoal::cli {
namespace {

namespace fs = std::filesystem;
using enum Diagnosis::Verdict;

constexpr rlim_t descriptors_wanted = 4096;
constexpr rlim_t locked_bytes_wanted = 1 << 30;

const char* variable(const char* name) { return std::getenv(name); }

// Empty if there is none.
fs::path find_program(const std::string& name) {
  if (name.find('/') != std::string::npos) return ::access(name.c_str(), X_OK) == 0 ? name : "";
  const char* const path = variable("PATH");
  for (const fs::path folder : split(path ? path : "", ":")) {
    if (::access((folder / name).c_str(), X_OK) == 0) return folder / name;
  }
  return {};
}

bool is_installed(const fs::path& file) {
  return ::access((runtime::installation_prefix() / file).c_str(), R_OK) == 0;
}

Diagnosis check_installation() {
  const std::string prefix = runtime::installation_prefix();
  std::vector<std::string> missing(runtime::checkpoint::build_files.begin(),
                                   runtime::checkpoint::build_files.end());
  missing.insert(missing.end(), {"include/mpi.h", "lib/shoal/libshoal-loader.so",
                                 "lib/shoal/libshoal-shim.so", "lib/shoal/shoal-lines",
                                 "lib/shoal/mpich/libmpi.so.12", "lib/shoal/openmpi/libmpi.so.40"});
  std::erase_if(missing, is_installed);
  if (missing.empty()) return {"installation", ok, prefix};
  return {"installation", broken, text("{} lacks {}", prefix, comma_list(missing)),
          "Install Shoal again; move only the whole folder."};
}

Diagnosis check_jobs() try {
  const fs::path mpiexec = runtime::installation_prefix() / "bin/mpiexec";
  runtime::output_of({mpiexec, "-launcher", "local", "-hosts", "localhost", "--timeout", "20",
                      "--stdin", "none", "/bin/echo", "started"},
                     runtime::own_environment());
  return {"jobs", ok, "a trial job ran on this host"};
} catch (const Error& error) {
  return {"jobs", broken, error.what(), "Mend that first: no job starts until then."};
}

Diagnosis check_path() {
  const fs::path bin = runtime::installation_prefix() / "bin";
  for (const char* name : {"mpiexec", "mpirun", "mpicc"}) {
    const fs::path found = find_program(name);
    if (std::error_code error; fs::equivalent(found, bin / name, error)) continue;
    return {"commands", limited,
            found.empty() ? text("{} is not on PATH", name)
                          : text("{} on PATH is another one, {}", name, found.string()),
            text("Put {} first on PATH.", bin.string())};
  }
  return {"commands", ok, "mpiexec, mpirun and mpicc on PATH are Shoal's"};
}

Diagnosis check_compiler(const char* feature, Language language, const char* package,
                         const char* setting) {
  const Wrapper wrapper{language, runtime::installation_prefix(), "", variable};
  const std::string compiler = wrap_compiler(wrapper, {}).command.front();
  const fs::path found = find_program(compiler);
  if (found.empty()) {
    return {feature, lacking, text("the compiler {} is not found", in_quotes(compiler)),
            text("Install the package {}, or name a compiler in {}.", package, setting)};
  }
  if (language == Language::fortran && !is_installed("include/mpi_f08.mod")) {
    return {feature, limited, "Shoal was built without gfortran, so it has mpif.h but no modules",
            "Build Shoal again."};
  }
  return {feature, ok, found};
}

Diagnosis check_cores() {
  const std::size_t cpus = runtime::allowed_cpus().size();
  const std::optional<double> quota = runtime::cpu_quota_cores();
  if (!quota || *quota >= static_cast<double>(cpus)) return {"cores", ok, counted(cpus, "CPU")};
  return {"cores", limited,
          text("a cgroup allows the time of {:.4g} of its {}", *quota, counted(cpus, "CPU")),
          "Start no more ranks than that, or raise the container's CPU limit."};
}

Diagnosis check_fast_calls() {
  const long commands = ::syscall(SYS_membarrier, MEMBARRIER_CMD_QUERY, 0, 0);
  if (commands > 0 && (commands & MEMBARRIER_CMD_PRIVATE_EXPEDITED)) {
    return {"fast calls", ok, "membarrier is there, so MPI calls take no lock"};
  }
  return {"fast calls", limited, "without membarrier, each MPI call takes a lock",
          "Use Linux 4.14 or later, and allow membarrier in the container's seccomp profile."};
}

Diagnosis check_descriptors() {
  const rlim_t most = limit_of(RLIMIT_NOFILE).rlim_max;
  const std::string finding = text("a process may have {} descriptors", most);
  if (most >= descriptors_wanted) return {"large jobs", ok, finding};
  return {"large jobs", limited, finding + ", and needs one for each peer or host",
          "Raise the hard limit `nofile` in /etc/security/limits.conf."};
}

Diagnosis check_moves() {
  if (!image::kernel_can_restore()) {
    return {"moves", lacking, "this kernel cannot rebuild a process, to move or to restart it",
            "Use a kernel with CONFIG_CHECKPOINT_RESTORE, and allow prctl in the container."};
  }
  if (!image::kernel_can_track_writes()) {
    return {"moves", limited, "a moving rank stands still for its whole copy",
            "Use Linux 6.7 or later, and allow userfaultfd in the container's seccomp profile."};
  }
  return {"moves", ok, "ranks can be saved, and are copied while they run"};
}

Diagnosis check_other_hosts(const Settings& settings) {
  std::vector<std::string> addresses;
  for (const Ipv4Network& network : local_networks()) {
    if (settings.netmask && !settings.netmask->contains(network.address)) continue;
    addresses.push_back(address_text(network.address));
  }
  if (addresses.empty() && settings.netmask) {
    return {"other hosts", lacking, "this host has no address in SHOAL_NETMASK",
            "Unset it, or give a network that `ip address` shows."};
  }
  if (addresses.empty()) {
    return {"other hosts", lacking, "this host has no IPv4 address but loopback",
            "Give an interface an IPv4 address."};
  }
  std::vector<std::string> launchers{"ssh", "srun", "oarsh"};
  std::erase_if(launchers, [](const std::string& name) { return find_program(name).empty(); });
  if (launchers.empty()) {
    return {"other hosts", lacking, "none of ssh, srun and oarsh is on PATH",
            "Install the package openssh-client, or give mpiexec a -launcher-exec."};
  }
  return {"other hosts", ok, text("by {}, from {}", comma_list(launchers), comma_list(addresses))};
}

Diagnosis check_fabric(const Settings& settings) {
  const nlohmann::json fabric = fabric_fields(settings);
  if (!fabric["used"].get<bool>()) {
    const char* remedy =
        "Install the packages libfabric1 and ibverbs-providers, and build Shoal "
        "with libfabric-dev.";
    if (!transport::ofi::has_rdma_device()) {
      remedy = "If the host has an adapter, load its driver; the package rdma-core does.";
    }
    if (!settings.allow_ofi) remedy = "Add ofi to SHOAL_TRANSPORTS, or unset it.";
    return {"fabric", lacking, fabric["cause"].get<std::string>(), remedy};
  }
  if (const rlim_t bytes = limit_of(RLIMIT_MEMLOCK).rlim_cur; bytes < locked_bytes_wanted) {
    return {"fabric", limited,
            text("{}, but a rank may lock only {}", fabric_text(fabric), size_text(bytes)),
            "Set `memlock` to unlimited in /etc/security/limits.conf."};
  }
  return {"fabric", ok, fabric_text(fabric)};
}

Diagnosis check_allocation() try {
  const auto allocation = runtime::find_allocation(runtime::own_environment());
  if (!allocation) return {"allocation", ok, "none, so a job runs here unless it names hosts"};
  const runtime::Grant grant = runtime::grant_of(*allocation);
  return {"allocation", ok,
          text("{} {}, with {}", grant.manager, grant.id, counted(grant.hosts.size(), "host"))};
} catch (const Error& error) {
  return {"allocation", lacking, error.what(), "Name the hosts with -hosts or -f."};
}

Diagnosis check_direct_launch() {
#ifdef SHOAL_PMIX_FOLDER
  for (const char* name : {"libpmix.so.2", SHOAL_PMIX_FOLDER "/libpmix.so.2"}) {
    if (::dlopen(name, RTLD_LAZY)) return {"srun", ok, "PMIx is there, for srun --mpi=pmix"};
  }
  return {"srun", lacking, "libpmix.so.2 cannot be loaded",
          "Install the package libpmix2, or start jobs with mpiexec."};
#else
  return {"srun", lacking, "Shoal was built without PMIx",
          "Build it again with the package libpmix-dev, or start jobs with mpiexec."};
#endif
}

Diagnosis check_debugging() {
  int scope = 0;
  std::ifstream("/proc/sys/kernel/yama/ptrace_scope") >> scope;
  if (scope == 0 || (::geteuid() == 0 && scope < 3)) {
    return {"debuggers", ok, "they may attach to a running rank"};
  }
  return {"debuggers", limited,
          text("kernel.yama.ptrace_scope is {}, so none may attach to a running rank", scope),
          "Start the rank under the debugger, or have that sysctl set to 0."};
}

}  // namespace

std::vector<Diagnosis> examine_host() {
  Diagnosis settings_read{"settings", ok, "the SHOAL_ variables are valid"};
  Settings settings = read_settings([](const char*) { return nullptr; });
  try {
    settings = read_settings(variable);
  } catch (const Error& error) {
    settings_read = {"settings", broken, error.what(), "Correct that variable, or unset it."};
  }
  std::vector<Diagnosis> all{check_installation(), settings_read};
  if (all[0].verdict == ok && all[1].verdict == ok) all.push_back(check_jobs());
  all.insert(all.end(), {check_path(), check_compiler("C", Language::c, "gcc", "SHOAL_CC"),
                         check_compiler("C++", Language::cxx, "g++", "SHOAL_CXX"),
                         check_compiler("Fortran", Language::fortran, "gfortran", "SHOAL_FC"),
                         check_cores(), check_fast_calls(), check_descriptors(), check_moves(),
                         check_other_hosts(settings), check_fabric(settings), check_allocation(),
                         check_direct_launch(), check_debugging()});
  return all;
}

}  // namespace shoal::cli
