#include "transport/ofi/stream.hpp"

#include <algorithm>
#include <cstring>

#include "base/bytes.hpp"

namespace shoal::transport::ofi {
namespace {

using Posted = Endpoint::Posted;

// Beyond this many packets under way, a write is refused.
constexpr std::size_t sends_max = 64;
// Beyond this many, small frames are gathered.
constexpr std::size_t sends_before_gathering = 8;
constexpr std::size_t landing_bytes_max = 1 << 20;
// More means that a packet has been lost.
constexpr std::size_t early_packets_max = 1024;

// A device's writes to pinned pages are not tracked, and a live copy would miss them.
void mark_as_written(Room memory) {
  const auto touch = [](volatile std::byte& place) { place = std::byte{place}; };
  for (std::size_t at = 0; at < memory.size(); at += PageRange::page_bytes) touch(memory[at]);
  touch(memory.back());
}

}  // namespace

Stream::Stream(Port& port, Reader& reader, Owner& owner)
    : port_(port), reader_(reader), owner_(owner), token_(port.enter(*this)) {}

// Only a lost peer leaves a transfer half done. The program is about to get its buffer back, and
// closing the registration is what keeps the device out of it.
Stream::~Stream() {
  port_.leave(token_);
  if (loan_memory_ || read_memory_) port_.registrations().clear();
  for (Packet* packet : queued_) port_.free_packet(*packet);
  if (unposted_read_) port_.free_packet(*unposted_read_);
  if (!peer_name_.empty()) port_.let_go_of_peer(peer_name_);
}

bool Stream::aim(const std::string& name, std::uint64_t token) {
  const auto peer = port_.hold_peer(name);
  if (!peer) return false;
  peer_name_ = name;
  peer_ = *peer;
  peer_token_ = token;
  return true;
}

bool Stream::send_probe() {
  Packet& packet = port_.new_packet(Packet::Use::probe, token_);
  const PacketHead head{peer_token_, 0, Kind::probe};
  std::memcpy(packet.data, &head, sizeof head);
  if (port_.endpoint().send(peer_, {packet.data, sizeof head}, *packet.memory, packet) ==
      Posted::yes) {
    return true;
  }
  port_.free_packet(packet);
  return false;
}

void Stream::break_off(const char* cause) {
  if (!failure_) failure_ = cause;
  owner_.on_busy();
}

// Writing.

Packet& Stream::begin_packet(Kind kind) {
  Packet& packet = port_.new_packet(Packet::Use::send, token_);
  const PacketHead head{peer_token_, written_++, kind};
  std::memcpy(packet.data, &head, sizeof head);
  packet.bytes = sizeof head;
  queued_.push_back(&packet);
  open_ = kind == Kind::bytes ? &packet : nullptr;
  owner_.on_busy();
  return packet;
}

// Appends `head`, and returns the room after it: at least so much, or else none and no place.
Room Stream::room_for(const void* head, std::size_t bytes_least) {
  if (!open_ || open_->room().size() < (head ? head_bytes : 0) + bytes_least) {
    flush();
    if (!queued_.empty() || sends_ >= (port_.is_short_of_packets() ? 1 : sends_max)) return {};
    begin_packet(Kind::bytes);
  }
  if (head) {
    std::memcpy(open_->room().data(), head, head_bytes);
    open_->bytes += head_bytes;
  }
  return open_->room();
}

Room Stream::reserve(const void* head, std::size_t bytes) {
  const Room room = room_for(head, std::min(bytes, Channel::whole_body_bytes_max));
  return room.first(std::min(room.size(), bytes));
}

void Stream::commit(std::size_t bytes) {
  open_->bytes += bytes;
  if (sends_ < sends_before_gathering || open_->room().empty()) flush();
  if (!queued_.empty()) owner_.on_holding();
}

bool Stream::write_whole(const void* head, Bytes body) {
  const Room room = room_for(head, body.size());
  if (!room.data()) return false;
  copy_bytes(room.data(), body.data(), body.size());
  commit(body.size());
  return true;
}

std::optional<std::size_t> Stream::write(const void* head, Bytes body) {
  if (loan_ == Loan::out) return std::nullopt;
  if (std::exchange(loan_, Loan::none) == Loan::taken) return loan_bytes_;
  if (body.empty()) return write_whole(head, body) ? std::optional(0) : std::nullopt;
  if (body.size() >= loan_bytes_least && bytes_to_copy_ == 0 &&
      port_.endpoint().traits().read_bytes_max > 0) {
    if (head && !write_whole(head, {})) return std::nullopt;
    const bool lent = lend(body);
    if (head) return 0;
    if (lent) return std::nullopt;
  }
  std::optional<std::size_t> taken;
  while (!body.empty()) {
    const Room room = reserve(std::exchange(head, nullptr), body.size());
    if (room.empty()) break;
    copy_bytes(room.data(), body.data(), room.size());
    commit(room.size());
    taken = taken.value_or(0) + room.size();
    body = body.subspan(room.size());
    bytes_to_copy_ -= std::min(bytes_to_copy_, room.size());
  }
  return taken;
}

bool Stream::lend(Bytes body) {
  const Endpoint::Traits& traits = port_.endpoint().traits();
  loan_bytes_ =
      std::min({body.size(), traits.read_bytes_max, traits.pins ? SIZE_MAX : landing_bytes_max});
  loan_memory_ = port_.registrations().get(body.first(loan_bytes_), Access::read_source);
  if (!loan_memory_) {
    bytes_to_copy_ = loan_bytes_;
    return false;
  }
  loan_ = Loan::out;
  const RemoteMemory loan{loan_memory_->address_of(body.data()), loan_memory_->key, loan_bytes_};
  send_note(Kind::loan, std::as_bytes(std::span(&loan, 1)));
  return true;
}

// A note is never refused. There is at most one for each direction.
void Stream::send_note(Kind kind, Bytes body) {
  Packet& packet = begin_packet(kind);
  std::ranges::copy(body, packet.room().begin());
  packet.bytes += body.size();
  flush();
}

bool Stream::flush() {
  auto next = queued_.begin();
  for (; next != queued_.end() && !failure_; ++next, ++sends_) {
    Packet& packet = **next;
    const Posted posted =
        port_.endpoint().send(peer_, {packet.data, packet.bytes}, *packet.memory, packet);
    if (posted == Posted::failed) break_off("a send was refused");
    if (posted != Posted::yes) break;
  }
  const bool posted_any = next != queued_.begin();
  queued_.erase(queued_.begin(), next);
  if (queued_.empty()) open_ = nullptr;
  return posted_any;
}

bool Stream::advance() {
  const bool flushed = flush();
  return (unposted_read_ && post_read()) || flushed;
}

void Stream::on_completion(const Packet& packet, const char* error) {
  if (error) break_off(error);
  if (packet.use == Packet::Use::send) {
    --sends_;
  } else if (!failure_) {
    end_read(packet);
  }
}

// Reading.

void Stream::on_packet(const PacketHead& head, Bytes body) {
  if (head.kind == Kind::probe) {
    probed_ = true;
    return;
  }
  if (head.sequence != expected_) {
    if (early_.size() == early_packets_max) return break_off("a packet was lost");
    early_.emplace(head.sequence, Early{head.kind, {body.begin(), body.end()}});
    return;
  }
  take_in(head.kind, body);
  while (!early_.empty()) {
    const auto next = early_.extract(expected_);
    if (!next) break;
    take_in(next.mapped().kind, next.mapped().body);
  }
}

void Stream::take_in(Kind kind, Bytes body) {
  if (failure_) return;
  ++expected_;
  const bool is_reading = read_source_.bytes > 0;
  if (kind == Kind::bytes && !is_reading) {
    reader_.consume(body);
  } else if (kind == Kind::loan && !is_reading && body.size() == sizeof(RemoteMemory)) {
    RemoteMemory source;
    std::memcpy(&source, body.data(), sizeof source);
    begin_read(source);
  } else if ((kind == Kind::taken || kind == Kind::declined) && loan_ == Loan::out) {
    loan_memory_.reset();
    loan_ = kind == Kind::taken ? Loan::taken : Loan::none;
    if (kind == Kind::declined) bytes_to_copy_ = loan_bytes_;
  } else {
    break_off("a packet was malformed");
  }
}

// A provider that pins nothing writes with the processor, and cannot be stopped if the peer is lost
// half way. So it gets memory that stays until it has finished.
void Stream::begin_read(const RemoteMemory& source) {
  const Endpoint::Traits& traits = port_.endpoint().traits();
  std::unique_ptr<std::byte[]> landing;
  Room target = reader_.destination();
  if (!traits.pins) {
    target = {};
    if (source.bytes <= landing_bytes_max) {
      landing = std::make_unique_for_overwrite<std::byte[]>(source.bytes);
      target = {landing.get(), source.bytes};
    }
  }
  if (source.bytes > 0 && source.bytes <= std::min(target.size(), traits.read_bytes_max)) {
    read_memory_ = port_.registrations().get(target.first(source.bytes), Access::read_target);
  }
  if (!read_memory_) return send_note(Kind::declined, {});
  read_source_ = source;
  read_target_ = target.data();
  unposted_read_ = &port_.new_packet(Packet::Use::read, token_);
  unposted_read_->landing = std::move(landing);
  owner_.on_busy();
  post_read();
}

bool Stream::post_read() {
  const Posted posted =
      port_.endpoint().read(peer_, read_source_, read_target_, *read_memory_, *unposted_read_);
  if (posted == Posted::failed) break_off("a read was refused");
  if (posted == Posted::yes) unposted_read_ = nullptr;
  return posted == Posted::yes;
}

void Stream::end_read(const Packet& packet) {
  const Room target(read_target_, std::exchange(read_source_, {}).bytes);
  read_memory_.reset();
  send_note(Kind::taken, {});
  if (packet.landing) {
    reader_.consume(target);
    return;
  }
  if (port_.registrations().is_suspended()) mark_as_written(target);
  reader_.placed(target.size());
}

}  // namespace shoal::transport::ofi
