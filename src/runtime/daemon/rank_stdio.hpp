// A daemon's ends of its ranks' standard streams.
#pragma once

#include <list>
#include <optional>

#include "control/daemon_messages.hpp"
#include "runtime/host_plan.hpp"
#include "runtime/io/event_loop.hpp"

namespace shoal::runtime {

using SendReport = std::function<void(control::Report report)>;

// Forwards one stream of one rank as it comes. When its window is used up it stops reading, and
// the rank's writes wait.
class OutputRelay {
 public:
  OutputRelay(EventLoop& loop, const HostPlan& plan, std::uint32_t index, control::Stream stream,
              const SendReport& send);

  // The end that the rank writes to. It can be taken once.
  Fd take_rank_end() { return std::move(rank_end_); }
  void acknowledge(std::uint32_t window_bytes);
  // Forwards what the rank has written so far, whatever the window.
  void drain();
  // For when nobody takes output any more: the rank must not block on it.
  void lift_window();

 private:
  void await_output();
  std::size_t forward(std::size_t bytes_max);
  void copy_to_file(std::string_view bytes, int open_flags);

  const SendReport& send_;
  std::uint32_t index_;
  control::Stream stream_;
  std::int64_t window_bytes_;  // what is left of it
  std::string file_;
  Fd rank_end_;
  std::optional<Descriptor> source_;
  bool line_open_ = false;
};

// Writes each piece of mpiexec's standard input to the ranks that read it.
class InputRelay {
 public:
  InputRelay(EventLoop& loop, const SendReport& send) : loop_(loop), send_(send) {}

  // Gives the end that the rank reads.
  Fd add_reader();
  // Reports InputTaken once every reader has all of it, or has closed its end.
  void write(std::string bytes);

 private:
  struct Reader {
    Reader(EventLoop& loop, Fd write_end) : pipe(loop, std::move(write_end)) {}
    Descriptor pipe;
    std::size_t written = 0;
  };

  void write_to(std::list<Reader>::iterator reader);

  EventLoop& loop_;
  const SendReport& send_;
  std::list<Reader> readers_;
  std::string piece_;
  std::size_t readers_behind_ = 0;
};

}  // namespace shoal::runtime
