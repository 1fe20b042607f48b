#include "control/daemon_messages.hpp"

#include "control/rank_fields.hpp"

namespace shoal::control {

void fields(Archive& archive, Summons& message) {
  archive(message.host, message.secret, message.addresses, message.port, message.ticket,
          message.deputy_ticket, message.beat_period_ms);
}

static void fields(Archive& archive, Prepare& message) { archive(message.plan); }
static void fields(Archive& archive, Start& message) { archive(message.job_crowded); }
static void fields(Archive& archive, Release& message) { archive(message.index); }
static void fields(Archive& archive, Input& message) { archive(message.bytes, message.ended); }
static void fields(Archive& archive, OutputTaken& message) {
  archive(message.index, message.window_bytes);
  archive.choice(message.stream, Stream::error);
}
static void fields(Archive& archive, Signal& message) { archive(message.number); }
static void fields(Archive& archive, End& message) { archive(message.signal, message.status); }
static void fields(Archive& archive, StepFor& message) { archive(message.index, message.step); }
void fields(Archive& archive, VerdictFor& message) { archive(message.index, message.verdict); }
static void fields(Archive& archive, LetFinish& message) { archive(message.indices); }
static void fields(Archive& archive, Launch& message) { archive(message.cohort); }

static void fields(Archive& archive, Promotion& promotion) {
  archive(promotion.candidate, promotion.index, promotion.role, promotion.input);
}

static void fields(Archive& archive, Install& message) {
  archive(message.promotions, message.admission);
}

static void fields(Archive& archive, Relieve& message) { archive(message.index, message.by_force); }
static void fields(Archive& archive, Dismiss& message) { archive(message.index); }
static void fields(Archive& archive, ToDaemon& message) { archive(message.host, message.order); }

static void fields(Archive& archive, Prepared& message) {
  archive(message.crowded, message.own_name, message.socket);
}

static void fields(Archive& archive, Launched& message) {
  archive(message.index, message.failure, message.crowded);
}

static void fields(Archive& archive, Reseated& message) { archive(message.crowded); }
static void fields(Archive& archive, Relieved& message) { archive(message.index, message.input); }
static void fields(Archive& archive, Joined& message) { archive(message.index, message.pid); }
static void fields(Archive& archive, Withdrawn& message) { archive(message.index); }
static void fields(Archive& archive, Petitioned& message) {
  archive(message.index, message.petition);
}
static void fields(Archive& archive, StepDoneBy& message) { archive(message.index, message.done); }
static void fields(Archive& archive, StandingOf& message) {
  archive(message.index, message.standing);
}
static void fields(Archive& archive, BeganFinishing& message) { archive(message.index); }
static void fields(Archive& archive, Finalized& message) { archive(message.index); }
static void fields(Archive& archive, Aborted& message) { archive(message.index, message.abort); }
static void fields(Archive& archive, Vanished& message) { archive(message.index); }
static void fields(Archive& archive, Exited& message) {
  archive(message.index, message.status, message.signal);
}
static void fields(Archive& archive, Output& message) {
  archive(message.index, message.bytes);
  archive.choice(message.stream, Stream::error);
}
static void fields(Archive& archive, InputTaken& message) { archive(message.wanted); }
static void fields(Archive& archive, Remark& message) { archive(message.words); }
static void fields(Archive& archive, Trouble& message) { archive(message.status, message.reason); }
static void fields(Archive& archive, FromDaemon& message) { archive(message.host, message.report); }

Bytes encode(const Summons& message) { return to_frame(message); }
Bytes encode(const ToDaemon& message) { return to_frame(message); }
Bytes encode(const FromDaemon& message) { return to_frame(message); }
Summons decode_summons(std::span<const std::uint8_t> body) { return from_body<Summons>(body); }
ToDaemon decode_to_daemon(std::span<const std::uint8_t> body) { return from_body<ToDaemon>(body); }
FromDaemon decode_from_daemon(std::span<const std::uint8_t> body) {
  return from_body<FromDaemon>(body);
}

}  // namespace shoal::control
