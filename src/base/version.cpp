#include "base/version.hpp"

namespace shoal {

const std::uint32_t protocol_number = 6;

std::string_view version() { return SHOAL_VERSION; }

}  // namespace shoal
