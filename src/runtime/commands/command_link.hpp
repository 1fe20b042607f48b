// The coordinator's end of one command's connection: a line comes in, and lines go out.
// Only a lender says more.
//
// Nothing here waits but flush(). A command that is too slow or says too much is let go.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "runtime/io/event_loop.hpp"

namespace shoal::runtime {

class CommandLink {
 public:
  using OnRequest = std::function<void(std::string_view line)>;

  // Both callbacks come from the loop, once at most, and `on_closed` may destroy the link.
  // `room_bytes` is shared among links, for their unfinished requests.
  CommandLink(EventLoop& loop, Fd socket, std::size_t& room_bytes, OnRequest on_request,
              Callback on_closed);
  ~CommandLink();

  bool awaits_request() const { return awaits_request_; }
  std::size_t unsent_bytes() const { return outgoing_.size() - sent_; }

  // Goes on reading after the request, with no deadline.
  void listen_on(OnRequest on_line) { on_line_ = std::move(on_line); }
  void send(std::string_view lines);
  // Closes the connection once these are sent too.
  void send_last(std::string_view lines);
  void close();
  void flush(Clock::time_point deadline);

 private:
  void read_some();
  bool listens() const { return awaits_request_ || (on_line_ && socket_ && !closing_); }
  void take(std::string_view bytes);
  void refuse(const char* error, const std::string& cause);
  std::string end_request();
  void write_some();

  std::optional<Descriptor> socket_;
  Timer timer_;
  std::size_t& room_bytes_;
  OnRequest on_request_;
  OnRequest on_line_;
  Callback on_closed_;
  std::string request_;
  std::string outgoing_;
  std::size_t sent_ = 0;
  bool awaits_request_ = true;
  bool closing_ = false;
};

}  // namespace shoal::runtime
