// mpiexec's own standard streams.
#pragma once

#include <deque>

#include "runtime/coordinator/line_merger.hpp"
#include "runtime/io/worker.hpp"

namespace shoal::runtime {

// Writes merged output to one descriptor. A slow reader holds up the ranks, never the event loop.
class OutputSink {
 public:
  class Listener {
   public:
    virtual void output_taken(const control::OutputTaken& receipt) = 0;
    // Once, with an errno. What follows is discarded.
    virtual void output_failed(int fd, int error) = 0;
    virtual void output_written() = 0;

   protected:
    ~Listener() = default;
  };

  OutputSink(EventLoop& loop, int fd, LineMerger merger, Listener& listener);

  void add(const control::Output& output, std::uint32_t label);
  void forget(std::uint32_t index) { merger_.forget(index); }
  void add_message(const std::string& line);
  void close();
  bool idle() const { return !writer_.busy() && merger_.empty(); }

 private:
  void pump();

  int fd_;
  LineMerger merger_;
  Listener& listener_;
  Worker writer_;
  Timer timer_;
  bool failed_ = false;
};

// Sends standard input to the hosts whose ranks read it, one piece at a time.
class InputSource {
 public:
  using Send = std::function<void(HostId host, const control::Input& piece)>;

  InputSource(EventLoop& loop, Send send) : reader_(loop), send_(std::move(send)) {}

  void begin(const std::set<HostId>& hosts);
  void taken(HostId host, bool wanted);
  void forget(HostId host);

  // While a reader is between two hosts, nothing is sent, so that it misses nothing. It takes along
  // what it had not read. Each hold() is followed by one follow(), with no host if it was lost.
  void hold() { ++holds_; }
  void follow(std::optional<HostId> host);

  // For a job that may go back to this moment: what is sent from now on is kept.
  void mark();
  // All hosts are gone, and those of the next begin() get that again. Throws an Error if it was
  // too much to keep.
  void rewind();

 private:
  void send(HostId host, const control::Input& piece);
  void pump();

  Worker reader_;
  Send send_;
  std::set<HostId> hosts_;
  std::multiset<HostId> behind_;  // once for each answer that is due
  std::deque<control::Input> unsent_;
  std::optional<std::deque<control::Input>> since_mark_;
  std::size_t bytes_since_mark_ = 0;
  std::size_t holds_ = 0;
};

// Whether standard output and standard error lead to the same place.
bool output_and_error_meet();

// Puts /dev/null in place of a standard descriptor that is closed, so that no socket lands there.
void fill_standard_descriptors();

}  // namespace shoal::runtime
