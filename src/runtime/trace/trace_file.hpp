// A timeline in the JSON that Perfetto and Chrome open. All of it may block, and throw an Error.
#pragma once

#include <map>
#include <set>

#include "base/fd.hpp"
#include "control/trace.hpp"
#include "runtime/coordinator/job_view.hpp"

namespace shoal::runtime {

class TraceFile {
 public:
  TraceFile(std::string path, const std::string& job_name, std::int64_t unix_time_ns);

  void add(const control::TraceOf& report);
  void add(const Event& event, std::int64_t unix_time_ns);
  // On the job's own track, after ending all spans but the outer `depth`.
  void begin_span(std::size_t depth, const std::string& name, std::int64_t unix_time_ns);
  void end_spans(std::int64_t unix_time_ns);

  void flush();
  void close(std::int64_t unix_time_ns);

  // Those that have recorded all that they may.
  const std::set<std::uint32_t>& full_ranks() const { return full_ranks_; }

 private:
  struct Track {
    std::uint64_t process = 0;
    std::uint64_t thread = 0;
    std::size_t open_spans = 0;
    std::int64_t latest_ns = 0;
  };

  struct MessageEnd {
    const Track* track = nullptr;
    std::int64_t time_ns = 0;
    bool is_sent = false;
  };

  Track& track_of(std::uint32_t rank, std::uint32_t thread);
  void add_record(std::uint32_t rank, const control::TraceRecord& record,
                  const std::vector<std::string>& names);
  void add_message(Track& track, const control::TraceRecord& record);
  void pair_up(std::uint64_t number, MessageEnd end);
  void unwind(Track& track, std::size_t depth, std::int64_t unix_time_ns);
  void label(const Track& track, const char* what, const std::string& name);
  void write_event(Track& track, char phase, std::int64_t unix_time_ns, std::string_view rest);
  void write_line(const Track& track, char phase, std::int64_t time_ns, std::string_view rest);

  const std::string path_;
  const std::int64_t origin_ns_;
  Fd file_;
  std::string unwritten_;
  Track job_{1, 1};
  std::map<std::pair<std::uint32_t, std::uint32_t>, Track> tracks_;  // by rank and thread
  std::multimap<std::uint64_t, MessageEnd> lone_ends_;  // by their numbers, oldest first
  std::uint64_t arrows_ = 0;
  std::set<std::uint32_t> full_ranks_;
};

}  // namespace shoal::runtime
