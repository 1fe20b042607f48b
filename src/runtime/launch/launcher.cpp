#include "runtime/launch/launcher.hpp"

#include <arpa/inet.h>
#include <strings.h>
#include <sys/utsname.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/words.hpp"
#include "runtime/rank_environment.hpp"

namespace shoal::runtime {
namespace {

bool same_name(const std::string& one, const std::string& other) {
  return ::strcasecmp(one.c_str(), other.c_str()) == 0;
}

// One step for each node, because Slurm kills the whole step when one of its nodes is released.
LaunchCommand step_command(const LauncherSpec& launcher, const std::string& host,
                           const std::string& daemon) {
  if (!launcher.grant || launcher.grant->manager != "slurm") {
    fail(ErrorClass::arg, "srun needs a Slurm allocation; use sbatch or salloc");
  }
  LaunchCommand command = plain_command(
      {launcher.program.empty() ? "srun" : launcher.program, "--jobid=" + launcher.grant->id,
       "--nodes=1", "--ntasks=1", "--nodelist=" + host, "--job-name=shoal-daemon", "--mpi=none",
       "--cpu-bind=none", "--export=ALL", "--chdir=/", daemon});
  // srun takes its defaults from these. They describe the user's tasks, and a release outdates
  // them.
  std::erase_if(command.environment, [](const auto& variable) {
    const std::string& name = variable.first;
    const bool leads_to_the_controller = name.starts_with("SLURM_CONF") || name == "SLURM_JWT" ||
                                         name == "SLURM_WORKING_CLUSTER" ||
                                         name.starts_with("SLURM_SACK");
    return (name.starts_with("SLURM_") || name.starts_with("SRUN_")) && !leads_to_the_controller;
  });
  // As a flag, this would be an error before Slurm 20.11, where steps always overlap.
  command.environment["SLURM_OVERLAP"] = "1";
  command.own_group = true;  // it acts even on signals that it is told to ignore
  return command;
}

}  // namespace

LocalHost::LocalHost() {
  utsname system{};
  ::uname(&system);
  name_ = system.nodename;
}

LocalHost::LocalHost(std::string name, std::vector<Ipv4Network> networks)
    : name_(std::move(name)), networks_(std::move(networks)) {}

bool LocalHost::answers_to(const std::string& name) {
  // "a" may stand for our own "a.x", but "a.y" is another host.
  for (const std::string& own : {name_, name_.substr(0, name_.find('.'))}) {
    if (same_name(name, own)) return true;
  }
  if (same_name(name, "localhost") || same_name(name, "localhost.localdomain") || name == "::1") {
    return true;
  }
  in_addr parsed{};
  if (::inet_pton(AF_INET, name.c_str(), &parsed) != 1) return false;
  const std::uint32_t address = ntohl(parsed.s_addr);
  if (address >> 24 == IN_LOOPBACKNET) return true;
  if (!networks_) networks_ = local_networks();
  return std::ranges::count(*networks_, address, &Ipv4Network::address) > 0;
}

std::string shell_quoted(std::string_view word) {
  const auto plain = [](unsigned char letter) {
    return std::isalnum(letter) || letter == '/' || letter == '.' || letter == '_' || letter == '-';
  };
  if (!word.empty() && std::ranges::all_of(word, plain)) return std::string(word);
  std::string quoted = "'";
  for (const char letter : word) {
    // csh expands "!" even between single quotes.
    quoted += letter == '\'' || letter == '!' ? text("'\\{}'", letter) : std::string(1, letter);
  }
  return quoted + "'";
}

LaunchCommand plain_command(std::vector<std::string> words) {
  LaunchCommand command{std::move(words), own_environment()};
  leave_enclosing_job(command.environment);
  return command;
}

LauncherSpec::Kind kind_for(const LauncherSpec& launcher, const std::string& host) {
  using Kind = LauncherSpec::Kind;
  if (launcher.kind != Kind::automatic) return launcher.kind;
  const std::optional<Grant>& grant = launcher.grant;
  if (!launcher.program.empty() || !grant || !grant->hosts.contains(lower_case(host))) {
    return Kind::ssh;
  }
  return grant->manager == "slurm" ? Kind::slurm : grant->manager == "oar" ? Kind::oar : Kind::ssh;
}

LaunchCommand remote_command(const LauncherSpec& launcher, const std::string& host,
                             const std::string& daemon) {
  if (host.starts_with('-')) fail(ErrorClass::arg, "the launcher would take its name for a flag");
  const LauncherSpec::Kind kind = kind_for(launcher, host);
  if (kind == LauncherSpec::Kind::slurm) return step_command(launcher, host, daemon);
  if (!launcher.program.empty()) {
    return plain_command({launcher.program, host, shell_quoted(daemon)});
  }
  // No X11 forwarding, and no terminal, which would garble the summons.
  return plain_command(
      {kind == LauncherSpec::Kind::oar ? "oarsh" : "ssh", "-x", "-T", host, shell_quoted(daemon)});
}

}  // namespace shoal::runtime
