#include "base/version.hpp"

namespace shoal {

const std::uint32_t protocol_number = 5;

std::string_view version() { return SHOAL_VERSION; }

}  // namespace shoal
