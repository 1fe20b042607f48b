#include "runtime/trace/trace_file.hpp"

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/words.hpp"
#include "runtime/io/blocking.hpp"

namespace shoal::runtime {
namespace {

using control::TraceRecord;

// Perfetto drops times before 0, and a host's clock may be behind mpiexec's.
constexpr std::int64_t lead_ns = 3'600'000'000'000;
// Viewers show these numbers, and take 0 for the kernel.
constexpr std::uint64_t first_process = 1'000'000;
constexpr std::uint64_t first_thread = 2;
constexpr std::size_t unwritten_bytes_max = 1 << 20;

constexpr std::string_view opening =
    R"([{"ph":"M","pid":1,"name":"process_sort_index","args":{"sort_index":-1}})";

// Whoever forgets the flag's value names their program.
Fd open_trace(const std::string& path) {
  std::error_code absent;
  std::string start(opening.size(), '\0');
  if (std::filesystem::is_regular_file(path, absent) && !std::filesystem::is_empty(path, absent) &&
      !(std::ifstream(path).read(start.data(), std::ssize(start)) && start == opening)) {
    fail(ErrorClass::arg,
         "--trace: {} exists and is not a trace; name a new file, such as trace.json",
         in_quotes(path));
  }
  Fd file(::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (!file) fail_with_errno("--trace: cannot write " + in_quotes(path));
  return file;
}

std::string json_string(const std::string& words) {
  return nlohmann::json(words).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

std::string instant_fields(const std::string& name, const std::string& words) {
  return text(R"(,"s":"t","name":{},"args":{{"text":{}}})", json_string(name), json_string(words));
}

}  // namespace

TraceFile::TraceFile(std::string path, const std::string& job_name, std::int64_t unix_time_ns)
    : path_(std::move(path)),
      origin_ns_(unix_time_ns - lead_ns),
      file_(open_trace(path_)),
      unwritten_(opening) {
  label(job_, "process_name", "job " + job_name);
  label(job_, "thread_name", "operations");
}

void TraceFile::add(const control::TraceOf& report) {
  std::vector<std::string> names = report.trace.names;
  for (std::string& name : names) name = R"(,"name":)" + json_string(name);
  const std::string& records = report.trace.records;
  for (std::size_t offset = 0; offset < records.size(); offset += sizeof(TraceRecord)) {
    TraceRecord record;
    std::memcpy(static_cast<void*>(&record), &records[offset], sizeof record);
    add_record(report.index, record, names);
  }
  if (unwritten_.size() > unwritten_bytes_max) flush();
}

void TraceFile::add_record(std::uint32_t rank, const TraceRecord& record,
                           const std::vector<std::string>& names) {
  using Kind = TraceRecord::Kind;
  Track& track = track_of(rank, record.thread);
  const std::int64_t time = record.unix_time_ns;
  switch (record.kind) {
    case Kind::begin:
      ++track.open_spans;
      return write_event(track, 'B', time, names.at(record.subject));
    case Kind::end:
      if (track.open_spans == 0) return;
      --track.open_spans;
      return write_event(track, 'E', time,
                         record.number > 1 ? text(R"(,"args":{{"calls":{}}})", record.number) : "");
    case Kind::sent:
    case Kind::received: return add_message(track, record);
    case Kind::idle:
      for (auto entry = tracks_.find({rank, TraceRecord::own_thread});
           entry != tracks_.end() && entry->first.first == rank; ++entry) {
        unwind(entry->second, 0, time);
      }
      return;
    case Kind::full:
      full_ranks_.insert(rank);
      return write_event(track, 'i', time,
                         instant_fields("trace full", "see SHOAL_TRACE_EVENTS and MPI_Pcontrol"));
  }
}

// A span of a nanosecond, for an arrow to begin or end at.
void TraceFile::add_message(Track& track, const TraceRecord& record) {
  const bool is_sent = record.kind == TraceRecord::Kind::sent;
  const std::string peer = record.subject == TraceRecord::of_another_job
                               ? R"("another job")"
                               : std::to_string(record.subject);
  write_event(
      track, 'X', record.unix_time_ns,
      text(R"(,"dur":0.001,"name":"{}","args":{{"{}":{},"tag":{},"bytes":{}}})",
           is_sent ? "send" : "receive", is_sent ? "to" : "from", peer, record.tag, record.bytes));
  pair_up(record.number, {&track, track.latest_ns, is_sent});
}

// A message's number comes again on a later channel, and an end may be missing. Perfetto takes
// either for an error, and so it does an arrow that points backwards.
void TraceFile::pair_up(std::uint64_t number, MessageEnd end) {
  const auto other = lone_ends_.lower_bound(number);
  if (other == lone_ends_.end() || other->first != number || other->second.is_sent == end.is_sent) {
    lone_ends_.emplace(number, end);
    return;
  }
  const MessageEnd from = end.is_sent ? end : other->second;
  const MessageEnd to = end.is_sent ? other->second : end;
  lone_ends_.erase(other);
  if (to.time_ns <= from.time_ns) return;
  const std::string fields = text(R"(,"cat":"m","name":"m","id":{})", ++arrows_);
  write_line(*from.track, 's', from.time_ns, fields);
  write_line(*to.track, 'f', to.time_ns, fields + R"(,"bp":"e")");
}

void TraceFile::add(const Event& event, std::int64_t unix_time_ns) {
  write_event(job_, 'i', unix_time_ns, instant_fields(event.kind, event.words));
}

void TraceFile::begin_span(std::size_t depth, const std::string& name, std::int64_t unix_time_ns) {
  unwind(job_, depth, unix_time_ns);
  ++job_.open_spans;
  write_event(job_, 'B', unix_time_ns, R"(,"name":)" + json_string(name));
}

void TraceFile::end_spans(std::int64_t unix_time_ns) { unwind(job_, 0, unix_time_ns); }

void TraceFile::flush() {
  if (!write_all(file_.get(), std::exchange(unwritten_, {}))) {
    fail_with_errno("cannot write the trace " + in_quotes(path_));
  }
}

void TraceFile::close(std::int64_t unix_time_ns) {
  end_spans(unix_time_ns);
  for (auto& [whose, track] : tracks_) unwind(track, 0, unix_time_ns);
  unwritten_ += "]\n";
  flush();
}

TraceFile::Track& TraceFile::track_of(std::uint32_t rank, std::uint32_t thread) {
  const auto [entry, is_new] = tracks_.try_emplace(
      {rank, thread}, Track{first_process + rank, first_thread + tracks_.size()});
  Track& track = entry->second;
  if (!is_new) return track;
  if (thread == TraceRecord::own_thread) {
    label(track, "process_name", text("rank {}", rank));
    label(track, "thread_name", "Shoal");
  } else {
    label(track, "thread_name", text("thread {}", thread));
  }
  return track;
}

void TraceFile::unwind(Track& track, std::size_t depth, std::int64_t unix_time_ns) {
  for (; track.open_spans > depth; --track.open_spans) write_event(track, 'E', unix_time_ns, "");
}

void TraceFile::label(const Track& track, const char* what, const std::string& name) {
  unwritten_ += ",\n" + text(R"({{"ph":"M","pid":{},"tid":{},"name":"{}","args":{{"name":{}}}}})",
                             track.process, track.thread, what, json_string(name));
}

// A track's times may come from the clocks of several hosts.
void TraceFile::write_event(Track& track, char phase, std::int64_t unix_time_ns,
                            std::string_view rest) {
  track.latest_ns = std::max(unix_time_ns - origin_ns_, track.latest_ns);
  write_line(track, phase, track.latest_ns, rest);
}

void TraceFile::write_line(const Track& track, char phase, std::int64_t time_ns,
                           std::string_view rest) {
  unwritten_ += ",\n";
  unwritten_ += text(R"({{"ph":"{}","pid":{},"tid":{},"ts":{}.{:03}{}}})", phase, track.process,
                     track.thread, time_ns / 1000, time_ns % 1000, rest);
}

}  // namespace shoal::runtime
