#include "mpi/rma/server.hpp"

#include <algorithm>
#include <cstring>

namespace shoal::mpi::rma {

constexpr std::byte refusal{};

Server::Server(Mail& mail, datatype::Predefined& types, std::byte* base, Guard& guard,
               const Segment* lent)
    : mail_(mail),
      types_(types),
      base_(base),
      guard_(guard),
      lent_(lent),
      command_(std::make_unique_for_overwrite<std::byte[]>(command_bytes_max)) {}

void Server::stop() {
  stopping_ = true;
  mail_.engine.cancel(listening_);
  mail_.engine.wait_until([&] { return listening_.done() && parcels_under_way_ == 0; });
}

void Server::open_range(Count offset, Count bytes) {
  if (bytes == 0) {
    empty_ranges_.insert(offset);
    return;
  }
  const auto next = ranges_.lower_bound(offset);
  if ((next != ranges_.end() && next->first < offset + bytes) ||
      (next != ranges_.begin() && std::prev(next)->second > offset)) {
    fail(ErrorClass::rma_attach, "the memory overlaps some that is attached already");
  }
  ranges_.emplace(offset, offset + bytes);
}

void Server::close_range(Count offset) {
  if (!empty_ranges_.extract(offset) && ranges_.erase(offset) == 0) {
    fail(ErrorClass::rma_attach, "no memory is attached at {:#x}", offset);
  }
}

bool Server::covers(Count offset, Count end) const {
  while (offset < end) {
    const auto next = ranges_.upper_bound(offset);
    if (next == ranges_.begin() || std::prev(next)->second <= offset) return false;
    offset = std::prev(next)->second;
  }
  return true;
}

bool Server::covers(const datatype::Runs& runs) const {
  if (covers(runs.lowest(), runs.end())) return true;
  for (Count run = 0; run < runs.count; ++run) {
    const Count offset = runs.offset + run * runs.stride;
    if (!covers(offset, offset + runs.bytes)) return false;
  }
  return true;
}

Buffer Server::place_of(const datatype::Runs& run) const {
  return {reinterpret_cast<void*>(reinterpret_cast<Count>(base_) + run.offset), run.bytes};
}

void Server::gather(Runs runs, std::byte* stream) const {
  for (const datatype::Runs& each : runs) {
    datatype::gather_runs(base_, each, std::exchange(stream, stream + each.total_bytes()));
  }
}

void Server::scatter(Runs runs, const std::byte* stream) const {
  for (const datatype::Runs& each : runs) {
    datatype::scatter_runs(base_, each, std::exchange(stream, stream + each.total_bytes()));
  }
}

void Server::listen() {
  listening_.standing = true;
  while (!stopping_) {
    mail_.receive(listening_, any_source, Tag::command, {command_.get(), command_bytes_max});
    if (!listening_.done()) {
      listening_.observer = this;
      return;
    }
    obey();
  }
}

void Server::transfer_done(engine::Transfer& transfer) {
  if (&transfer == &listening_) {
    obey();
    listen();
    return mail_.engine.flush();
  }
  --parcels_under_way_;
  mail_.give_back(static_cast<Parcel&>(transfer));
}

void Server::obey() {
  using Kind = Command::Kind;
  const Status& status = listening_.status;
  if (status.cancelled || status.error != ErrorClass::success) return;
  const int origin = status.source;
  const auto& command = *reinterpret_cast<const Command*>(command_.get());
  switch (command.kind) {
    case Kind::confirm: {
      const auto bytes = static_cast<Count>(refused_.erase(origin));
      return send(mail_.take(0), origin, Tag::answer, datatype::plain_bytes(&refusal, bytes));
    }
    case Kind::lock:
      applicants_.push_back({origin, command.lock, command.passes_queue});
      guard_.note_queue(true);
      return grant_locks();
    case Kind::unlock: guard_.unlock(command.lock); return grant_locks();
    case Kind::unlocked: return grant_locks();
    case Kind::complete: ++completions; return;
    case Kind::borrow: {
      Parcel& parcel = mail_.take(sizeof(Loan));
      new (parcel.memory.get()) Loan(lent_->loan());
      return send(parcel, origin, Tag::answer, parcel.contents(sizeof(Loan)));
    }
    default: break;
  }
  const auto* const run = reinterpret_cast<const Run*>(&command + 1);
  const datatype::Runs only{run->offset, run->bytes};
  const Runs listed(reinterpret_cast<const datatype::Runs*>(run), command.runs);
  const Runs runs = listed.empty() ? Runs(&only, 1) : listed;
  if (!std::ranges::all_of(runs, [&](const datatype::Runs& each) { return covers(each); })) {
    return refuse(command, origin);
  }
  access(command, origin, runs,
         reinterpret_cast<const std::byte*>(run) +
             (listed.empty() ? sizeof *run : listed.size_bytes()));
}

void Server::access(const Command& command, int origin, Runs runs, const std::byte* data) {
  using Kind = Command::Kind;
  if (command.kind == Kind::put) return scatter(runs, data);
  if (command.kind == Kind::put_apart) return receive_apart(origin, place_of(runs[0]));
  Count bytes = 0;
  for (const datatype::Runs& each : runs) bytes += each.total_bytes();
  if (command.kind == Kind::get && bytes == runs[0].bytes) {
    return send(mail_.take(0), origin, Tag::answer, place_of(runs[0]));
  }

  Parcel* const answer = command.kind == Kind::accumulate ? nullptr : &mail_.take(bytes);
  if (command.kind == Kind::get) {
    gather(runs, answer->memory.get());
  } else {
    const Guard::Accumulating atomically(guard_, mail_.comm.instance().pid);
    if (answer) gather(runs, answer->memory.get());
    if (command.kind != Kind::compare_and_swap) {
      modify(command, runs, data, bytes);
    } else if (std::memcmp(answer->memory.get(), data + bytes, bytes) == 0) {
      scatter(runs, data);
    }
  }
  if (answer) send(*answer, origin, Tag::answer, answer->contents(bytes));
}

void Server::modify(const Command& command, Runs runs, const std::byte* data, Count bytes) {
  const Arithmetic arithmetic = command.arithmetic(types_);
  if (arithmetic.op == datatype::BuiltinOp::no_op) return;
  if (arithmetic.op == datatype::BuiltinOp::replace) return scatter(runs, data);
  const Buffer operand = datatype::plain_bytes(data, bytes);
  if (bytes == runs[0].bytes) return accumulate_into(place_of(runs[0]), operand, arithmetic);
  Parcel& staging = mail_.take(bytes);
  gather(runs, staging.memory.get());
  accumulate_into(staging.contents(bytes), operand, arithmetic);
  scatter(runs, staging.memory.get());
  mail_.give_back(staging);
}

void Server::refuse(const Command& command, int origin) {
  using Kind = Command::Kind;
  if (command.kind == Kind::put_apart) receive_apart(origin, {});
  if (command.kind == Kind::put || command.kind == Kind::put_apart ||
      command.kind == Kind::accumulate) {
    refused_.insert(origin);
  } else {
    send(mail_.take(0), origin, Tag::answer, {});
  }
}

// In the order of asking, so that no stream of sharers starves one who wants it alone.
void Server::grant_locks() {
  for (std::size_t place = 0; place < applicants_.size();) {
    const auto [origin, type, passes_queue] = applicants_[place];
    const bool is_turn = place == 0 || passes_queue;
    const bool granted = is_turn && !is_lost(origin) && guard_.try_lock(type, origin, true);
    if (!granted && !is_lost(origin) && !(is_turn && may_be_held_by_the_lost())) {
      ++place;
      continue;
    }
    applicants_.erase(applicants_.begin() + static_cast<std::ptrdiff_t>(place));
    if (applicants_.empty()) guard_.note_queue(false);
    send(mail_.take(0), origin, Tag::grant, datatype::plain_bytes(&refusal, granted ? 0 : 1));
  }
}

bool Server::is_lost(int rank) const {
  const std::vector<ProcessId>& lost = mail_.comm.lost_members();
  return std::ranges::find(lost, mail_.comm.group()[rank]) != lost.end();
}

// Sharers are only counted.
bool Server::may_be_held_by_the_lost() const {
  if (mail_.comm.lost_members().empty()) return false;
  const std::optional<int> holder = guard_.holder();
  return holder && (*holder < 0 || is_lost(*holder));
}

void Server::send(Parcel& parcel, int origin, Tag tag, const Buffer& buffer) {
  if (!mail_.try_send(origin, tag, buffer)) mail_.send(parcel, origin, tag, buffer);
  watch(parcel);
}

void Server::receive_apart(int origin, const Buffer& buffer) {
  Parcel& parcel = mail_.take(0);
  mail_.receive(parcel, origin, Tag::data, buffer);
  watch(parcel);
}

void Server::watch(Parcel& parcel) {
  if (parcel.done()) return mail_.give_back(parcel);
  parcel.observer = this;
  ++parcels_under_way_;
}

}  // namespace shoal::mpi::rma
