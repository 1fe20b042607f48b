// Which fabric a rank would use on this host.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "base/settings.hpp"

namespace shoal::cli {

// It opens the fabric as a rank would, and gives the entry of `shoal info` for ofi.
nlohmann::json fabric_fields(const Settings& settings);
std::string fabric_text(const nlohmann::json& fabric);

}  // namespace shoal::cli
