#include "runtime/rank_environment.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <span>

#include "base/error.hpp"
#include "base/words.hpp"
#include "control/adoption.hpp"
#include "control/rank_messages.hpp"

namespace shoal::runtime {
namespace {

constexpr std::string_view loader_file = "/lib/shoal/libshoal-loader.so";
constexpr std::string_view shim_name = "libshoal-shim.so";  // the loader knows where it is

// Auditing makes glibc size the static TLS before it has seen the program's libraries. Those with
// initial-exec TLS, such as jemalloc, then have to fit in this reserve.
constexpr std::string_view tls_tunable = "glibc.rtld.optional_static_tls=";
constexpr unsigned tls_reserve_bytes = 16384;

// A name that ends in '*' stands for all that begin so.
bool is_among(std::string_view name, std::initializer_list<std::string_view> patterns) {
  return std::ranges::any_of(patterns, [&](std::string_view pattern) {
    return pattern.ends_with('*') ? name.starts_with(pattern.substr(0, pattern.size() - 1))
                                  : name == pattern;
  });
}

void prepend_to_list(std::string& list, const std::string& entry) {
  list = list.empty() ? entry : entry + ':' + list;
}

void remove_from_list(Environment& environment, const char* variable, std::string_view ending) {
  const auto list = environment.find(variable);
  if (list == environment.end()) return;
  std::string others;
  for (const std::string& entry : split(list->second, ":")) {
    if (!entry.ends_with(ending)) others += (others.empty() ? "" : ":") + entry;
  }
  list->second = others;
  if (others.empty()) environment.erase(list);
}

void remove_loader(Environment& environment) {
  // LD_PRELOAD may have spaces for colons.
  if (const auto preloads = environment.find("LD_PRELOAD"); preloads != environment.end()) {
    std::ranges::replace(preloads->second, ' ', ':');
  }
  remove_from_list(environment, "LD_PRELOAD", shim_name);
  remove_from_list(environment, "LD_AUDIT", loader_file);
}

// Last, so that the user's libraries wrap it as they would wrap libc.
void add_shim(Environment& environment) {
  std::string& preloads = environment["LD_PRELOAD"];
  preloads.append(preloads.empty() ? "" : ":").append(shim_name);
  // AddressSanitizer refuses to start behind a preloaded library, lest that replace malloc.
  std::string& asan = environment["ASAN_OPTIONS"];
  if (asan.find("verify_asan_link_order") == std::string::npos) {
    prepend_to_list(asan, "verify_asan_link_order=0");
  }
}

void add_loader(Environment& environment, const std::filesystem::path& prefix) {
  // glibc passes over a longer entry without a word, and programs would run on their own MPI.
  constexpr std::size_t entry_bytes_max = 254;
  const std::string loader = prefix.string().append(loader_file);
  if (loader.size() > entry_bytes_max || loader.find(':') != std::string::npos) {
    fail(ErrorClass::other,
         "Shoal cannot run from {}: LD_AUDIT takes no ':' and at most {} bytes for that folder",
         printable(prefix.string()), entry_bytes_max - loader_file.size());
  }
  remove_loader(environment);
  prepend_to_list(environment["LD_AUDIT"], loader);
  std::string& tunables = environment["GLIBC_TUNABLES"];
  if (tunables.find(tls_tunable) == std::string::npos) {
    prepend_to_list(tunables, text("{}{}", tls_tunable, tls_reserve_bytes));
  }
  // Under auditing, the clean-up that valgrind asks of glibc frees what malloc never gave, and
  // valgrind would blame the program.
  constexpr std::string_view no_clean_up = "--run-libc-freeres=no ";
  std::string& valgrind = environment["VALGRIND_OPTS"];
  if (!valgrind.starts_with(no_clean_up)) valgrind.insert(0, no_clean_up);
  // Auditing also makes thread-local blocks dynamic. GCC 12's LeakSanitizer guesses their size from
  // their address, and crashes when the guess is wrong.
  std::string& asan = environment["ASAN_OPTIONS"];
  if (asan.find("intercept_tls_get_addr") == std::string::npos) {
    prepend_to_list(asan, "intercept_tls_get_addr=0");
  }
}

void claim_step(Environment& environment) {
  const std::string step = control::step_name([&](const char* name) {
    const auto entry = environment.find(name);
    return entry == environment.end() ? nullptr : entry->second.c_str();
  });
  if (!step.empty()) environment[control::step_variable] = step;
}

void add_place(Environment& environment, const RankPlace& place) {
  const auto set = [&](std::uint32_t value, std::initializer_list<const char*> names) {
    for (const char* name : names) environment[name] = std::to_string(value);
  };
  set(place.rank, {"PMI_RANK", "PMIX_RANK", "OMPI_COMM_WORLD_RANK"});
  set(place.size, {"PMI_SIZE", "OMPI_COMM_WORLD_SIZE"});
  set(place.local_rank,
      {"MPI_LOCALRANKID", "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_NODE_RANK"});
  set(place.local_size, {"MPI_LOCALNRANKS", "OMPI_COMM_WORLD_LOCAL_SIZE"});
  set(place.application_number, {"MPI_APPNUM"});
  set(place.universe_size, {"OMPI_UNIVERSE_SIZE"});
  // The loader cannot see an MPICH that is linked statically. Finding no process manager, that
  // would run each rank as a job of its own; finding no "HOST:PORT" here, it shows this and stops.
  if (place.size > 1) {
    environment["PMI_PORT"] =
        "(Shoal cannot run a program that has another MPI linked in statically)";
  }
}

}  // namespace

Environment own_environment() {
  Environment environment;
  for (char** entry = environ; *entry; ++entry) {
    const std::string_view assignment = *entry;
    const std::size_t equals = assignment.find('=');
    if (equals == 0 || equals == std::string_view::npos) continue;
    environment.emplace(assignment.substr(0, equals), assignment.substr(equals + 1));
  }
  return environment;
}

std::filesystem::path installation_prefix() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
}

bool belongs_to_host(std::string_view name) {
  return is_among(name, {"HOST", "HOSTNAME", "DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "SSH_*",
                         "XDG_RUNTIME_DIR", "XDG_SESSION_*", "DBUS_SESSION_BUS_ADDRESS",
                         "KRB5CCNAME", "SLURMD_NODENAME", "SLURM_CPUS_ON_NODE",
                         "SLURM_TOPOLOGY_ADDR*", "PWD", "OLDPWD", "_"});
}

void leave_enclosing_job(Environment& environment) {
  std::erase_if(environment, [](const auto& variable) {
    return is_among(variable.first,
                    {control::daemon_socket_variable, control::process_index_variable, "PMI_*",
                     "PMIX_*", "OMPI_COMM_WORLD_*", "OMPI_UNIVERSE_SIZE", "MPI_LOCALRANKID",
                     "MPI_LOCALNRANKS", "MPI_APPNUM"});
  });
  remove_loader(environment);
}

Environment rank_environment(Environment own, const Environment& job,
                             const Application& application, const RankPlace& place,
                             const std::filesystem::path& prefix) {
  Environment environment = std::move(own);
  leave_enclosing_job(environment);
  for (const auto& [name, value] : job) environment[name] = value;
  for (const std::string& name : application.withheld) environment.erase(name);
  for (const auto& [name, value] : application.environment) environment[name] = value;
  environment["PWD"] = application.working_directory;
  add_place(environment, place);
  claim_step(environment);
  add_loader(environment, prefix);
  add_shim(environment);
  return environment;
}

}  // namespace shoal::runtime
