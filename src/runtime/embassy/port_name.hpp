// A port's name holds all that another job needs: shoal:JOB:KEY:TOKEN:TCP_PORT:ADDRESS,ADDRESS...
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "control/ports.hpp"

namespace shoal::runtime {

// With more addresses, a name could be too long for MPICH's ABI.
inline constexpr std::size_t port_addresses_max = 8;

struct PortName {
  control::JobCard card;
  std::uint64_t token = 0;
};

std::string to_string(const PortName& name);
// Throws an Error of the class `port`.
PortName parse_port_name(std::string_view words);

}  // namespace shoal::runtime
