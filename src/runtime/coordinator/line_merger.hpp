// Merges the output of many ranks into one stream without mixing their lines. It does no I/O.
//
// Whole lines go out in the order they came. An unfinished line waits a moment for its end and then
// goes out as it is, since it may be a prompt. Its writer then has the floor: others wait until the
// line ends, but no longer than a second, so that a rank which never ends its line stops nobody.
// No byte is added unless lines are labelled.
#pragma once

#include <chrono>
#include <deque>
#include <optional>
#include <set>
#include <unordered_map>

#include "control/daemon_messages.hpp"
#include "runtime/job_spec.hpp"

namespace shoal::runtime {

class LineMerger {
 public:
  using Time = std::chrono::steady_clock::time_point;

  struct Batch {
    std::string bytes;
    std::vector<control::OutputTaken> receipts;
  };

  // It holds at most about `window_bytes` for each stream of each rank.
  LineMerger(OutputSpec::Label label, std::uint32_t window_bytes);

  // `label` is the rank to show, if that is not the writer's number.
  void add(const control::Output& output, Time now, std::optional<std::uint32_t> label = {});
  // The writer is gone.
  void forget(std::uint32_t index);
  // A line of mpiexec's own.
  void add_message(const std::string& line);
  // No more is coming, so nothing need wait.
  void close();

  // What can be written now, or a part of it.
  Batch take(Time now);
  // When take() may give more although nothing is added.
  std::optional<Time> deadline() const;
  bool empty() const { return queue_.empty(); }

 private:
  struct Source {
    control::OutputTaken receipt;  // not yet sent
    std::uint32_t label = 0;
    std::string tail;  // an unfinished line that waits for its end
    std::uint32_t tail_cost = 0;
    std::optional<Time> tail_deadline;
    bool cut_by_buffer = false;  // the tail came at the end of whole blocks
    bool line_released = false;  // the start of its unfinished line is queued or written
    bool interrupted = false;    // that line has lost the floor once, and does not get it again
  };
  struct Piece {
    Source* source;  // null for mpiexec
    std::string bytes;
    std::uint32_t cost;
    bool last;  // nobody need wait for the end of its line
  };

  void forget_the_gone();
  void release_tail(Source& source, std::size_t size, bool last);
  void set_deadline(Source& source, std::optional<Time> deadline);
  std::deque<Piece>::iterator next_piece(Time now);
  void write(const Piece& piece, Time now, Batch& batch);
  void write_labelled(const Piece& piece, std::string& out) const;

  OutputSpec::Label label_;
  std::uint32_t window_bytes_;
  std::unordered_map<std::uint64_t, Source> sources_;
  std::set<std::pair<Time, Source*>> tail_deadlines_;
  std::deque<Piece> queue_;
  std::vector<std::uint32_t> gone_;
  Source* unfinished_ = nullptr;  // whose line the stream now ends in
  std::optional<Time> floor_until_;
};

}  // namespace shoal::runtime
