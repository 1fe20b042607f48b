// `shoal info`: this build, this kernel, and the settings that a job started here would get.
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/settings.hpp"
#include "base/version.hpp"
#include "base/words.hpp"
#include "cli/shoal/commands.hpp"
#include "cli/shoal/fabric_probe.hpp"
#include "cli/shoal/output.hpp"
#include "image/abilities.hpp"
#include "runtime/commands/protocol.hpp"

namespace shoal::cli {
namespace {

nlohmann::json setting_fields(const SettingInfo& setting) {
  const auto [name, value] = given_setting(setting, std::getenv);
  const char* const typed = std::getenv(name);
  return {{"name", setting.name},
          {"value", value},
          {"default", setting.default_value},
          {"set", typed && !trimmed(typed).empty()},
          {"help", setting.help}};
}

std::string info_text(const nlohmann::json& info) {
  std::string transports;
  for (const nlohmann::json& transport : info["transports"]) {
    transports += text("{}{}{}", transports.empty() ? "" : ", ", field_text(transport, "name"),
                       transport["allowed"].get<bool>() ? "" : " (not allowed)");
  }
  const auto or_none = [](const std::string& value) { return value.empty() ? "-" : value; };
  std::vector<std::vector<std::string>> rows{{"SETTING", "VALUE", "DEFAULT"}};
  for (const nlohmann::json& setting : info["settings"]) {
    rows.push_back({field_text(setting, "name"), or_none(field_text(setting, "value")),
                    or_none(field_text(setting, "default"))});
  }
  return table_text({{"version", text("Shoal {}", version())},
                     {"protocol", text("{} between a job's processes, {} for commands",
                                       protocol_number, runtime::command_protocol)},
                     {"transports", transports},
                     {"fabric", fabric_text(info["transports"].back())},
                     {"live copy", info["live_copy"].get<bool>()
                                       ? "yes: this kernel lets a rank run while it is copied"
                                       : "no: on this kernel a rank stops while it is copied"}}) +
         '\n' + table_text(rows);
}

}  // namespace

void show_info(const Invocation& invocation) {
  const Settings settings = read_settings(std::getenv);
  nlohmann::json info{{"version", version()},
                      {"protocol", protocol_number},
                      {"command_protocol", runtime::command_protocol},
                      {"live_copy", image::kernel_can_track_writes()}};
  info["transports"].push_back({{"name", "shm"}, {"allowed", settings.allow_shm}});
  info["transports"].push_back({{"name", "tcp"}, {"allowed", settings.allow_tcp}});
  info["transports"].push_back(fabric_fields(settings));
  for (const SettingInfo& setting : setting_table()) {
    info["settings"].push_back(setting_fields(setting));
  }
  if (invocation.json) return print_success(invocation, std::move(info));
  print(info_text(info));
}

}  // namespace shoal::cli
