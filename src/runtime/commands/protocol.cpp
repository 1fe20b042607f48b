#include "runtime/commands/protocol.hpp"

#include <climits>
#include <ctime>
#include <nlohmann/json.hpp>
#include <set>

#include "base/hex.hpp"
#include "base/version.hpp"
#include "base/words.hpp"
#include "runtime/commands/rank_ranges.hpp"
#include "runtime/host_list.hpp"

namespace shoal::runtime {
namespace {

using CommandJson = nlohmann::json;

constexpr int request_depth_max = 16;
constexpr std::size_t request_tokens_max = 4096;

std::string json_line(const CommandJson& message) {
  return message.dump(-1, ' ', false, CommandJson::error_handler_t::replace) + '\n';
}

CommandJson null_if_empty(const std::string& words) {
  return words.empty() ? CommandJson() : CommandJson(words);
}

std::string utc_text(WallTime time) {
  const std::time_t seconds = std::chrono::system_clock::to_time_t(time);
  std::tm parts{};
  ::gmtime_r(&seconds, &parts);
  return text("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}Z", parts.tm_year + 1900, parts.tm_mon + 1,
              parts.tm_mday, parts.tm_hour, parts.tm_min, parts.tm_sec,
              time.time_since_epoch() / std::chrono::milliseconds(1) % 1000);
}

class RequestFields {
 public:
  explicit RequestFields(std::string_view line) {
    std::size_t tokens = 0;
    const auto keep_in_bounds = [&](int depth, CommandJson::parse_event_t, CommandJson&) {
      if (depth > request_depth_max || ++tokens > request_tokens_max) {
        fail(ErrorClass::arg, "the request is nested too deeply or holds too many values");
      }
      return true;
    };
    fields_ = CommandJson::parse(line, keep_in_bounds, false);
    if (!fields_.is_object()) fail(ErrorClass::arg, "the request is not a JSON object");
  }

  const std::string& words(const char* name) const {
    const auto field = fields_.find(name);
    if (field == fields_.end() || !field->is_string()) reject(name, "a string");
    return field->get_ref<const std::string&>();
  }

  std::string bytes(const char* name) const {
    std::optional<std::string> result = from_hex(words(name));
    if (!result) reject(name, "pairs of hexadecimal digits");
    return std::move(*result);
  }

  bool has(const char* name) const { return fields_.contains(name); }

  std::uint32_t count(const char* name) const {
    if (integer(name) < 0) reject(name, "0 or more");
    return integer(name);
  }

  bool flag(const char* name) const {
    const auto field = fields_.find(name);
    if (field == fields_.end()) return false;
    if (!field->is_boolean()) reject(name, "true or false");
    return field->get<bool>();
  }

  int integer(const char* name) const {
    const auto field = fields_.find(name);
    if (field == fields_.end() || !field->is_number_integer() || field->get<double>() < INT_MIN ||
        field->get<double>() > INT_MAX) {
      reject(name, "a whole number of 32 bits");
    }
    return field->get<int>();
  }

  [[noreturn]] static void reject(const char* name, const char* wanted) {
    fail(ErrorClass::arg, "the request's '{}' must be {}", name, wanted);
  }

