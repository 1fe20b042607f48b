#include "control/rank_messages.hpp"

#include "control/rank_fields.hpp"

namespace shoal::control {

// Join and Refused must keep their form, so that a daemon can refuse another build's library.
static void fields(Archive& archive, Join& message) { archive(message.protocol, message.index); }
static void fields(Archive& archive, Refused& message) { archive(message.nested, message.reason); }

static void fields(Archive& archive, Publish& message) { archive(message.address, message.epoch); }
void fields(Archive& archive, Lookup& message) { archive(message.process); }
void fields(Archive& archive, Abort& message) {
  archive(message.status, message.reason, message.cause);
}

void fields(Archive& archive, Verdict& message) { archive(message.ticket, message.outcome); }
void fields(Archive& archive, Inquiry& message) { archive(message.number, message.metered); }

static void fields(Archive& archive, Neighbourhood& message) {
  archive(message.ranks, message.cores, message.throttled);
}

static void fields(Archive& archive, Arrived& message) {
  archive(message.operation, message.restarted, message.several_hosts, message.host, message.secret,
          message.daemon_socket, message.neighbourhood, message.netmask, message.transports,
          message.trace_events);
}

void fields(Archive& archive, Watch& message) { archive(message.card); }
void fields(Archive& archive, JobLost& message) { archive(message.card); }
static void fields(Archive& archive, JobEnds& message) { archive(message.signal, message.status); }

void fields(Archive& archive, Admitted& message) {
  archive.choice(message.origin, Origin::replacement);
  archive(message.host, message.parent, message.first);
  archive(message.self, message.secret, message.placement, message.application_number,
          message.universe_size, message.neighbourhood, message.job_crowded, message.paused,
          message.widened, message.trace_events);
}

void fields(Archive& archive, Location& message) {
  archive(message.process, message.epoch, message.host, message.address);
  archive.choice(message.fate, Fate::lost);
}

Bytes encode(const FromRank& message) { return to_frame(message); }
Bytes encode(const ToRank& message) { return to_frame(message); }
FromRank decode_from_rank(std::span<const std::uint8_t> body) { return from_body<FromRank>(body); }
ToRank decode_to_rank(std::span<const std::uint8_t> body) { return from_body<ToRank>(body); }

}  // namespace shoal::control
