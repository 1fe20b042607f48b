#include "mpi/coll/schedule.hpp"

#include <limits>

#include "mpi/coll/tuning.hpp"
#include "mpi/request/request.hpp"

namespace shoal::mpi::coll {
namespace {

// A notice's length is its error class, so that it can be read without waiting for its payload.
constexpr std::array<std::byte, std::numeric_limits<std::uint8_t>::max()> filler{};

}  // namespace

struct Schedule::Operation : engine::Transfer, ListNode<Schedule> {
  Operation(Purpose its_purpose, int its_rank, Lane its_lane)
      : rank(its_rank), purpose(its_purpose), lane(its_lane) {}

  bool is_suspect() const {
    return status.error != ErrorClass::success || (sender && status.bytes != expected_bytes);
  }

  // These three are for a receive.
  engine::Peer* sender = nullptr;
  engine::Envelope wanted;
  Count expected_bytes = 0;

  int rank;
  Purpose purpose;
  Lane lane;
};

void Schedule::block(Lane lane, int limit) {
  engine_.wait_until([&] { return pending(lane) <= limit; });
}

void Schedule::sleep(std::coroutine_handle<> algorithm, Lane lane, int limit) {
  sleeper_ = algorithm;
  awaited_lane_ = lane;
  awaited_limit_ = limit;
}

void Schedule::resume() {
  if (sleeper_) std::exchange(sleeper_, {}).resume();
}

void Schedule::abandon() {
  cancel_transfers();
  block(Lane::both, 0);
  release_orphans();
}

void Schedule::conclude_slowly(const Task& task) {
  abandon();
  task.await_resume();
  if (failed()) throw Error(error_, describe_failure());
}

void Schedule::cancel_transfers() {
  while (!operations_.empty()) engine_.cancel(operations_.pop_front());
}

void Schedule::release_orphans() {
  while (orphans_) {
    ScratchHeader* const header = std::exchange(orphans_, orphans_->next_orphan);
    pool_.give_back(header, header->bytes);
  }
}

inline Schedule::Operation& Schedule::new_operation(Purpose purpose, int rank, Lane lane) {
  return *new (pool_.take(sizeof(Operation))) Operation(purpose, rank, lane);
}

inline void Schedule::retire(Operation& operation) {
  if (operation.is_suspect()) [[unlikely]]
    examine(operation);
  pool_.give_back(&operation, sizeof operation);
}

inline void Schedule::watch(Operation& operation) {
  if (operation.done()) return retire(operation);
  operation.observer = this;
  operations_.push_back(operation);
  ++pending_[static_cast<std::size_t>(operation.lane)];
  ++pending_[static_cast<std::size_t>(Lane::both)];
}

void Schedule::transfer_done(engine::Transfer& transfer) {
  auto& operation = static_cast<Operation&>(transfer);
  const Lane lane = operation.lane;
  ListNode<Schedule>& node = operation;
  if (node.linked()) node.unlink();
  // Retiring may start and end other transfers. This one still counts, so they wake nobody.
  retire(operation);
  --pending_[static_cast<std::size_t>(lane)];
  --pending_[static_cast<std::size_t>(Lane::both)];
  if (pending(awaited_lane_) <= awaited_limit_) {
    awaited_limit_ = -1;
    wake();
  }
}

void Schedule::examine(const Operation& operation) {
  const Status& status = operation.status;
  if (operation.purpose == Purpose::discard || status.cancelled) return;
  if (operation.purpose == Purpose::send || is_disruption(status.error))
    return record_failure(status.error, operation.rank);

  engine::Envelope notice = operation.wanted;
  notice.tag |= Tags::notice_bit;
  const std::optional<Status> found = engine_.probe(operation.sender, notice);
  if (found && found->error == ErrorClass::success) {
    record_failure(static_cast<ErrorClass>(found->bytes), operation.rank, true);
    Operation& removal = new_operation(Purpose::discard, operation.rank, operation.lane);
    engine_.receive_claimed(removal, engine_.claim(notice), Buffer{});
    watch(removal);
  } else if (status.error != ErrorClass::success) {
    record_failure(status.error, operation.rank);
  } else if (operation.purpose == Purpose::receive_exactly) {
    record_failure(ErrorClass::count, operation.rank);
  }
}

void Schedule::record_failure(ErrorClass error, int rank, bool second_hand) {
  if (failed()) return;
  error_ = error;
  culprit_ = rank;
  second_hand_ = second_hand;
}

std::string Schedule::describe_failure() const {
  if (error_ == ErrorClass::revoked) return "the communicator is revoked";
  if (error_ == ErrorClass::proc_failed) {
    return second_hand_ ? text("rank {} reports that a member of the collective is lost", culprit_)
                        : text("rank {} was lost during the collective", culprit_);
  }
  const char* const advice = "the members' counts and datatypes must agree";
  if (second_hand_) return text("rank {} got a message of the wrong length; {}", culprit_, advice);
  return text("rank {} sent {} data than this rank expects; {}", culprit_,
              error_ == ErrorClass::truncate ? "more" : "less", advice);
}

Team Team::local_side() const {
  Tags tags = tags_;
  tags.own = tags.local_side;
  Team local(schedule_, comm_.local_side(), tags);
  local.follow(plan());
  return local;
}

[[gnu::flatten]] void Team::send(int to, const Buffer& buffer, Lane lane) {
  if (failed()) [[unlikely]]
    return send_failure(to, buffer.bytes(), lane);
  const engine::Envelope envelope{comm_.send_context(to, Traffic::collective), rank, tags_.own};
  if (!engine::Engine::try_send(comm_.peer(to), envelope, buffer))
    start_send(to, tags_.own, buffer, lane);
}

void Team::start_send(int to, int tag, const Buffer& buffer, Lane lane) {
  engine::Peer& peer = comm_.peer(to);
  Schedule::Operation& operation = schedule_.new_operation(Schedule::Purpose::send, to, lane);
  schedule_.engine_.send(operation, peer, {comm_.send_context(to, Traffic::collective), rank, tag},
                         buffer);
  schedule_.watch(operation);
}

void Team::send_failure(int to, Count expected_bytes, Lane lane) {
  const auto error = static_cast<Count>(schedule_.error_);
  start_send(to, tags_.own | Tags::notice_bit, datatype::plain_bytes(filler.data(), error), lane);
  start_send(to, tags_.own, datatype::plain_bytes(filler.data(), expected_bytes == 0 ? 1 : 0),
             lane);
}

inline void Team::expect(Schedule::Operation& operation, Count bytes) const {
  operation.sender = &comm_.peer(operation.rank);
  operation.wanted = envelope_from(operation.rank);
  operation.expected_bytes = bytes;
}

void Team::start_receive(int from, const Buffer& buffer, Lane lane, Schedule::Purpose purpose) {
  Schedule::Operation& operation = schedule_.new_operation(purpose, from, lane);
  expect(operation, buffer.bytes());
  schedule_.engine_.receive(operation, operation.sender, envelope_from(from), buffer);
  schedule_.watch(operation);
}

void Team::receive_into(int from, engine::Sink& sink, Count bytes, Lane lane) {
  Schedule::Operation& operation =
      schedule_.new_operation(Schedule::Purpose::receive_exactly, from, lane);
  expect(operation, bytes);
  schedule_.engine_.receive_into(operation, *operation.sender, operation.wanted, sink, bytes);
  schedule_.watch(operation);
}

// A notice would be ahead of its stand-in in the ring, or else be stored by now. Either stops the
// short cut.
[[gnu::flatten]] void Team::receive_and_wait(int from, const Buffer& buffer,
                                             Schedule::Purpose purpose) {
  Status status;
  if (!engine::Engine::try_receive(comm_.peer(from), envelope_from(from), buffer, status)) {
    start_receive(from, buffer, Lane::even, purpose);
  } else if (status.bytes != buffer.bytes() && purpose == Schedule::Purpose::receive_exactly) {
    schedule_.record_failure(ErrorClass::count, from);
  }
  finish_now();
}

bool Team::await_all() {
  std::array<engine::Peer*, tuning::flat_ranks_max(true)> others;
  for (int distance = 1; distance < size; ++distance)
    others[distance - 1] = &comm_.peer(before(distance));
  return schedule_.engine_.await_input(std::span(others).first(size - 1));
}

[[gnu::flatten]] void Team::take(int from, const Buffer& buffer) {
  Status status;
  if (!engine::Engine::try_take(comm_.peer(from), envelope_from(from), buffer, status)) {
    start_receive(from, buffer, Lane::even, Schedule::Purpose::receive_exactly);
  } else if (status.bytes != buffer.bytes()) {
    schedule_.record_failure(ErrorClass::count, from);
  }
}

void Team::receive(int from, const Buffer& buffer, Lane lane) {
  start_receive(from, buffer, lane, Schedule::Purpose::receive_exactly);
}

void Team::receive_block(int from, const Buffer& block) {
  if (block.bytes() != 0)
    start_receive(from, block, Lane::even, Schedule::Purpose::receive_at_most);
}

void Team::copy(const Buffer& to, const Buffer& from) {
  const Count bytes = from.bytes();
  if (bytes > to.bytes()) return schedule_.record_failure(ErrorClass::truncate, rank);
  if (bytes != 0 && (to.base != from.base || to.type != from.type)) datatype::copy(to, from);
}

void Team::copy_and_serve(const Buffer& to, const Buffer& from) {
  constexpr Count piece = 2 * tuning::piece_bytes;
  const Count bytes = from.bytes();
  if (bytes <= 2 * piece || !is_blocking() || to.bytes() != bytes || to.base == from.base ||
      !to.is_contiguous() || !from.is_contiguous()) {
    return copy(to, from);
  }
  for (Count done = 0; done < bytes; done += piece) {
    if (schedule_.pending(Lane::both) != 0) schedule_.engine_.advance();
    const Count length = std::min(piece, bytes - done);
    copy(datatype::plain_bytes(to.first_byte() + done, length),
         datatype::plain_bytes(from.first_byte() + done, length));
  }
}

}  // namespace shoal::mpi::coll