 private:
  CommandJson fields_;
};

std::string folder_in(const RequestFields& fields) {
  std::string folder = fields.bytes("folder_hex");
  if (!folder.starts_with('/') || folder.find('\0') != std::string::npos) {
    RequestFields::reject("folder_hex", "an absolute path");
  }
  return folder;
}

std::uint32_t timeout_in(const RequestFields& fields) {
  return fields.has("timeout_s") ? fields.count("timeout_s") : 0;
}

control::request::Replace replacement_in(const RequestFields& fields) {
  control::request::Replace request{.rank = fields.count("rank"), .timeout_s = timeout_in(fields)};
  if (fields.has("host")) request.host = fields.words("host");
  if (!fields.has("program_hex")) return request;
  const std::string words = fields.bytes("program_hex");
  if (!words.ends_with('\0') || words.front() == '\0') {
    RequestFields::reject("program_hex", "a program and its arguments, each with a NUL after it");
  }
  for (std::size_t start = 0; start < words.size(); start += request.command.back().size() + 1) {
    request.command.emplace_back(&words[start]);
  }
  request.folder = folder_in(fields);
  return request;
}

Command command_in(const RequestFields& fields, std::uint32_t job_size) {
  namespace request = control::request;
  const std::string& name = fields.words("command");
  if (name == "status") return StatusQuery{fields.flag("metered")};
  if (name == "events") return EventsQuery{fields.flag("follow")};
  if (name == "why") return WhyQuery{fields.flag("all")};
  if (name == "pause") return request::Pause{};
  if (name == "resume") return request::Resume{};
  if (name == "notify") return request::Notify{fields.integer("tag"), fields.bytes("data_hex")};
  if (name == "move") {
    return request::Move{parse_rank_ranges(fields.words("ranks"), job_size), fields.words("host"),
                         fields.flag("dry_run")};
  }
  if (name == "checkpoint") {
    return request::Checkpoint{folder_in(fields), fields.flag("stop"), fields.flag("dry_run")};
  }
  if (name == "grow") return request::Grow{fields.words("hosts"), fields.flag("rebalance")};
  if (name == "drain") return request::Drain{fields.words("hosts"), fields.flag("dry_run")};
  if (name == "resize") return request::Resize{fields.count("size"), {}, timeout_in(fields)};
  if (name == "shrink") {
    if (fields.words("hosts").empty()) RequestFields::reject("hosts", "a list of hosts");
    return request::Resize{0, fields.words("hosts"), timeout_in(fields)};
  }
  if (name == "replace") return replacement_in(fields);
  if (name == "lend") {
    return LendRequest{hosts_in(fields.words("hosts")), printable(fields.words("manager")),
                       printable(fields.words("id")),   fields.flag("idle"),
                       fields.flag("rebalance"),        timeout_in(fields)};
  }
  if (name == "release") return ReleaseRequest{fields.words("hosts")};
  return Rejection{"unknown-command", text("the job runs on Shoal {}, which has no command {}",
                                           version(), in_quotes(name))};
}

CommandJson job_fields(const JobSpec& spec, WallTime started, const JobStatus& status) {
  std::set<HostId> hosts;
  std::size_t size = 0;
  for (const RankStatus& rank : status.ranks) {
    if (!rank.state) continue;
    hosts.insert(rank.host);
    ++size;
  }
  CommandJson job;
  job["name"] = spec.name;
  job["state"] = status.state;
  job["size"] = size;
  job["hosts"] = hosts.size();
  job["operation"] = null_if_empty(status.operation);
  job["queued_operations"] = status.queued_operations;
  job["started"] = utc_text(started);
  job["arguments"] =
      spec.applications.empty() ? std::vector<std::string>() : spec.applications[0].command;
  return job;
}

CommandJson rank_fields(std::uint32_t index, const RankStatus& rank, const std::string& host,
                        const std::optional<control::Standing>& standing) {
  CommandJson fields;
  fields["rank"] = index;
  fields["host"] = host;
  fields["pid"] = rank.pid == 0 ? CommandJson() : CommandJson(rank.pid);
  fields["state"] = rank.state;
  fields["moves"] = rank.moves;
  const auto figure = [&](auto member) {
    return standing ? CommandJson((*standing).*member) : CommandJson();
  };
  fields["channels"] = figure(&control::Standing::channels);
  fields["posted_receives"] = figure(&control::Standing::posted_receives);
  fields["unmatched_messages"] = figure(&control::Standing::unmatched_messages);
  fields["unmatched_bytes"] = figure(&control::Standing::unmatched_bytes);
  fields["pending_sends"] = figure(&control::Standing::pending_sends);
  fields["pool_buffers"] = figure(&control::Standing::pool_buffers);
  fields["pool_buffers_free"] = figure(&control::Standing::pool_buffers_free);
  if (!standing || !standing->readings) return fields;
  const control::Readings& readings = *standing->readings;
  fields["readings"] = {{"metered_ns", readings.metered_ns},
                        {"in_mpi_ns", readings.in_mpi_ns},
                        {"sent_messages", readings.sent_messages},
                        {"sent_bytes", readings.sent_bytes},
                        {"received_messages", readings.received_messages},
                        {"received_bytes", readings.received_bytes}};
  return fields;
}

std::string failure_line(const char* error, const std::vector<std::string>& causes) {
  return json_line({{"type", "result"}, {"ok", false}, {"error", error}, {"causes", causes}});
}

}  // namespace

LenderWord decode_lender_word(std::string_view line) try {
  const RequestFields fields(line);
  const std::string& type = fields.words("type");
  if (type == "recall") return Recall{};
  if (type == "ended") return LauncherEnd{fields.count("ticket"), fields.words("cause")};
  return {};
} catch (const Error&) {
  return {};
}

Command decode_command(std::string_view line, std::uint32_t job_size) {
  try {
    return command_in(RequestFields(line), job_size);
  } catch (const Error& error) {
    return Rejection{.cause = error.what()};
  }
}

std::string hello_line(const JobSpec& spec, WallTime started, const JobStatus& status) {
  return json_line({{"type", "hello"},
                    {"protocol", command_protocol},
                    {"version", version()},
                    {"job", job_fields(spec, started, status)}});
}

std::string status_line(const JobSpec& spec, WallTime started, const JobStatus& status,
                        std::span<const std::optional<control::Standing>> standings) {
  CommandJson result{{"type", "result"}, {"ok", true}, {"job", job_fields(spec, started, status)}};
  std::vector<std::vector<std::uint32_t>> by_host(status.hosts.size());
  CommandJson& ranks = result["ranks"] = CommandJson::array();
  for (std::uint32_t index = 0; index < status.ranks.size(); ++index) {
    if (!status.ranks[index].state) continue;
    const auto host = static_cast<std::size_t>(status.ranks[index].host);
    by_host[host].push_back(index);
    ranks.push_back(rank_fields(index, status.ranks[index], status.hosts[host].name,
                                index < standings.size() ? standings[index] : std::nullopt));
  }
  CommandJson& hosts = result["hosts"] = CommandJson::array();
  for (std::size_t id = 0; id < status.hosts.size(); ++id) {
    const auto& [name, slots, state, tenure] = status.hosts[id];
    if (!state) continue;
    hosts.push_back({{"name", name}, {"slots", slots}, {"state", state}, {"ranks", by_host[id]}});
    if (!tenure) continue;
    hosts.back()["allocation"] = {
        {"manager", tenure->manager}, {"id", tenure->id}, {"lent", tenure->lent}};
  }
  CommandJson& standbys = result["standbys"] = CommandJson::array();
  for (const RankStatus& standby : status.standbys) {
    standbys.push_back({{"host", status.hosts.at(static_cast<std::size_t>(standby.host)).name},
                        {"pid", standby.pid == 0 ? CommandJson() : CommandJson(standby.pid)},
                        {"state", standby.state}});
  }
  if (!status.step.empty())
    result["progress"] = {{"step", status.step}, {"bytes", status.step_bytes}};
  if (!status.last_event.empty()) result["last_event"] = status.last_event;
  return json_line(result);
}

std::string event_line(std::uint64_t number, WallTime time, const Event& event) {
  return json_line({{"type", "event"},
                    {"number", number},
                    {"time", utc_text(time)},
                    {"kind", event.kind},
                    {"text", event.words},
                    {"ranks", event.ranks},
                    {"host", null_if_empty(event.host)}});
}

std::string queued_line(std::size_t operations_ahead) {
  return json_line({{"type", "queued"}, {"ahead", operations_ahead}});
}

std::string progress_line(const char* step, std::uint64_t bytes) {
  return json_line({{"type", "progress"}, {"step", step}, {"bytes", bytes}});
}

std::string outcome_line(const control::Outcome& outcome) {
  switch (outcome.error) {
    case ErrorClass::success:
      return json_line({{"type", "result"},
                        {"ok", true},
                        {"bytes", outcome.bytes},
                        {"stall_us", outcome.stall_us},
                        {"callbacks", outcome.callbacks},
                        {"ranks", outcome.ranks},
                        {"leavers", outcome.leavers},
                        {"host", null_if_empty(outcome.words)}});
    case ErrorClass::arg:
    case ErrorClass::rank: return failure_line("bad-request", outcome.causes);
    case ErrorClass::unsupported_operation: return failure_line("refused", outcome.causes);
    default: return failure_line("failed", outcome.causes);
  }
}

std::string rejection_line(const Rejection& rejection) {
  return failure_line(rejection.error, {rejection.cause});
}

std::string end_of_events_line() { return json_line({{"type", "result"}, {"ok", true}}); }

std::string lent_line(const std::vector<std::string>& hosts,
                      const std::vector<std::uint32_t>& moved,
                      const std::vector<std::uint32_t>& joined) {
  return json_line({{"type", "lent"}, {"hosts", hosts}, {"moved", moved}, {"joined", joined}});
}

std::string warning_line(const std::string& words) {
  return json_line({{"type", "warning"}, {"text", words}});
}

std::string launch_line(std::uint32_t ticket, const std::string& host, const std::string& program,
                        const std::string& input) {
  return json_line({{"type", "launch"},
                    {"ticket", ticket},
                    {"host", host},
                    {"program_hex", to_hex(program)},
                    {"input_hex", to_hex(input)}});
}

std::string stop_line(std::uint32_t ticket, int signal) {
  return json_line({{"type", "stop"}, {"ticket", ticket}, {"signal", signal}});
}

std::string loan_end_line(const char* reason, const control::Outcome& outcome) {
  return json_line({{"type", "result"},
                    {"ok", true},
                    {"reason", reason},
                    {"ranks", outcome.ranks},
                    {"leavers", outcome.leavers}});
}

}  // namespace shoal::runtime
