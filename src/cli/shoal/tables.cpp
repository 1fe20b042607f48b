// `shoal help --json`.
#include <nlohmann/json.hpp>

#include "base/version.hpp"
#include "base/words.hpp"
#include "cli/flags.hpp"
#include "cli/restart.hpp"
#include "cli/shoal/commands.hpp"
#include "cli/shoal/output.hpp"

namespace shoal::cli {

void show_tables(const Invocation& invocation) {
  nlohmann::json tables{{"version", version()}, {"restart_flags", restart_flag_names()}};
  for (const CommandHelp& command : help_for_commands()) {
    nlohmann::json arguments = nlohmann::json::array();
    for (const auto& [usage, meaning] : command.arguments) {
      arguments.push_back({{"usage", usage}, {"meaning", meaning}});
    }
    tables["commands"].push_back(
        {{"synopsis", command.synopsis}, {"effect", command.effect}, {"arguments", arguments}});
  }
  for (const Flag& flag : flag_table()) {
    tables["mpiexec_flags"].push_back(
        {{"names", split(flag.names, " ")}, {"values", flag.values}, {"meaning", flag.help}});
  }
  print_success(invocation, std::move(tables));
}

}  // namespace shoal::cli
