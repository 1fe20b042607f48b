// The commands that look at jobs.
#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "base/words.hpp"
#include "cli/shoal/commands.hpp"
#include "cli/shoal/output.hpp"
#include "cli/shoal/session.hpp"

namespace shoal::cli {
namespace {

using TableRows = std::vector<std::vector<std::string>>;

// A table with more rows shows only the most telling ones, unless all are asked for.
constexpr std::size_t whole_table_rows_max = 64;
constexpr std::size_t short_table_rows = 16;
constexpr std::size_t ranges_letters_max = 60;

std::uint64_t figure(const Json& object, const char* field) {
  const auto value = object.find(field);
  return value != object.end() && value->is_number() ? value->get<std::uint64_t>() : 0;
}

std::string state_text(const Json& job) {
  std::string words = field_text(job, "state");
  if (job.at("operation").is_null()) return words;
  words += " (" + field_text(job, "operation");
  if (const auto queued = figure(job, "queued_operations")) words += text(", {} queued", queued);
  return words + ")";
}

std::string short_ranges_text(const std::vector<unsigned>& ranks, bool all) {
  std::string words = ranks.empty() ? "-" : ranges_text(ranks);
  if (all || words.size() <= ranges_letters_max) return words;
  return text("{},... ({})", words.substr(0, words.rfind(',', ranges_letters_max)),
              counted(ranks.size(), "rank"));
}

// Those of `entries` to list, in their own order; the heaviest if not all.
template <class Weigh>
std::vector<const Json*> telling_entries(const Json& entries, bool all, Weigh weigh) {
  std::vector<const Json*> chosen;
  for (const Json& entry : entries) chosen.push_back(&entry);
  if (all || chosen.size() <= whole_table_rows_max) return chosen;
  std::ranges::stable_sort(chosen, std::greater(), [&](const Json* one) { return weigh(*one); });
  chosen.resize(short_table_rows);
  std::ranges::sort(chosen);
  return chosen;
}

std::string rest_text(const Json& entries, std::size_t listed, std::string_view noun) {
  if (listed == entries.size()) return "";
  std::map<std::string, std::size_t> by_state;
  for (const Json& entry : entries) ++by_state[field_text(entry, "state")];
  std::string states;
  for (const auto& [state, count] : by_state) {
    states += text("{}{} {}", states.empty() ? "" : ", ", count, state);
  }
  return text("{} of {} are listed, and --all lists the rest. In all: {}.\n", listed,
              counted(entries.size(), noun), states);
}

std::string allocation_text(const Json& allocation) {
  if (allocation.is_null()) return "-";
  return text("{} {}{}", field_text(allocation, "manager"), field_text(allocation, "id"),
              allocation.value("lent", false) ? ", lent" : "");
}

std::string hosts_text(const Json& hosts, bool all) {
  const auto weigh = [](const Json& host) {
    const std::string state = host.at("state");
    return std::pair(state != "up" && state != "unused" && state != "drained",
                     host.at("ranks").size());
  };
  const auto allocation_of = [](const Json& host) { return host.value("allocation", Json()); };
  const bool any_allocated =
      std::ranges::any_of(hosts, [&](const Json& host) { return !allocation_of(host).is_null(); });
  TableRows rows{{"HOST", "STATE", "SLOTS", "RANKS"}};
  if (any_allocated) rows.back().emplace_back("ALLOCATION");
  for (const Json* host : telling_entries(hosts, all, weigh)) {
    rows.push_back({field_text(*host, "name"), field_text(*host, "state"),
                    field_text(*host, "slots"), short_ranges_text(host->at("ranks"), all)});
    if (any_allocated) rows.back().push_back(allocation_text(allocation_of(*host)));
  }
  return table_text(rows) + rest_text(hosts, rows.size() - 1, "host");
}

std::vector<std::string> rank_row(const Json& rank) {
  std::vector<std::string> row;
  for (const char* field : {"rank", "host", "pid", "state", "moves", "channels", "posted_receives",
                            "pending_sends", "unmatched_messages"}) {
    row.push_back(field_text(rank, field));
  }
  if (const auto bytes = figure(rank, "unmatched_bytes")) {
    row.back() += text(" ({})", size_text(bytes));
  }
  row.push_back(rank.at("pool_buffers").is_null() ? "-"
                                                  : text("{}/{}", figure(rank, "pool_buffers_free"),
                                                         figure(rank, "pool_buffers")));
  return row;
}

std::string ranks_text(const Json& ranks, bool all) {
  const auto weigh = [](const Json& rank) {
    const std::string state = rank.at("state");
    return std::tuple(state == "lost" || state == "moving",
                      state == "running" && rank.at("channels").is_null(),
                      figure(rank, "unmatched_messages") + figure(rank, "pending_sends") +
                          figure(rank, "posted_receives"));
  };
  TableRows rows{{"RANK", "HOST", "PID", "STATE", "MOVES", "CHANNELS", "RECEIVES", "SENDS",
                  "UNMATCHED", "POOL FREE"}};
  for (const Json* rank : telling_entries(ranks, all, weigh)) rows.push_back(rank_row(*rank));
  return table_text(rows) + rest_text(ranks, rows.size() - 1, "rank");
}

std::string standbys_text(const Json& standbys) {
  if (standbys.empty()) return "";
  TableRows rows{{"STANDBY ON", "PID", "STATE"}};
  for (const Json& standby : standbys) {
    rows.push_back(
        {field_text(standby, "host"), field_text(standby, "pid"), field_text(standby, "state")});
  }
  return '\n' + table_text(rows);
}

std::string event_text(const Json& event) {
  return text("{}  {:<12}  {}\n", local_time_text(field_text(event, "time")),
              field_text(event, "kind"), field_text(event, "text"));
}

}  // namespace

void list_jobs(const Invocation& invocation) {
  const Json jobs = describe_jobs(invocation.all);
  if (invocation.json) return print_success(invocation, {{"jobs", jobs}});
  TableRows rows{{"ID", "NAME", "STATE", "RANKS", "HOSTS", "STARTED"}};
  for (const Json& job : jobs) {
    rows.push_back({field_text(job, "id"), field_text(job, "name"), state_text(job),
                    field_text(job, "size"), field_text(job, "hosts"),
                    local_time_text(field_text(job, "started"))});
  }
  print(table_text(rows));
}

void show_status(const Invocation& invocation) {
  Session session(invocation.job);
  Json status = session.exchange({{"command", "status"}});
  Json& job = status.at("job");
  job.update(session.job());
  if (invocation.json) return print_success(invocation, std::move(status));
  print(text("{} (id {}): {}, {} on {}, since {}\n\n{}\n{}", field_text(job, "name"),
             field_text(job, "id"), state_text(job), counted(job.at("size"), "rank"),
             counted(job.at("hosts"), "host"), local_time_text(field_text(job, "started")),
             hosts_text(status.at("hosts"), invocation.all),
             ranks_text(status.at("ranks"), invocation.all) +
                 standbys_text(status.value("standbys", Json::array()))));
}

void show_why(const Invocation& invocation) {
  Session session(invocation.job);
  Json result = session.exchange({{"command", "why"}, {"all", invocation.all}});
  result["job"] = session.job();
  if (invocation.json) return print_success(invocation, std::move(result));
  std::string lines;
  for (const Json& line : result.at("lines")) lines += shown(line.get<std::string>()) + '\n';
  print(lines);
}

void show_events(const Invocation& invocation) {
  Session session(invocation.job);
  session.ask({{"command", "events"}, {"follow", invocation.follow}});
  // Unless it follows, all is read first: a pager may take longer than the coordinator waits.
  std::string lines;
  bool first = true;
  session.await_result([&](const std::string& type, const Json& event) {
    if (type != "event") return;
    if (const auto number = figure(event, "number"); first && number > 1 && !invocation.json) {
      lines += text("({} no longer kept)\n", counted(number - 1, "earlier event"));
    }
    first = false;
    lines += invocation.json ? json_text(event) : event_text(event);
    if (invocation.follow) print(std::exchange(lines, {}));
  });
  print(lines);
}

}  // namespace shoal::cli
