#include "runtime/embassy/messages.hpp"

#include "control/rank_fields.hpp"

namespace shoal::runtime {

static void fields(control::Archive& archive, Visit& visit) {
  archive(visit.card, visit.index, visit.ticket, visit.token, visit.timeout_s);
}

control::Bytes encode(const FromVisitor& message) { return control::to_frame(message); }
control::Bytes encode(const ToVisitor& message) { return control::to_frame(message); }

FromVisitor decode_from_visitor(std::span<const std::uint8_t> body) {
  return control::from_body<FromVisitor>(body);
}

ToVisitor decode_to_visitor(std::span<const std::uint8_t> body) {
  return control::from_body<ToVisitor>(body);
}

}  // namespace shoal::runtime
