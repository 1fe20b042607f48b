#include "control/operations.hpp"

#include "control/rank_fields.hpp"

namespace shoal::control {

static void fields(Archive& archive, SpawnedProgram& program) {
  archive(program.command, program.ranks, program.soft, program.working_directory, program.folders,
          program.environment, program.hosts, program.host_file);
}

namespace request {

static void fields(Archive& archive, Notify& notify) { archive(notify.tag, notify.data); }
static void fields(Archive& archive, Move& move) { archive(move.ranks, move.host, move.dry_run); }
static void fields(Archive& archive, Checkpoint& checkpoint) {
  archive(checkpoint.folder, checkpoint.stop, checkpoint.dry_run);
}

static void fields(Archive& archive, Spawn& spawn) {
  archive(spawn.programs, spawn.parents_folder);
}
static void fields(Archive& archive, Grow& grow) { archive(grow.hosts, grow.rebalance); }
static void fields(Archive& archive, Drain& drain) { archive(drain.hosts, drain.dry_run); }

static void fields(Archive& archive, Resize& resize) {
  archive(resize.ranks, resize.hosts, resize.timeout_s, resize.adds);
}

static void fields(Archive& archive, Replace& replace) {
  archive(replace.rank, replace.host, replace.command, replace.folder, replace.timeout_s);
}

}  // namespace request

namespace port {

static void fields(Archive& archive, Close& close) { archive(close.name); }

static void fields(Archive& archive, Accept& accept) {
  archive(accept.name, accept.context, accept.timeout_s);
}

static void fields(Archive& archive, Connect& connect) { archive(connect.name, connect.timeout_s); }
static void fields(Archive& archive, Publish& publish) { archive(publish.service, publish.name); }
static void fields(Archive& archive, Unpublish& entry) { archive(entry.service, entry.name); }
static void fields(Archive& archive, Find& find) { archive(find.service); }

}  // namespace port

namespace resizing {

static void fields(Archive& archive, Declare& range) { archive(range.least, range.most); }

}  // namespace resizing

void fields(Archive& archive, JobCard& card) {
  archive(card.job, card.key, card.addresses, card.port);
}

void fields(Archive& archive, Meeting& meeting) {
  archive(meeting.other, meeting.context, meeting.cards);
}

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
static void fields(Archive& archive, Feed& feed) { archive(feed.piece); }

}  // namespace step

void fields(Archive& archive, Petition& message) { archive(message.ticket, message.wish); }
void fields(Archive& archive, Step& step) { archive(step.operation, step.what); }

Outcome Outcome::or_throw() && {
  if (done()) return std::move(*this);
  std::string all;
  for (const std::string& cause : causes) all += (all.empty() ? "" : "; ") + cause;
  throw Error(error, all);
}

void fields(Archive& archive, Outcome& outcome) {
  archive.choice(outcome.error, ErrorClass::proc_failed);
  archive(outcome.causes, outcome.bytes, outcome.stall_us, outcome.callbacks, outcome.ranks,
          outcome.leavers, outcome.counts, outcome.words, outcome.meeting);
}

void fields(Archive& archive, StepDone& done) {
  archive.choice(done.kind, step::Kind::feed);
  archive(done.operation, done.failures, done.had_callback, done.companions, done.changes,
          done.piece);
}

static void fields(Archive& archive, Readings& readings) {
  archive(readings.metered_ns, readings.in_mpi_ns, readings.sent_messages, readings.sent_bytes,
          readings.received_messages, readings.received_bytes);
}

void fields(Archive& archive, Standing& standing) {
  archive(standing.inquiry, standing.channels, standing.posted_receives,
          standing.unmatched_messages, standing.unmatched_bytes, standing.pending_sends,
          standing.pool_buffers, standing.pool_buffers_free, standing.readings);
}

}  // namespace shoal::control
