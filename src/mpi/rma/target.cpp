#include "mpi/rma/target.hpp"

#include <algorithm>
#include <cstring>

#include "base/bytes.hpp"

namespace shoal::mpi::rma {
namespace {

// With a command's 36 KiB at most, this bounds an origin's memory for one target.
constexpr Count parcels_under_way_max = 256;

Command::Kind command_for(Operation::Kind kind) {
  switch (kind) {
    case Operation::Kind::put: return Command::Kind::put;
    case Operation::Kind::get: return Command::Kind::get;
    case Operation::Kind::accumulate: return Command::Kind::accumulate;
    case Operation::Kind::get_accumulate: return Command::Kind::get_accumulate;
    case Operation::Kind::compare_and_swap: return Command::Kind::compare_and_swap;
  }
  __builtin_unreachable();
}

}  // namespace

Target::Target(Mail& mail, int rank, View lasting, bool lends, bool may_refuse)
    : mail_(mail),
      rank_(rank),
      peer_(mail.comm.peer(rank)),
      is_lasting_(lasting.guard != nullptr),
      lends_(lends),
      may_refuse_(may_refuse),
      view_(lasting) {}

// Loads and stores.

void Target::ask_for_loan(std::uint64_t attachment) {
  return_loan();
  asked_on_ = attachment;
  tell({.kind = Command::Kind::borrow});
  Parcel& parcel = mail_.take(sizeof(Loan));
  parcel.errand.confirms = attachment;
  mail_.receive(parcel, rank_, Tag::answer, parcel.contents(sizeof(Loan)));
  watch(parcel, Parcel::Purpose::loan);
}

void Target::take_loan(const Parcel& parcel) {
  const std::uint64_t attachment = parcel.errand.confirms;
  if (attachment != engine::Engine::shared_attachment(peer_)) return;
  borrowed_ = Segment::borrow(*reinterpret_cast<const Loan*>(parcel.memory.get()));
  if (!borrowed_) return;
  view_ = {borrowed_->data(), &borrowed_->guard(0)};
  lent_on_ = attachment;
}

void Target::return_loan() {
  borrowed_.reset();
  lent_on_ = 0;
}

// Operations.

void Target::issue(const Operation& operation) {
  const std::array<Ref<const datatype::Datatype>, 3> alive{
      operation.place.type, operation.operand.type, operation.result.type};
  const bool goes_apart = operation.kind <= Operation::Kind::get &&
                          operation.bytes > command_data_bytes_max &&
                          operation.place.is_contiguous();
  for (Count position = 0; position < operation.bytes;) {
    if (under_way_count_ >= parcels_under_way_max) {
      mail_.engine.wait_until([&] { return under_way_count_ < parcels_under_way_max / 2; });
    }
    if (goes_apart) return issue_apart(operation);
    position += issue_piece(operation, position);
  }
}

Count Target::issue_piece(const Operation& operation, Count position) {
  using Kind = Operation::Kind;
  const datatype::Datatype* element = operation.arithmetic.element;
  // Even MPI_REPLACE and MPI_NO_OP are atomic for each element.
  if (!element) element = datatype::element_of(*operation.place.type);
  const Count unit = element ? element->size() : 1;
  // MPI_Get_accumulate only fetches what lies beyond a short operand.
  const bool has_operand = position < operation.operand.bytes();
  const Count end = has_operand ? operation.operand.bytes() : operation.bytes;
  const Count bytes_max = std::min(end - position, command_data_bytes_max / unit * unit);
  Count bytes = 0;
  runs_.clear();
  while (bytes < bytes_max && (runs_.size() < command_runs_max || bytes % unit != 0)) {
    const Count wanted = runs_.size() < command_runs_max ? bytes_max - bytes : unit - bytes % unit;
    runs_.push_back(datatype::runs_at(*operation.place.type, position + bytes,
                                      std::min(wanted, bytes_max - bytes)));
    runs_.back().offset += reinterpret_cast<Count>(operation.place.base);
    bytes += runs_.back().total_bytes();
  }

  const Count operand_bytes = has_operand ? bytes : 0;
  const Count compared_bytes = operation.compared ? bytes : 0;
  const Run only{runs_[0].offset, bytes};
  const bool is_one_run = bytes == runs_[0].bytes;
  const std::span runs =
      is_one_run ? std::as_bytes(std::span(&only, 1)) : std::as_bytes(std::span(runs_));
  const Count head_bytes = Count{sizeof(Command)} + std::ssize(runs);
  Parcel& parcel = mail_.take(head_bytes + operand_bytes + compared_bytes);
  std::byte* const memory = parcel.memory.get();
  auto* command =
      new (memory) Command{.kind = command_for(operation.kind),
                           .runs = static_cast<std::uint16_t>(is_one_run ? 0 : runs_.size())};
  command->set_arithmetic(has_operand ? operation.arithmetic
                                      : Arithmetic{datatype::BuiltinOp::no_op});
  std::ranges::copy(runs, memory + sizeof(Command));
  datatype::pack(operation.operand, position, memory + head_bytes, operand_bytes);
  copy_bytes(memory + head_bytes + operand_bytes, static_cast<const std::byte*>(operation.compared),
             compared_bytes);
  send(parcel, head_bytes + operand_bytes + compared_bytes);

  if (operation.kind != Kind::get) ++writes_;
  if (operation.kind != Kind::put && operation.kind != Kind::accumulate) {
    expect_data(operation, position, bytes);
  }
  return bytes;
}

// A synchronous send ends only once the target has pulled the data straight into its window, so a
// command that is sent after that finds it there.
void Target::issue_apart(const Operation& operation) {
  const bool puts = operation.kind == Operation::Kind::put;
  const Run run{reinterpret_cast<Count>(operation.place.first_byte()), operation.bytes};
  tell({.kind = puts ? Command::Kind::put_apart : Command::Kind::get}, &run);
  if (!puts) return expect_data(operation, 0, operation.bytes);
  Parcel& parcel = mail_.take(0);
  parcel.errand.type = operation.operand.type;
  mail_.send(parcel, rank_, Tag::data, operation.operand, engine::SendMode::synchronous);
  watch(parcel, Parcel::Purpose::put_apart, operation.request);
}

void Target::expect_data(const Operation& operation, Count position, Count bytes) {
  const Buffer& result = operation.result;
  const bool is_staged = !result.is_contiguous() && bytes < operation.bytes;
  Parcel& parcel = mail_.take(is_staged ? bytes : 0);
  parcel.errand.type = result.type;
  parcel.errand.result = is_staged ? result : Buffer{};
  parcel.errand.result_offset = position;
  if (!may_refuse_) parcel.errand.confirms = questioned_ = writes_;
  mail_.receive(parcel, rank_, Tag::answer,
                is_staged                ? parcel.contents(bytes)
                : result.is_contiguous() ? Buffer{result.first_byte() + position, bytes}
                                         : result);
  watch(parcel, Parcel::Purpose::answer, operation.request);
}

// Synchronisation.

void Target::lock(LockType type, bool passes_queue) {
  if (const View* direct = view();
      direct && direct->guard->try_lock(type, mail_.comm.rank(), passes_queue))
    return;
  tell({.kind = Command::Kind::lock, .lock = type, .passes_queue = passes_queue});
  engine::Transfer grant;
  mail_.receive(grant, rank_, Tag::grant, {});
  mail_.engine.wait(grant);
  if (grant.status.error == ErrorClass::success) return;
  if (grant.status.error == ErrorClass::truncate) {
    fail(ErrorClass::proc_failed, "the lock of rank {} may be held by a rank that has failed",
         rank_);
  }
  error_ = grant.status.error;
  report_error();
}

void Target::start_unlock(LockType type) {
  await_parcels();
  const View* direct = view();
  if (!direct) {
    tell({.kind = Command::Kind::unlock, .lock = type});
  } else if (direct->guard->unlock(type)) {
    tell({.kind = Command::Kind::unlocked});
  }
  start_flush();
}

void Target::await_parcels() {
  const std::uint64_t last = numbered_;
  mail_.engine.wait_until(
      [&] { return under_way_.empty() || under_way_.front().errand.number > last; });
}

void Target::complete_locally() {
  await_parcels();
  mail_.engine.flush();
  if (error_ != ErrorClass::success) [[unlikely]]
    report_error();
}

void Target::start_flush() {
  if (std::max(questioned_, confirmed_) < writes_) expect_confirmation();
}

// A put that goes apart counts as a write only when it has ended here.
void Target::finish_flush() {
  await_parcels();
  start_flush();
  complete_locally();
}

void Target::start_last_flush() {
  if (has_spoken_) expect_confirmation();
}

void Target::end_access() {
  await_parcels();
  tell({.kind = Command::Kind::complete});
  writes_at_end_of_access_ = writes_;
  if (may_refuse_) start_flush();
  complete_locally();
}

void Target::expect_confirmation() {
  tell({.kind = Command::Kind::confirm});
  has_spoken_ = false;
  Parcel& parcel = mail_.take(1);
  parcel.errand.confirms = questioned_ = writes_;
  mail_.receive(parcel, rank_, Tag::answer, parcel.contents(1));
  watch(parcel, Parcel::Purpose::confirmation);
}

// Parcels.

void Target::tell(Command command, const Run* run) {
  Parcel& parcel = mail_.take(sizeof command + sizeof *run);
  std::memcpy(parcel.memory.get(), &command, sizeof command);
  if (run) std::memcpy(parcel.memory.get() + sizeof command, run, sizeof *run);
  send(parcel, static_cast<Count>(sizeof command + (run ? sizeof *run : 0)));
}

void Target::send(Parcel& parcel, Count bytes) {
  has_spoken_ = true;
  if (mail_.try_send(rank_, Tag::command, parcel.contents(bytes))) return mail_.give_back(parcel);
  mail_.send(parcel, rank_, Tag::command, parcel.contents(bytes));
  watch(parcel, Parcel::Purpose::send);
}

void Target::watch(Parcel& parcel, Parcel::Purpose purpose, OperationRequest* request) {
  parcel.errand.purpose = purpose;
  parcel.errand.number = ++numbered_;
  parcel.errand.request = request;
  if (request) request->add_part();
  under_way_.push_back(parcel);
  ++under_way_count_;
  if (parcel.done()) return transfer_done(parcel);
  parcel.observer = this;
}

void Target::transfer_done(engine::Transfer& transfer) {
  using Purpose = Parcel::Purpose;
  auto& parcel = static_cast<Parcel&>(transfer);
  const Parcel::Errand& errand = parcel.errand;
  const Count bytes = parcel.status.bytes;
  ErrorClass error = parcel.status.error;
  if (errand.purpose == Purpose::put_apart) ++writes_;
  if (errand.purpose == Purpose::loan && error == ErrorClass::success) take_loan(parcel);
  if (errand.purpose == Purpose::answer || errand.purpose == Purpose::confirmation) {
    confirmed_ = std::max(confirmed_, errand.confirms);
    const bool refused = (errand.purpose == Purpose::answer) == (bytes == 0);
    if (refused && error == ErrorClass::success) error = ErrorClass::rma_range;
    if (errand.result.count > 0) {
      datatype::unpack(errand.result, errand.result_offset, parcel.memory.get(), bytes);
    }
  }
  if (error_ == ErrorClass::success) error_ = error;
  if (errand.request) errand.request->end_part(error);
  under_way_.remove(parcel);
  --under_way_count_;
  mail_.give_back(parcel);
}

void Target::report_error() {
  const ErrorClass error = std::exchange(error_, ErrorClass::success);
  if (error == ErrorClass::rma_range) {
    fail(error, "an operation went to memory that rank {} has not attached to the window", rank_);
  }
  fail(error, "rank {} of the window has failed or left the job", rank_);
}

}  // namespace shoal::mpi::rma
