#include "control/deputy_messages.hpp"

#include "control/archive.hpp"

namespace shoal::control {

static void fields(Archive& archive, Commission& message) {
  archive(message.environment, message.folder);
}
static void fields(Archive& archive, RunLauncher& message) {
  archive(message.command, message.summons);
}
static void fields(Archive& archive, StopLauncher& message) {
  archive(message.ticket, message.signal);
}
static void fields(Archive& archive, LauncherEnded& message) { archive(message.ticket); }

Bytes encode_to_deputy(const ToDeputy& message) { return to_frame(message); }
Bytes encode(const LauncherEnded& message) { return to_frame(message); }
ToDeputy decode_to_deputy(std::span<const std::uint8_t> body) { return from_body<ToDeputy>(body); }
LauncherEnded decode_from_deputy(std::span<const std::uint8_t> body) {
  return from_body<LauncherEnded>(body);
}

}  // namespace shoal::control
