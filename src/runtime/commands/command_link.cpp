#include "runtime/commands/command_link.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>

#include "runtime/commands/protocol.hpp"

namespace shoal::runtime {
namespace {

constexpr std::chrono::seconds request_patience(10);
constexpr std::chrono::seconds last_answer_patience(60);

}  // namespace

CommandLink::CommandLink(EventLoop& loop, Fd socket, std::size_t& room_bytes, OnRequest on_request,
                         Callback on_closed)
    : socket_(std::in_place, loop, std::move(socket)),
      timer_(loop),
      room_bytes_(room_bytes),
      on_request_(std::move(on_request)),
      on_closed_(std::move(on_closed)) {
  timer_.set(request_patience, [this] {
    refuse("bad-request", text("no whole request came within {} s", request_patience.count()));
  });
  socket_->when_readable([this] { read_some(); });
}

CommandLink::~CommandLink() { room_bytes_ += request_.size(); }

void CommandLink::read_some() {
  std::array<char, 64 << 10> buffer;
  const ssize_t size = ::recv(socket_->get(), buffer.data(), buffer.size(), 0);
  if (size == 0 || (size < 0 && errno != EAGAIN)) return close();
  // What follows a request is not read, so that a stream of it costs nothing.
  if (size > 0 && !listens()) return;
  socket_->when_readable([this] { read_some(); });
  if (size > 0) take({buffer.data(), static_cast<std::size_t>(size)});
}

void CommandLink::take(std::string_view bytes) {
  while (listens() && !bytes.empty()) {
    const std::size_t end = bytes.find('\n');
    const std::string_view piece = bytes.substr(0, end);
    if (request_.size() + piece.size() > request_bytes_max) {
      return refuse("bad-request",
                    text("the request is over the limit of {} bytes", request_bytes_max));
    }
    if (end == std::string_view::npos) {
      if (piece.size() > room_bytes_) {
        return refuse("refused", "the job is busy with other long requests");
      }
      room_bytes_ -= piece.size();
      request_ += piece;
      return;
    }
    bytes.remove_prefix(end + 1);
    const OnRequest& reader = awaits_request_ ? on_request_ : on_line_;
    reader(end_request().append(piece));
  }
}

void CommandLink::refuse(const char* error, const std::string& cause) {
  send_last(rejection_line({error, cause}));
}

std::string CommandLink::end_request() {
  awaits_request_ = false;
  timer_.cancel();
  room_bytes_ += request_.size();
  return std::exchange(request_, {});
}

void CommandLink::send(std::string_view lines) {
  if (!socket_) return;
  const bool was_idle = unsent_bytes() == 0;
  outgoing_ += lines;
  if (was_idle) write_some();
}

void CommandLink::send_last(std::string_view lines) {
  if (!socket_ || closing_) return;
  end_request();
  closing_ = true;
  timer_.set(last_answer_patience, [this] { close(); });
  send(lines);
}

void CommandLink::write_some() {
  const ssize_t size =
      ::send(socket_->get(), outgoing_.data() + sent_, unsent_bytes(), MSG_NOSIGNAL);
  if (size < 0 && errno != EAGAIN) return close();
  if (size > 0) sent_ += size;
  if (sent_ >= outgoing_.size() / 2) outgoing_.erase(0, std::exchange(sent_, 0));
  if (unsent_bytes() > 0) return socket_->when_writable([this] { write_some(); });
  if (closing_) close();
}

void CommandLink::close() {
  if (!socket_) return;
  socket_.reset();
  end_request();
  timer_.set({}, on_closed_);
}

void CommandLink::flush(Clock::time_point deadline) {
  while (socket_ && unsent_bytes() > 0) {
    write_some();
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
    if (!socket_ || unsent_bytes() == 0 || left.count() <= 0) return;
    pollfd wanted{socket_->get(), POLLOUT, 0};
    ::poll(&wanted, 1, static_cast<int>(left.count()));
  }
}

}  // namespace shoal::runtime
