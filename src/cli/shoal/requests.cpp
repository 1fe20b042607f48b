#include "cli/shoal/requests.hpp"

#include <algorithm>

#include "base/hex.hpp"
#include "base/text.hpp"
#include "base/words.hpp"
#include "cli/shoal/output.hpp"
#include "runtime/commands/protocol.hpp"
#include "runtime/commands/rank_ranges.hpp"
#include "runtime/host_list.hpp"

namespace shoal::cli {

namespace {

bool is_one_of(const Invocation& invocation, std::initializer_list<std::string_view> commands) {
  return std::ranges::count(commands, invocation.command) > 0;
}

std::string ranks_named(const std::vector<unsigned>& numbers) {
  return text("rank{} {}", numbers.size() == 1 ? "" : "s", ranges_text(numbers));
}

// A path means what it does in the user's shell, wherever the rank works.
void add_replacement(Json& request, const Invocation& invocation) {
  request["rank"] = invocation.number;
  if (!invocation.host.empty()) request["host"] = invocation.host;
  if (invocation.words.empty()) return;
  std::string words;
  for (const std::string& word : invocation.words) {
    const bool is_path = words.empty() && word.find('/') != std::string::npos;
    words += (is_path ? absolute_folder(word) : word) + '\0';
  }
  request["program_hex"] = to_hex(words);
  request["folder_hex"] = to_hex(absolute_folder("."));
}

std::string reshaping_text(const Invocation& invocation, const std::string& job,
                           const Json& report) {
  if (invocation.command == "replace") {
    return text("replaced rank {}, on {} ({} handed over)", invocation.number,
                field_text(report, "host"), size_text(report["bytes"]));
  }
  std::string words;
  if (invocation.command == "resize") {
    words = text("{} works with {}", job, counted(invocation.number, "rank"));
  } else {
    words = invocation.command == "grow" ? "added"
            : invocation.dry_run ? (invocation.release ? "nothing stands in the way of releasing"
                                                       : "nothing stands in the way of draining")
                                 : (invocation.release ? "drained and released" : "drained");
    words += ' ' + comma_list(report["hosts"]);
  }
  return words + turnover_text(report);
}

}  // namespace

std::string turnover_text(const Json& report) {
  std::string words;
  for (const char* field : {"joined", "left", "moved"}) {
    const std::vector<unsigned> ranks = report.value(field, Json::array());
    if (ranks.empty()) continue;
    words +=
        text("; {} {}", ranks_named(ranks), report.value("dry_run", false) ? "would move" : field);
  }
  return words;
}

Json request_for(const Invocation& invocation) {
  Json request{{"command", invocation.command}};
  if (invocation.command == "notify") {
    request["tag"] = invocation.tag;
    request["data_hex"] = to_hex(invocation.notice);
  } else if (invocation.command == "move") {
    request["ranks"] = invocation.ranks;
    request["host"] = invocation.host;
    request["dry_run"] = invocation.dry_run;
  } else if (invocation.command == "checkpoint") {
    request["folder_hex"] = to_hex(invocation.folder);
    request["stop"] = invocation.stop;
    request["dry_run"] = invocation.dry_run;
  } else if (invocation.command == "resize") {
    request["size"] = invocation.number;
  } else if (invocation.command == "replace") {
    add_replacement(request, invocation);
  } else if (!invocation.hosts.empty()) {
    request["hosts"] = invocation.hosts;
    request["rebalance"] = invocation.rebalance;
    request["dry_run"] = invocation.dry_run;
  }
  if (invocation.timeout_s != 0) request["timeout_s"] = invocation.timeout_s;
  return request;
}

Json report_of(const Invocation& invocation, const Session& session, const Json& result) {
  Json report{{"job", session.job()}};
  if (invocation.command == "notify") {
    report["tag"] = invocation.tag;
    report["callbacks"] = result.at("callbacks");
  } else if (invocation.command == "move") {
    report["ranks"] = runtime::parse_rank_ranges(invocation.ranks, UINT32_MAX);
    report["host"] = invocation.host;
  } else if (invocation.command == "checkpoint") {
    report["folder"] = invocation.folder;
    report["stop"] = invocation.stop;
  } else if (invocation.command == "resize") {
    report["size"] = invocation.number;
    report["joined"] = result.at("ranks");
  } else if (invocation.command == "replace") {
    report["rank"] = invocation.number;
    report["host"] = result.at("host");
  } else if (!invocation.hosts.empty()) {
    report["hosts"] = Json::array();
    for (const auto& host : runtime::hosts_in(invocation.hosts))
      report["hosts"].push_back(host.name);
    report["moved"] = result.at("ranks");
  }
  if (invocation.release) report["release"] = true;
  if (is_one_of(invocation, {"resize", "shrink"})) report["left"] = result.at("leavers");
  if (is_one_of(invocation, {"move", "checkpoint", "drain"}))
    report["dry_run"] = invocation.dry_run;
  if (is_one_of(invocation, {"move", "checkpoint", "grow", "drain", "replace"})) {
    report["bytes"] = result.at("bytes");
    report["stall_us"] = result.at("stall_us");
  }
  return report;
}

std::string report_text(const Invocation& invocation, const Session& session, const Json& report) {
  const std::string job = field_text(session.job(), "name");
  if (invocation.command == "pause") return "paused " + job;
  if (invocation.command == "resume") return "resumed " + job;
  if (invocation.command == "notify") {
    return text("notice {} ran a callback on {} of {}", invocation.tag,
                field_text(report, "callbacks"), counted(session.size(), "rank"));
  }
  if (!is_one_of(invocation, {"move", "checkpoint"}))
    return reshaping_text(invocation, job, report);
  const std::uint64_t bytes = report["bytes"];
  const double stall_ms = report["stall_us"].get<double>() / 1000;
  if (invocation.command == "checkpoint") {
    const std::string folder = shown(invocation.folder);
    if (invocation.dry_run)
      return text("nothing stands in the way of saving {} in {}", job, folder);
    return text("saved {} in {} ({}{}", job, folder, size_text(bytes),
                invocation.stop ? ") and stopped it" : text(", stalled for {:.0f} ms)", stall_ms));
  }
  const std::vector<unsigned> numbers = report["ranks"];
  const std::string ranks = ranks_named(numbers);
  const std::string host = shown(invocation.host);
  if (invocation.dry_run) return text("nothing stands in the way of moving {} to {}", ranks, host);
  if (bytes == 0)
    return text("{} {} on {} already", ranks, numbers.size() == 1 ? "is" : "are", host);
  return text("moved {} to {} ({}, stalled for {:.0f} ms)", ranks, host, size_text(bytes),
              stall_ms);
}

}  // namespace shoal::cli
