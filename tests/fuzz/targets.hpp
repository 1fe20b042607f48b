// Each target feeds one kind of parser. An Error is a refusal; anything else that goes wrong is a
// bug.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"

namespace shoal::fuzz {

using Input = std::span<const std::uint8_t>;
using Seeds = std::vector<std::string>;

struct Target {
  std::string_view name;
  void (*feed)(Input input);
  Seeds (*seeds)();  // good inputs to start from, each of which must be taken
};

extern const Target wire, handshake, control_messages, command, host_file, checkpoint, port;

inline std::string_view as_text(Input input) {
  return {reinterpret_cast<const char*>(input.data()), input.size()};
}

inline Input as_input(std::string_view bytes) {
  return {reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()};
}

inline std::uint8_t take_byte(Input& input) {
  if (input.empty()) return 0;
  const std::uint8_t byte = input[0];
  input = input.subspan(1);
  return byte;
}

// For a target with several parsers: the first byte picks one.
inline std::string seed_for(char parser, Input bytes) {
  return parser + std::string(as_text(bytes));
}

inline void require(bool holds) {
  if (!holds) std::abort();
}

}  // namespace shoal::fuzz
