#include "cli/job_environment.hpp"

#include <arpa/inet.h>
#include <ifaddrs.h>

#include <algorithm>
#include <memory>

#include "base/error.hpp"
#include "base/settings.hpp"
#include "base/words.hpp"
#include "cli/spelling.hpp"
#include "image/cpu.hpp"
#include "runtime/rank_environment.hpp"

namespace shoal::cli {
namespace {

using Inherit = EnvironmentOptions::Inherit;
using runtime::Environment;

bool is_setting(std::string_view name) {
  return std::ranges::any_of(setting_table(), [&](const SettingInfo& setting) {
    return name == setting.name || (setting.alias && name == setting.alias);
  });
}

// The settings that mpiexec and the daemons act on or pass on. The others are in the ranks' memory.
bool is_renewable(const std::string& name) {
  static const std::set<std::string> names{
      "SHOAL_NETMASK",       "MPICH_NETMASK",         "SHOAL_OPERATION_TIMEOUT",
      "SHOAL_START_TIMEOUT", "SHOAL_CONNECT_TIMEOUT", "SHOAL_NAME_FOLDER",
      "SHOAL_JOB_FOLDER",    "SHOAL_LAUNCH_FANOUT",   "SHOAL_KEEP_SHARED_TOGETHER",
      "SHOAL_MOVE_SEED",     "SHOAL_STEP_DELAY",      "SHOAL_TRANSPORTS",
      "SHOAL_HOST_TIMEOUT",  "SHOAL_RESTARTS_MAX"};
  return names.contains(name);
}

// Even -genvnone leaves what a login would set, and Shoal's settings.
bool is_always_passed(const std::string& name) {
  static const std::set<std::string> login{"HOME", "LOGNAME", "PATH", "SHELL", "USER"};
  return login.contains(name) || is_setting(name);
}

// What the flags give by name.
Environment named_variables(const EnvironmentOptions& options, const Environment& own) {
  Environment named = options.set;
  for (const std::set<std::string>* patterns : {&options.exported, &options.listed}) {
    for (const std::string& pattern : *patterns) {
      const std::string stem = pattern.substr(0, pattern.find('*'));
      for (auto entry = own.lower_bound(stem); entry != own.end() && entry->first.starts_with(stem);
           ++entry) {
        if (stem != pattern || entry->first == pattern) named.insert(*entry);
      }
    }
  }
  return named;
}

// A setting has two names, and a flag must win over an inherited value under either.
void lay_over(Environment& environment, const Environment& changes) {
  for (const auto& [name, value] : changes) environment[name] = value;
  for (const SettingInfo& setting : setting_table()) {
    if (setting.alias && changes.contains(setting.alias) && !changes.contains(setting.name) &&
        environment.contains(setting.name)) {
      environment[setting.name] = changes.at(setting.alias);
    }
  }
}

std::string network_of(const std::string& interface) {
  ifaddrs* first = nullptr;
  if (::getifaddrs(&first) != 0) fail_with_errno("cannot list the network interfaces");
  const std::unique_ptr<ifaddrs, decltype(&::freeifaddrs)> owner(first, ::freeifaddrs);
  const auto host_order = [](const sockaddr* address) {
    return ntohl(reinterpret_cast<const sockaddr_in*>(address)->sin_addr.s_addr);
  };
  std::vector<std::string> others;
  for (const ifaddrs* entry = first; entry; entry = entry->ifa_next) {
    if (!entry->ifa_addr || entry->ifa_addr->sa_family != AF_INET) continue;
    if (others.emplace_back(entry->ifa_name) == interface) {
      const std::uint32_t mask = host_order(entry->ifa_netmask);
      return text("{}/{}", address_text(host_order(entry->ifa_addr) & mask), address_text(mask));
    }
  }
  fail(ErrorClass::arg,
       "-iface: this host has no interface '{}' with an IPv4 address; leave the flag out, or take "
       "one of: {}",
       printable(interface), comma_list(others));
}

Settings check_settings(const Environment& job, const Environment& application) {
  return read_settings([&](const char* name) -> const char* {
    for (const Environment* environment : {&application, &job}) {
      if (const auto found = environment->find(name); found != environment->end()) {
        return found->second.c_str();
      }
    }
    return nullptr;
  });
}

// glibc heeds only the last entry of a name, so the user's own hwcaps join ours.
void keep_to_baseline(const Environment& job, runtime::Application& application) {
  const int baseline = check_settings(job, application.environment).cpu_baseline;
  if (baseline == 0) return;
  const std::string variable = "GLIBC_TUNABLES";
  const bool inherits =
      job.contains(variable) && std::ranges::count(application.withheld, variable) == 0;
  std::string& tunables =
      application.environment.try_emplace(variable, inherits ? job.at(variable) : "").first->second;
  std::string ours = image::glibc_tunables_for(baseline);
  const std::string name = ours.substr(0, ours.find('=') + 1);
  std::string others;
  for (const std::string& entry : split(tunables, ":")) {
    if (entry.starts_with(name)) {
      ours += ',' + entry.substr(name.size());
    } else {
      others += entry + ':';
    }
  }
  tunables = others + ours;
}

// A misspelt setting would otherwise be connected to nothing.
void warn_of_misspellings(const Environment& environment, const Surroundings& surroundings) {
  for (const auto& [name, value] : environment) {
    if (!name.starts_with("SHOAL_") || is_setting(name)) continue;
    for (const SettingInfo& setting : setting_table()) {
      if (edit_distance(name, setting.name) > 2) continue;
      surroundings.warn(
          text("{} is not a setting; did you mean {}?", printable(name), setting.name));
      break;
    }
  }
}

}  // namespace

void set_environments(runtime::JobSpec& job, const Options& options,
                      const Surroundings& surroundings) {
  Environment own = surroundings.environment;
  runtime::leave_enclosing_job(own);
  Environment named = named_variables(options.environment, own);
  if (!options.interface.empty()) named["SHOAL_NETMASK"] = network_of(options.interface);
  // Daemons read the job's settings, and with one program, its settings are the job's.
  if (options.programs.size() == 1)
    lay_over(named, named_variables(options.programs[0].environment, own));
  job.environment = own;
  std::erase_if(job.environment,
                [](const auto& entry) { return runtime::belongs_to_host(entry.first); });
  lay_over(job.environment, named);
  check_settings(job.environment, {});
  warn_of_misspellings(job.environment, surroundings);

  for (std::size_t index = 0; index < options.programs.size(); ++index) {
    const ProgramOptions& program = options.programs[index];
    runtime::Application& application = job.applications[index];
    if (options.programs.size() > 1) {
      application.environment = named_variables(program.environment, own);
      check_settings(job.environment, application.environment);
    }
    if (!program.search_path.empty()) {
      const auto path = application.environment.try_emplace("PATH", job.environment["PATH"]).first;
      path->second = program.search_path + ':' + path->second;
    }
    const Inherit inherit = program.environment.inherit == Inherit::unsaid
                                ? options.environment.inherit
                                : program.environment.inherit;
    if (inherit != Inherit::listed) continue;
    for (const auto& [name, value] : own) {
      if (!named.contains(name) && !is_always_passed(name)) application.withheld.push_back(name);
    }
  }
  for (runtime::Application& application : job.applications) {
    keep_to_baseline(job.environment, application);
  }
}

Settings renew_settings(runtime::JobSpec& job, const Options& options,
                        const Surroundings& surroundings) {
  Environment given = surroundings.environment;
  std::erase_if(given, [](const auto& entry) { return !is_renewable(entry.first); });
  Environment named = named_variables(options.environment, surroundings.environment);
  if (!options.interface.empty()) named["SHOAL_NETMASK"] = network_of(options.interface);
  for (const auto& [name, value] : named) {
    const auto saved = job.environment.find(name);
    if (is_renewable(name) || (saved != job.environment.end() && saved->second == value)) continue;
    fail(ErrorClass::arg, "{} cannot be set: the ranks keep the environment that they had",
         printable(name));
  }
  lay_over(given, named);
  lay_over(job.environment, given);
  for (runtime::Application& application : job.applications) {
    lay_over(application.environment, given);
  }
  return check_settings(job.environment, job.applications.at(0).environment);
}

}  // namespace shoal::cli
