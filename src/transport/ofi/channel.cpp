#include "transport/ofi/channel.hpp"

#include <sys/epoll.h>
#include <sys/socket.h>

#include <cerrno>
#include <cstring>

#include "base/netmask.hpp"
#include "base/text.hpp"

namespace shoal::transport::ofi {
namespace {

// A probe is lost if the provider sends it on a connection that is just being closed.
constexpr Duration probe_period = std::chrono::milliseconds(250);
// How long the port is emptied after the lifeline has ended, if other peers keep it full.
constexpr int last_polls_max = 1024;

}  // namespace

Channel::Channel(Fd socket, std::uint32_t dialled, Hub& hub, Reader& reader)
    : hub_(hub),
      reader_(reader),
      dialled_(dialled),
      lifeline_(std::move(socket), hub.control_events, EPOLLIN, *this) {
  stream_.emplace(*hub.port, reader, static_cast<Stream::Owner&>(*this));
  const Bytes name = hub.port->endpoint().name();
  Word card{.allows_tcp = hub.allows_tcp,
            .name_bytes = static_cast<std::uint16_t>(name.size()),
            .token = stream_->token()};
  std::memcpy(card.name.data(), name.data(), name.size());
  say(card);
  ++hub_.open_count;
  Channel::on_busy();
}

Channel::~Channel() {
  hub_.busy.remove(*this);
  stream_.reset();
  --hub_.open_count;
  hub_.on_closed();
}

bool Channel::write_whole(const void* head, Bytes body) {
  if (state_ == State::on_fabric) return stream_->write_whole(head, body);
  return tcp_ && tcp_->write_whole(head, body);
}

std::optional<std::size_t> Channel::write(const void* head, Bytes body) {
  if (state_ == State::on_fabric) return stream_->write(head, body);
  return tcp_ ? tcp_->write(head, body) : std::nullopt;
}

Room Channel::reserve(const void* head, std::size_t bytes) {
  if (state_ == State::on_fabric) return stream_->reserve(head, bytes);
  return tcp_ ? tcp_->reserve(head, bytes) : Room();
}

void Channel::commit(std::size_t bytes) { tcp_ ? tcp_->commit(bytes) : stream_->commit(bytes); }

void Channel::alert() { tcp_ ? tcp_->alert() : flush(); }

void Channel::flush() {
  if (stream_) stream_->flush();
}

// The word may overtake the packets, so it has their number.
void Channel::shut_down() {
  if (tcp_) return tcp_->shut_down();
  if (!stream_) return;
  stream_->flush();
  say({.kind = Word::Kind::end, .packets = stream_->packets_written()});
}

void Channel::notice(std::uint32_t) {
  has_news_ = true;
  if (stream_) on_busy();
}

void Channel::on_busy() {
  if (linked()) return;
  hub_.busy.push_back(*this);
  hub_.on_busy();
}

bool Channel::advance() {
  const State before = state_;
  bool happened = (has_news_ || is_meeting()) && listen();
  if (state_ == State::meeting) happened |= probe();
  if (state_ == State::on_fabric) {
    happened |= stream_->advance();
    if (stream_->failure() || packets_to_read_ == stream_->packets_read()) end();
  }
  const bool waits = is_meeting() || (stream_ && (stream_->is_busy() || packets_to_read_));
  if (!waits) hub_.busy.remove(*this);
  return happened || state_ != before;
}

// The lifeline.

// It has room for the few words that there are. If it is broken, listening finds that out.
void Channel::say(const Word& word) {
  if (::send(lifeline_.get(), &word, sizeof word, MSG_NOSIGNAL) != sizeof word) {
    ::shutdown(lifeline_.get(), SHUT_RDWR);
  }
}

// It reads no further than one word at a time, for what follows may be the engine's.
bool Channel::listen() {
  has_news_ = false;
  bool heard = false;
  while (stream_) {
    const ssize_t got = ::recv(lifeline_.get(), reinterpret_cast<char*>(&heard_) + heard_bytes_,
                               sizeof heard_ - heard_bytes_, 0);
    if (got < 0 && errno == EAGAIN) break;
    heard = true;
    if (got <= 0) {
      // What the peer sent before it went is still delivered.
      for (int polls = 0; polls < last_polls_max && hub_.port->poll(); ++polls) {
      }
      end();
      break;
    }
    heard_bytes_ = (heard_bytes_ + got) % sizeof heard_;
    if (heard_bytes_ == 0) on_word(heard_);
  }
  return heard;
}

void Channel::on_word(const Word& word) {
  const bool awaits_verdict = state_ == State::meeting && dialled_ == 0;
  if (word.kind == Word::Kind::card && state_ == State::awaiting_card) {
    on_card(word);
  } else if (word.kind == Word::Kind::use_fabric && awaits_verdict && is_aimed_) {
    state_ = State::on_fabric;
  } else if (word.kind == Word::Kind::use_tcp && awaits_verdict && may_use_tcp_) {
    turn_to_tcp();
  } else if (word.kind == Word::Kind::end && state_ == State::on_fabric) {
    packets_to_read_ = word.packets;
  } else {
    end();
  }
}

void Channel::end() {
  state_ = State::ended;
  if (const char* failure = stream_->failure()) fault_ = text("libfabric: {}", failure);
  stream_.reset();
  reader_.ended();
}

// Meeting.

void Channel::on_card(const Word& card) {
  state_ = State::meeting;
  may_use_tcp_ = hub_.allows_tcp && card.allows_tcp;
  const bool in_vain = may_use_tcp_ && hub_.unreached_hosts.contains(dialled_);
  is_aimed_ = !in_vain && card.name_bytes > 0 && card.name_bytes <= card.name.size() &&
              stream_->aim(std::string(card.name.data(), card.name_bytes), card.token);
  // With nothing to fall back on, it is more patient.
  probing_ends_ = Clock::now() + hub_.probing_time_max * (may_use_tcp_ ? 1 : 6);
}

bool Channel::probe() {
  if (dialled_ == 0) {
    owes_probe_ |= stream_->take_probe();
    if (!owes_probe_ || !is_aimed_ || !stream_->send_probe()) return false;
    owes_probe_ = false;
    return true;
  }
  if (is_aimed_ && stream_->take_probe()) {
    say({.kind = Word::Kind::use_fabric});
    state_ = State::on_fabric;
    return true;
  }
  const Instant now = Clock::now();
  if (!is_aimed_ || now >= probing_ends_) {
    give_up_on_fabric();
  } else if (now >= next_probe_ && stream_->send_probe()) {
    next_probe_ = now + probe_period;
    return true;
  }
  return false;
}

void Channel::give_up_on_fabric() {
  if (hub_.unreached_hosts.empty()) {
    const Endpoint::Traits& traits = hub_.port->endpoint().traits();
    warn(text("{} on {} does not reach the host at {}{}", traits.provider, traits.domain,
              address_text(dialled_), may_use_tcp_ ? ", so TCP is used" : ""));
  }
  hub_.unreached_hosts.insert(dialled_);
  if (!may_use_tcp_) return end();
  say({.kind = Word::Kind::use_tcp});
  turn_to_tcp();
}

void Channel::turn_to_tcp() {
  state_ = State::on_tcp;
  stream_.reset();
  tcp_ = std::make_unique<tcp::Channel>(lifeline_.release(), hub_.tcp, reader_);
}

}  // namespace shoal::transport::ofi
