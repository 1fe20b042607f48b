#include "rank/meter/tracer.hpp"

#include <xxhash.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "base/unix_time.hpp"

namespace shoal::rank {
namespace {

// The kernel takes so short a write whole. A thread that aborts or crashes writes to the same
// socket without the gate.
constexpr std::size_t batch_records = 512;
// Polls that are closer than this are one span, or a loop of them would fill the trace at once.
constexpr std::int64_t poll_gap_ns_max = 20'000;

bool is_poll(std::string_view call) {
  constexpr std::array polls{"MPI_Test",     "MPI_Iprobe",   "MPI_Improbe",
                             "MPI_Win_test", "MPI_Parrived", "MPI_Request_get_status"};
  return std::ranges::any_of(polls, [&](const char* poll) { return call.starts_with(poll); });
}

std::uint64_t message_number(ProcessId from, ProcessId to, const engine::Passage& passage) {
  const std::array<std::uint64_t, 5> traits{from.bits(), to.bits(), passage.frame,
                                            passage.envelope.context,
                                            static_cast<std::uint64_t>(passage.envelope.tag)};
  return XXH3_64bits(traits.data(), sizeof traits);
}

}  // namespace

Tracer::Tracer(ProcessId self, std::uint64_t events_max, Send send)
    : self_(self), send_(std::move(send)), room_(events_max + 1) {
  add({.kind = Record::Kind::idle});
}

void Tracer::enter(const char* call) {
  Thread& thread = this_thread();
  thread.calls.push_back(recording_ ? open_span(thread.number, call) : 0);
}

void Tracer::leave() {
  Thread& thread = this_thread();
  // After a restart, the call may be older than the trace.
  if (thread.calls.empty()) return;
  const std::uint64_t calls = thread.calls.back();
  thread.calls.pop_back();
  if (calls > 0) add({.number = calls, .thread = thread.number, .kind = Record::Kind::end});
}

// Returns the calls that the span now stands for, or 0 if there is no room for it.
std::uint64_t Tracer::open_span(std::uint32_t thread, const char* call) {
  if (continues_poll(thread, call)) {
    const std::uint64_t earlier_calls = records_.back().number;
    records_.pop_back();
    return earlier_calls + 1;
  }
  if (!take_room()) return 0;
  flush_if_long();
  add({.subject = number_of(call), .thread = thread, .kind = Record::Kind::begin});
  return 1;
}

// Whether the newest span is of the same poll, and has only just ended.
bool Tracer::continues_poll(std::uint32_t thread, const char* call) const {
  if (records_.size() < 2) return false;
  const Record& begin = records_[records_.size() - 2];
  const Record& end = records_.back();
  return begin.kind == Record::Kind::begin && end.kind == Record::Kind::end &&
         begin.thread == thread && end.thread == thread && names_[begin.subject] == call &&
         is_poll(call) && unix_now_ns() - end.unix_time_ns <= poll_gap_ns_max;
}

void Tracer::sending() { sending_ns_ = unix_now_ns(); }

void Tracer::sent(const engine::Passage& passage) { add_message(Record::Kind::sent, passage); }

void Tracer::arrived(const engine::Passage& passage, const engine::Message* waiting) {
  if (!waiting) return add_message(Record::Kind::received, passage);
  if (waiting_.size() < room_ || waiting_.contains(waiting)) waiting_[waiting] = passage;
}

void Tracer::matched(const engine::Message& waiting) {
  if (const auto entry = waiting_.extract(&waiting)) {
    add_message(Record::Kind::received, entry.mapped());
  }
}

void Tracer::add_message(Record::Kind kind, const engine::Passage& passage) {
  if (!recording_ || !take_room()) return;
  flush_if_long();
  const auto thread = threads_.find(::pthread_self());
  const bool is_in_call =
      thread != threads_.end() && std::ranges::any_of(thread->second.calls, std::identity());
  const ProcessId peer = passage.peer;
  add({.unix_time_ns = kind == Record::Kind::sent ? sending_ns_ : 0,
       .number = kind == Record::Kind::sent ? message_number(self_, peer, passage)
                                            : message_number(peer, self_, passage),
       .bytes = passage.bytes,
       .subject = peer.job == self_.job ? peer.index : Record::of_another_job,
       .tag = passage.envelope.tag,
       .thread = is_in_call ? thread->second.number : Record::own_thread,
       .kind = kind});
}

void Tracer::begin_standstill(const char* name) {
  add({.subject = number_of(name), .kind = Record::Kind::begin});
  flush();
}

void Tracer::end_standstill() { add({.number = 1, .kind = Record::Kind::end}); }

void Tracer::finish() {
  add({.kind = Record::Kind::idle});
  flush();
}

Tracer::Thread& Tracer::this_thread() {
  const auto number = static_cast<std::uint32_t>(threads_.size() + 1);
  return threads_.try_emplace(::pthread_self(), Thread{number}).first->second;
}

// The last of it goes to the record that says so.
bool Tracer::take_room() {
  if (room_ == 0) return false;
  if (--room_ == 0) add({.kind = Record::Kind::full});
  return room_ > 0;
}

std::uint32_t Tracer::number_of(const char* name) {
  const auto known = std::ranges::find(names_, name);
  if (known != names_.end()) return known - names_.begin();
  names_.push_back(name);
  return names_.size() - 1;
}

// The clock of a rank's next host may be behind. And a message is drawn one nanosecond long, which
// must end before the next record.
void Tracer::add(Record record) {
  const std::int64_t time_ns = record.unix_time_ns != 0 ? record.unix_time_ns : unix_now_ns();
  record.unix_time_ns = latest_ns_ = std::max(time_ns, latest_ns_ + 2);
  records_.push_back(record);
}

void Tracer::flush_if_long() {
  if (records_.size() >= batch_records) flush();
}

void Tracer::flush() {
  if (records_.empty()) return;
  send_({{names_.begin(), names_.end()},
         {reinterpret_cast<const char*>(records_.data()), records_.size() * sizeof(Record)}});
  records_.clear();
  names_.clear();
}

}  // namespace shoal::rank
