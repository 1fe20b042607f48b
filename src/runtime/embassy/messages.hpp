// What the coordinators of two jobs say to each other, framed as in control/rank_messages.hpp.
//
// A job that has dealings with another dials that one's door, and proves that it holds the key on
// its card. On that link it asks and the other answers, so two jobs have a link each way.
#pragma once

#include <variant>

#include "control/daemon_messages.hpp"

namespace shoal::runtime {

// A root connects to a port. The answer is VerdictFor.
struct Visit {
  control::JobCard card;
  std::uint32_t index = 0;
  std::uint64_t ticket = 0;
  std::uint64_t token = 0;
  std::uint32_t timeout_s = 0;
};

using FromVisitor = std::variant<control::Lookup, Visit>;
// The loss of a rank is told unasked.
using ToVisitor = std::variant<control::Location, control::VerdictFor>;

std::vector<std::uint8_t> encode(const FromVisitor& message);
std::vector<std::uint8_t> encode(const ToVisitor& message);
FromVisitor decode_from_visitor(std::span<const std::uint8_t> body);
ToVisitor decode_to_visitor(std::span<const std::uint8_t> body);

}  // namespace shoal::runtime
