// A daemon's ends of its ranks' standard streams.
#pragma once

#include <map>
#include <optional>

#include "control/daemon_messages.hpp"
#include "runtime/host_plan.hpp"
#include "runtime/io/event_loop.hpp"

namespace shoal::runtime {

using SendReport = std::function<void(control::Report report)>;

// Standard input, output and error, for a process that is about to start.
struct RankStreams {
  RankStreams(const HostPlan& plan, bool reads_input);

  std::array<Fd, 3> ranks_ends;
  std::array<Fd, 3> own_ends;  // none for input that is /dev/null
  std::array<control::FileId, 3> identities{};
};

// Forwards one stream of one rank as it comes. When its window is used up it stops reading, and
// the rank's writes wait.
class OutputRelay {
 public:
  // `continued`: the rank has written to this stream before, in another process.
  OutputRelay(EventLoop& loop, const HostPlan& plan, std::uint32_t index, control::Stream stream,
              Fd source, bool continued, const SendReport& send);

  void acknowledge(std::uint32_t window_bytes);
  // Forwards what the rank has written so far, whatever the window.
  void drain();
  // For when nobody takes output any more: the rank must not block on it.
  void lift_window();
  // Another process will go on with the stream, so its end here does not end a line.
  void hand_over() { handed_over_ = true; }
  // Its candidate has become this rank.
  void promote(const HostPlan& plan, std::uint32_t index, bool continued);

 private:
  void open_file(const HostPlan& plan, bool continued);
  void await_output();
  std::size_t forward(std::size_t bytes_max);
  void end_line();
  void copy_to_file(std::string_view bytes, int open_flags);

  const SendReport& send_;
  std::uint32_t index_;
  control::Stream stream_;
  std::int64_t window_bytes_max_;
  std::int64_t window_bytes_ = window_bytes_max_;  // what is left of it
  std::string file_;
  std::optional<Descriptor> source_;
  bool line_open_;
  bool handed_over_ = false;
};

// Writes each piece of mpiexec's standard input to the ranks that read it.
class InputRelay {
 public:
  InputRelay(EventLoop& loop, const SendReport& send) : loop_(loop), send_(send) {}

  void add_reader(std::uint32_t index, Fd pipe, const control::UnreadInput& first);
  void remove_reader(std::uint32_t index);
  // Reports InputTaken once every reader has all of it, or has closed its end.
  void write(const control::Input& piece);
  // What is in the rank's pipe, and what waits for room there. It all stays.
  control::UnreadInput unread(std::uint32_t index) const;

 private:
  struct Reader {
    std::optional<Descriptor> pipe;
    Fd rest;  // once the pipe is closed: its other end, to get at what is still in it
    control::UnreadInput waiting;
  };

  void write_to(std::uint32_t index);
  void answer();

  EventLoop& loop_;
  const SendReport& send_;
  std::map<std::uint32_t, Reader> readers_;
  std::size_t answers_due_ = 0;
};

}  // namespace shoal::runtime
