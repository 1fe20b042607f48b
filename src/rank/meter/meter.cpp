#include "rank/meter/meter.hpp"

namespace shoal::rank {
namespace {

// Longer than the longest interval of `shoal top`, with its wait for slow ranks.
constexpr std::chrono::seconds watching_time(15);

}  // namespace

control::Readings Meter::read() {
  const Instant now = Clock::now();
  watched_until_ = now + watching_time;
  if (!counted_until_) counted_until_ = now;
  count_time();
  switch_on();
  return readings_;
}

void Meter::trace(std::uint64_t events_max) {
  tracer_.reset();
  if (events_max == 0) return;
  tracer_.emplace(core_.connector.self().id, events_max, send_);
  tracer_->set_recording(recording_);
  switch_on();
}

void Meter::set_recording(bool recording) {
  recording_ = recording;
  if (tracer_) tracer_->set_recording(recording);
}

void Meter::switch_on() {
  calls_.set_listener(this);
  core_.tap = this;
}

void Meter::switch_off() {
  calls_.set_listener(nullptr);
  core_.tap = nullptr;
}

void Meter::count_time() {
  if (!counted_until_) return;
  const Instant now = Clock::now();
  const std::uint64_t span_ns = std::chrono::nanoseconds(now - *counted_until_).count();
  readings_.metered_ns += span_ns;
  if (was_in_mpi_) readings_.in_mpi_ns += span_ns;
  was_in_mpi_ = calls_.any_under_way();
  counted_until_ = now;
  if (now > watched_until_) counted_until_.reset();
}

void Meter::entered(const char* name) {
  count_time();
  if (tracer_) return tracer_->enter(name);
  if (!counted_until_) switch_off();
}

void Meter::left() {
  count_time();
  if (tracer_) tracer_->leave();
}

void Meter::sending() {
  if (tracer_) tracer_->sending();
}

void Meter::sent(const engine::Passage& passage) {
  if (counted_until_) {
    ++readings_.sent_messages;
    readings_.sent_bytes += passage.bytes;
  }
  if (tracer_) tracer_->sent(passage);
}

void Meter::arrived(const engine::Passage& passage, const engine::Message* waiting) {
  if (counted_until_) {
    ++readings_.received_messages;
    readings_.received_bytes += passage.bytes;
  }
  if (tracer_) tracer_->arrived(passage, waiting);
}

void Meter::matched(const engine::Message& waiting) {
  if (tracer_) tracer_->matched(waiting);
}

}  // namespace shoal::rank
