#include "cli/shoal/fabric_probe.hpp"

#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "cli/shoal/output.hpp"
#include "transport/ofi/fabric.hpp"

namespace shoal::cli {

nlohmann::json fabric_fields(const Settings& settings) {
  using transport::ofi::Fabric;
  nlohmann::json fields{{"name", "ofi"}, {"allowed", settings.allow_ofi}, {"used", false}};
  if (!Fabric::is_wanted(settings)) {
    fields["cause"] =
        settings.allow_ofi ? "this host has no RDMA device" : "SHOAL_TRANSPORTS does not allow ofi";
    return fields;
  }
  try {
    Fabric fabric;
    const auto endpoint = fabric.open(settings);
    fields.update({{"used", true},
                   {"provider", endpoint->traits().provider},
                   {"domain", endpoint->traits().domain},
                   {"libfabric", endpoint->traits().release}});
  } catch (const Error& error) {
    fields["cause"] = error.what();
  }
  return fields;
}

std::string fabric_text(const nlohmann::json& fabric) {
  if (!fabric["used"].get<bool>()) return "none: " + field_text(fabric, "cause");
  return text("{} on {}, by libfabric {}", field_text(fabric, "provider"),
              field_text(fabric, "domain"), field_text(fabric, "libfabric"));
}

}  // namespace shoal::cli
