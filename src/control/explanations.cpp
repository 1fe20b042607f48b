#include "control/explanations.hpp"

#include "control/archive.hpp"

namespace shoal::control {

static void fields(Archive& archive, Pulse& pulse) {
  archive(pulse.asleep, pulse.wakings, pulse.thread_switches, pulse.pool_full, pulse.frames_written,
          pulse.frames_read);
  archive.choice(pulse.hope, Hope::threads);
}

static void fields(Archive& archive, CommunicatorId& id) { archive(id.first, id.serial, id.size); }

static void fields(Archive& archive, NearMiss& miss) {
  archive.choice(miss.difference, NearMiss::Difference::source);
  archive(miss.sender, miss.tag, miss.communicator);
}

static void fields(Archive& archive, Wait& wait) {
  archive.choice(wait.kind, Wait::Kind::internal);
  archive(wait.communicator, wait.id, wait.own_rank, wait.peer, wait.process, wait.tag,
          wait.near_miss);
}

static void fields(Archive& archive, Testimony& testimony) {
  archive(testimony.call, testimony.polls, testimony.stack, testimony.waits,
          testimony.waits_left_out);
}

static void fields(Archive& archive, Attendance& attendance) {
  archive(attendance.id, attendance.blocking, attendance.nonblocking);
}

void fields(Archive& archive, Question& message) {
  archive(message.index, message.number);
  archive.choice(message.depth, Question::Depth::collect);
}

void fields(Archive& archive, Statement& message) {
  archive(message.number, message.pulse, message.awaits_testimony, message.testimonies,
          message.attendance);
}

void fields(Archive& archive, Crash& message) { archive(message.record); }
void fields(Archive& archive, StatementOf& message) { archive(message.index, message.statement); }
void fields(Archive& archive, CrashOf& message) { archive(message.index, message.crash); }

}  // namespace shoal::control
