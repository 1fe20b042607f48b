#include "transport/tcp/channel.hpp"

#include <sys/epoll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>

#include "base/bytes.hpp"

namespace shoal::transport::tcp {
namespace {

using namespace std::chrono_literals;

// Gathered output goes when it reaches the first size, and never passes the second.
constexpr std::size_t gathered_bytes_enough = 32 << 10;
constexpr std::size_t output_bytes_max = 80 << 10;
// A frame is part of a burst if it comes this soon after the last system call.
constexpr Duration burst_gap = 20us;

// The first read is short, so that little of a large body takes the way through the staging buffer.
constexpr std::size_t first_read_bytes = 8 << 10;
constexpr std::size_t staging_bytes = 64 << 10;
constexpr std::size_t direct_bytes_least = 4 << 10;
constexpr int reads_per_poll = 8;

ssize_t receive(int socket, Room first, Room second) {
  if (first.empty()) return ::recv(socket, second.data(), second.size(), 0);
  std::array<iovec, 2> pieces{{{first.data(), first.size()}, {second.data(), second.size()}}};
  msghdr message{};
  message.msg_iov = pieces.data();
  message.msg_iovlen = pieces.size();
  return ::recvmsg(socket, &message, 0);
}

ssize_t transmit(int socket, Bytes first, Bytes second) {
  if (second.empty()) return ::send(socket, first.data(), first.size(), MSG_NOSIGNAL);
  std::array<iovec, 2> pieces{{{const_cast<std::byte*>(first.data()), first.size()},
                               {const_cast<std::byte*>(second.data()), second.size()}}};
  msghdr message{};
  message.msg_iov = pieces.data();
  message.msg_iovlen = pieces.size();
  return ::sendmsg(socket, &message, MSG_NOSIGNAL);
}

}  // namespace

Channel::Channel(Fd socket, Hub& hub, Reader& reader)
    : hub_(hub),
      reader_(reader),
      socket_(std::move(socket), hub.events, EPOLLIN | EPOLLOUT | EPOLLRDHUP, *this) {
  hub_.staging.resize(staging_bytes);
  hub_.open.push_back(*this);
  ++hub_.open_count;
}

Channel::~Channel() {
  hub_.open.remove(*this);
  hub_.readable.remove(*this);
  hub_.written.remove(*this);
  --hub_.open_count;
}

void Channel::notice(std::uint32_t events) {
  if (events & (EPOLLRDHUP | EPOLLHUP | EPOLLERR)) hanging_up_ = true;
  const bool news = (events & EPOLLIN) || hanging_up_;
  if (news && !input_ended_) hub_.readable.add_once(*this);
}

bool Channel::read() {
  std::size_t staged_bytes = first_read_bytes;
  for (int reads = 0; reads < reads_per_poll && !input_ended_; ++reads) {
    Room direct = reader_.destination();
    if (direct.size() < direct_bytes_least) direct = {};
    const Room staged(hub_.staging.data(), direct.empty() ? staged_bytes : first_read_bytes);
    const ssize_t got = receive(socket_.get(), direct, staged);
    if (got < 0 && errno == EAGAIN) {
      hub_.readable.remove(*this);
      return reads > 0;
    }
    if (got <= 0) {
      end_input();
      return true;
    }
    const std::size_t placed = std::min<std::size_t>(got, direct.size());
    if (placed > 0) reader_.placed(placed);
    const bool more = placed == std::size_t(got) || reader_.consume(staged.first(got - placed));
    // A short read empties the socket, but the end of the stream gets no event of its own.
    if (std::size_t(got) < direct.size() + staged.size() && !hanging_up_) {
      hub_.readable.remove(*this);
      return true;
    }
    hub_.readable.add_once(*this);
    if (!more) return true;
    staged_bytes = staging_bytes;
  }
  return !input_ended_;
}

void Channel::end_input() {
  input_ended_ = true;
  hub_.readable.remove(*this);
  reader_.ended();
}

// Appends `head`, and returns where a body of `bytes` goes after it; null if there is no room.
std::byte* Channel::output_room(const void* head, std::size_t bytes) {
  const std::size_t needed = head_bytes + bytes;
  if (output_end_ + needed > output_bytes_max) {
    send({});
    if (output_end_ != 0) return nullptr;
  }
  if (output_end_ + needed > output_.size()) {
    output_.resize(std::min(2 * (output_end_ + needed), output_bytes_max));
  }
  if (head) {
    std::memcpy(&output_[output_end_], head, head_bytes);
    output_end_ += head_bytes;
  }
  return output_.data() + output_end_;
}

bool Channel::write_whole(const void* head, Bytes body) {
  std::byte* place = output_room(head, body.size());
  if (!place) return false;
  copy_bytes(place, body.data(), body.size());
  commit(body.size());
  return true;
}

std::optional<std::size_t> Channel::write(const void* head, Bytes body) {
  if (body.size() <= whole_body_bytes_max) {
    return write_whole(head, body) ? std::optional(body.size()) : std::nullopt;
  }
  if (head && !output_room(head, 0)) return std::nullopt;
  const std::size_t taken = send(body);
  return head || taken > 0 ? std::optional(taken) : std::nullopt;
}

Room Channel::reserve(const void* head, std::size_t bytes) {
  bytes = std::min(bytes, output_bytes_max - gathered_bytes_enough - head_bytes);
  std::byte* place = output_room(head, bytes);
  return {place, place ? bytes : 0};
}

void Channel::commit(std::size_t bytes) {
  const bool holding = held_bytes() > head_bytes;
  output_end_ += bytes;
  const bool in_burst =
      ListNode<Written>::linked() && (holding || Clock::now() - last_sent_ < burst_gap);
  if (in_burst && held_bytes() < gathered_bytes_enough) {
    hub_.burst = Burst::holding;
  } else {
    send({});
  }
}

// Sends what is held, and then `body`. Returns how much of `body` went.
std::size_t Channel::send(Bytes body) {
  const std::size_t held = held_bytes();
  const ssize_t result = transmit(socket_.get(), {output_.data() + output_begin_, held}, body);
  std::size_t sent = result;
  if (result < 0) {
    sent = 0;
    if (errno != EAGAIN) {
      // The stream now has a hole. Reading finds the end, and the engine fails what is pending.
      ::shutdown(socket_.get(), SHUT_RDWR);
      sent = held;
    }
  }
  output_begin_ += std::min(sent, held);
  if (output_begin_ == output_end_) output_begin_ = output_end_ = 0;
  last_sent_ = Clock::now();
  hub_.burst = std::max(hub_.burst, Burst::begun);
  hub_.written.add_once(*this);
  return sent - std::min(sent, held);
}

bool Channel::flush() {
  const std::size_t held = held_bytes();
  if (held > 0) send({});
  if (held_bytes() == 0) {
    hub_.written.remove(*this);
    if (std::exchange(shutting_down_, false)) ::shutdown(socket_.get(), SHUT_WR);
  }
  return held_bytes() != held;
}

void Channel::shut_down() {
  shutting_down_ = true;
  flush();
}

}  // namespace shoal::transport::tcp
