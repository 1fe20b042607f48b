#include "runtime/daemon/rank_starter.hpp"

#include <cstring>

#include "base/error.hpp"
#include "base/words.hpp"
#include "runtime/rank_environment.hpp"

namespace shoal::runtime {
namespace {

namespace fs = std::filesystem;

constexpr int not_found_status = 127;
constexpr int not_executable_status = 126;

// 0, or the errno that running the file would give.
int obstacle_to_running(const fs::path& file) {
  if (::access(file.c_str(), X_OK) != 0) return errno;
  std::error_code ignored;
  return fs::is_directory(file, ignored) ? EISDIR : 0;
}

[[noreturn]] void cannot_run(const std::string& name, int error, std::string_view cause) {
  throw CannotRun(error == ENOENT ? not_found_status : not_executable_status,
                  text("cannot run '{}': {}", printable(name), cause));
}

// Much that is meant as a flag is taken for the program.
std::string remedy_for(const std::string& name, int error) {
  if (error == EISDIR) return "name the program in it";
  if (error == EACCES && name.ends_with(".py")) return "put `python3` before it";
  if (error == EACCES) return "if it is a program, `chmod +x` lets it run";
  if (is_digits(name)) return text("for that many ranks, write -n {}", name);
  if (name.starts_with("\u2013") || name.starts_with("\u2014")) {
    return "it begins with a typographic dash, so type the flag again with '-'";
  }
  if (name.find('=') < name.find('/')) return "to set a variable, put -x before it";
  return "check the name, and that every host has the program at that path";
}

[[noreturn]] void cannot_find(const std::string& name, int error, std::string_view cause) {
  cannot_run(name, error, text("{}; {}", cause, remedy_for(name, error)));
}

// In the application's own folders, or as a shell finds it, or in the working directory.
std::string find_program(const Application& application, const Environment& environment) {
  const std::string& name = application.command.at(0);
  const fs::path directory = application.working_directory;
  const bool is_path = name.find('/') != std::string::npos;
  const int error = is_path ? obstacle_to_running(directory / name) : ENOENT;
  if (error == 0) return name;
  for (const fs::path folder : application.folders) {
    if (obstacle_to_running(folder / name) == 0) return folder / name;
  }
  if (is_path) cannot_find(name, error, std::strerror(error));
  const auto variable = environment.find("PATH");
  const std::string folders =
      (variable == environment.end() ? "/usr/local/bin:/usr/bin:/bin" : variable->second) + "::";
  bool denied = false;
  for (std::size_t start = 0, end = 0; start < folders.size(); start = end + 1) {
    end = folders.find(':', start);
    const fs::path file = directory / folders.substr(start, end - start) / name;
    if (obstacle_to_running(file) == 0) return file;
    std::error_code ignored;
    denied |= fs::is_regular_file(file, ignored);
  }
  if (denied) cannot_find(name, EACCES, std::strerror(EACCES));
  cannot_find(name, ENOENT, "not found in PATH or in the working directory");
}

}  // namespace

RankStarter::RankStarter(HostPlan plan, rlimit descriptor_limit)
    : plan_(std::move(plan)),
      descriptor_limit_(descriptor_limit),
      own_environment_(own_environment()),
      prefix_(installation_prefix()) {
  for (const PlannedRank& rank : plan_.ranks) {
    if (plan_.adopts || runnables_.contains(rank.application)) continue;
    runnables_[rank.application] = find(plan_.applications.at(rank.application));
  }
}

Runnable RankStarter::find(Application application) const {
  Runnable runnable{std::move(application), {}, {}};
  std::string& directory = runnable.application.working_directory;
  if (::access((directory + "/.").c_str(), X_OK) != 0) {
    const std::string cause = std::strerror(errno);
    if (!runnable.application.may_lack_directory) {
      fail(ErrorClass::other,
           "cannot enter the working directory '{}': {}; make it on every host, or name another",
           printable(directory), cause);
    }
    const std::string substitute = fs::current_path();
    runnable.remark =
        text("{}: cannot enter '{}' ({}), so ranks start in '{}'", printable(plan_.host_name),
             printable(directory), cause, printable(substitute));
    directory = substitute;
  }
  runnable.program = find_program(runnable.application, environment_of(runnable.application, {}));
  return runnable;
}

RankPlace RankStarter::place_of(LocalSlot slot) const {
  const PlannedRank& rank = plan_.ranks.at(static_cast<std::size_t>(slot));
  return {.rank = rank.index,
          .size = plan_.size,
          .local_rank = static_cast<std::uint32_t>(slot),
          .local_size = static_cast<std::uint32_t>(plan_.ranks.size()),
          .application_number = rank.application,
          .universe_size = plan_.universe_size};
}

Environment RankStarter::environment_of(const Application& application,
                                        const RankPlace& place) const {
  return rank_environment(own_environment_, plan_.environment, application, place, prefix_);
}

pid_t RankStarter::start(const Runnable& runnable, const Process& process) const {
  const auto& [index, place, socket_name, stdio, cpus] = process;
  const Application& application = runnable.application;
  ChildSpec spec;
  spec.program = runnable.program;
  spec.arguments = application.command;
  spec.environment = environment_of(application, place);
  spec.environment[control::daemon_socket_variable] = socket_name;
  spec.environment[control::process_index_variable] = std::to_string(index);
  spec.working_directory = application.working_directory;
  spec.descriptors = {stdio[0].get(), stdio[1].get(), stdio[2].get()};
  spec.descriptor_limit = descriptor_limit_;
  spec.cpus = cpus;
  spec.own_group = true;
  const Child child = start_child(spec);
  if (child.error == 0) return child.pid;
  // The file itself was there a moment ago.
  cannot_run(
      application.command[0], child.error,
      child.error == ENOENT
          ? "its interpreter or loader does not exist; check its #! line, or build it for this host"
          : std::strerror(child.error));
}

pid_t RankStarter::start_restorer(const std::vector<std::string>& arguments,
                                  std::array<int, 5> descriptors, const CpuMask& cpus) const {
  ChildSpec spec;
  spec.program = prefix_ / "libexec/shoal-restorer";
  spec.arguments = {spec.program};
  spec.arguments.insert(spec.arguments.end(), arguments.begin(), arguments.end());
  std::vector<Fd> out_of_the_way;
  for (const int descriptor : descriptors) {
    spec.descriptors.push_back(
        out_of_the_way.emplace_back(duplicate(descriptor, descriptors.size())).get());
  }
  spec.descriptor_limit = descriptor_limit_;
  spec.cpus = cpus;
  spec.own_group = true;
  const Child child = start_child(spec);
  if (child.error == 0) return child.pid;
  fail(ErrorClass::other, "cannot run '{}': {}", printable(spec.program),
       std::strerror(child.error));
}

}  // namespace shoal::runtime
