#include <gtest/gtest.h>

#include <fstream>

#include "base/settings.hpp"
#include "base/text.hpp"

namespace shoal {
namespace {

TEST(SettingsPage, HoldsTheTableOfSettings) {
  std::string expected;
  for (const SettingInfo& setting : setting_table()) {
    const std::string alias = setting.alias ? text(", `{}`", setting.alias) : "";
    const std::string value = *setting.default_value ? text("`{}`", setting.default_value) : "none";
    expected += text("| `{}`{} | {} | {} |\n", setting.name, alias, value, setting.help);
  }
  std::ifstream page(SETTINGS_PAGE);
  std::string rows;
  for (std::string line; std::getline(page, line);) {
    if (line.starts_with("| `SHOAL_")) rows += line + '\n';
  }
  EXPECT_TRUE(rows == expected) << "docs/settings.md should have these rows:\n" << expected;
}

}  // namespace
}  // namespace shoal
