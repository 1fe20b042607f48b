#include "control/operations.hpp"

#include "control/rank_fields.hpp"

namespace shoal::control {

namespace request {

static void fields(Archive& archive, Notify& notify) { archive(notify.tag, notify.data); }
static void fields(Archive& archive, Move& move) { archive(move.ranks, move.host, move.dry_run); }
static void fields(Archive& archive, Checkpoint& checkpoint) {
  archive(checkpoint.folder, checkpoint.stop, checkpoint.dry_run);
}

}  // namespace request

static void fields(Archive& archive, FileId& file) { archive(file.device, file.inode); }
static void fields(Archive& archive, PlanChange& change) {
  archive(change.leader, change.serial, change.members, change.collective);
}

namespace step {

static void fields(Archive& archive, Notice& notice) { archive(notice.tag, notice.data); }
static void fields(Archive& archive, Offer& offer) {
  archive(offer.checkpoint, offer.dry_run, offer.streams, offer.ticket);
}
static void fields(Archive& archive, Propose& propose) {
  archive(propose.placement, propose.crowded);
}
static void fields(Archive& archive, Adopt& adopt) { archive(adopt.changes); }

}  // namespace step

void fields(Archive& archive, Petition& message) { archive(message.ticket, message.request); }
void fields(Archive& archive, Step& step) { archive(step.operation, step.what); }

void fields(Archive& archive, Outcome& outcome) {
  archive.choice(outcome.error, ErrorClass::proc_failed);
  archive(outcome.causes, outcome.bytes, outcome.stall_us, outcome.callbacks);
}

void fields(Archive& archive, StepDone& done) {
  archive.choice(done.kind, step::Kind::adopt);
  archive(done.operation, done.failures, done.had_callback, done.companions, done.changes);
}

void fields(Archive& archive, Standing& standing) {
  archive(standing.inquiry, standing.channels, standing.posted_receives,
          standing.unmatched_messages, standing.unmatched_bytes, standing.pending_sends,
          standing.pool_buffers, standing.pool_buffers_free);
}

}  // namespace shoal::control
