#include <sys/utsname.h>
#include <unistd.h>

#include <array>
#include <climits>

#include "mpi/info/info.hpp"
#include "mpi/instance.hpp"

namespace shoal::mpi {
namespace {

void set_cut_to_fit(Info& info, std::string_view key, std::string_view value) {
  info.set(key, value.substr(0, Info::value_length_max));
}

void describe_command(Info& info, std::span<const std::string> command) {
  if (command.empty()) return;
  set_cut_to_fit(info, "command", command[0]);
  if (command.size() == 1) return;
  std::string arguments = command[1];
  for (const std::string& argument : command.subspan(2)) arguments.append(" ").append(argument);
  set_cut_to_fit(info, "argv", arguments);
}

void describe_place(Info& info) {
  if (utsname system{}; uname(&system) == 0) {
    info.set("host", system.nodename);
    info.set("arch", system.machine);
  }
  if (std::array<char, PATH_MAX> folder{}; getcwd(folder.data(), folder.size())) {
    set_cut_to_fit(info, "wdir", folder.data());
  }
}

void describe_job(Info& info, const Startup& startup) {
  info.set("maxprocs", std::to_string(startup.size));
  info.set("thread_level", thread_level_names[static_cast<int>(startup.thread_level)]);
  info.set("mpi_memory_alloc_kinds", memory_allocation_kinds);
}

}  // namespace

Ref<Info> environment_info(std::span<const std::string> command, const Startup* startup) {
  Ref<Info> info = make_ref<Info>();
  describe_command(*info, command.empty() && startup ? startup->command : command);
  describe_place(*info);
  if (startup) describe_job(*info, *startup);
  return info;
}

}  // namespace shoal::mpi
