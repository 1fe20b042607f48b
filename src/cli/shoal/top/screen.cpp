#include "cli/shoal/top/screen.hpp"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <span>

#include "base/text.hpp"
#include "base/words.hpp"
#include "cli/shoal/output.hpp"

namespace shoal::cli {
namespace {

using Fields = nlohmann::json;
using Entries = std::vector<const Fields*>;

struct Column {
  const char* heading;
  std::string (*cell)(const Fields& entry);
  enum { number, word, name } kind = number;  // a name is cut where room is short
};

std::optional<double> amount(const Fields& entry, const char* field) {
  const auto value = entry.find(field);
  if (value == entry.end() || !value->is_number()) return std::nullopt;
  return value->get<double>();
}

// At most four letters, such as "950", "1.2k" and "340M".
std::string brief(const Fields& entry, const char* field) {
  std::optional<double> value = amount(entry, field);
  if (!value) return "-";
  std::size_t unit = 0;
  for (; *value >= 999.5 && unit < 6; *value /= 1000) ++unit;
  if (unit == 0) return text("{:.0f}", *value);
  return text("{:.{}f}{}", *value, *value < 9.95 ? 1 : 0, " kMGTPE"[unit]);
}

std::string percent(std::optional<double> share) {
  return share ? text("{:.0f}%", 100 * *share) : "-";
}

std::string in_mpi_cell(const Fields& entry) { return percent(amount(entry, "in_mpi")); }
std::string state_cell(const Fields& entry) { return field_text(entry, "state"); }
std::string sent_cell(const Fields& entry) { return brief(entry, "sent_bytes_per_s"); }
std::string received_cell(const Fields& entry) { return brief(entry, "received_bytes_per_s"); }
std::string messages_cell(const Fields& entry) { return brief(entry, "sent_messages_per_s"); }

std::string pool_cell(const Fields& rank) {
  const auto buffers = amount(rank, "pool_buffers");
  if (!buffers) return "-";
  return text("{}/{}", *buffers - amount(rank, "pool_buffers_free").value_or(0), *buffers);
}

std::string ranks_cell(const Fields& host) {
  return host.at("ranks").empty() ? "-" : ranges_text(host["ranks"]);
}

constexpr auto host_columns = std::to_array<Column>({
    {"HOST", [](const Fields& host) { return field_text(host, "name"); }, Column::name},
    {"STATE", state_cell, Column::word},
    {"SLOTS", [](const Fields& host) { return field_text(host, "slots"); }},
    {"IN MPI", in_mpi_cell},
    {"OUT B/s", sent_cell},
    {"IN B/s", received_cell},
    {"MSG/s", messages_cell},
    {"RANKS", ranks_cell, Column::name},
});

constexpr auto rank_columns = std::to_array<Column>({
    {"RANK", [](const Fields& rank) { return field_text(rank, "rank"); }},
    {"HOST", [](const Fields& rank) { return field_text(rank, "host"); }, Column::name},
    {"STATE", state_cell, Column::word},
    {"IN MPI", in_mpi_cell},
    {"OUT B/s", sent_cell},
    {"IN B/s", received_cell},
    {"MSG/s", messages_cell},
    {"RECVS", [](const Fields& rank) { return brief(rank, "posted_receives"); }},
    {"SENDS", [](const Fields& rank) { return brief(rank, "pending_sends"); }},
    {"EARLY", [](const Fields& rank) { return brief(rank, "unmatched_messages"); }},
    {"POOL", pool_cell},
});

std::string cut(const std::string& words, std::size_t letters) {
  std::size_t counted_letters = 0;
  std::size_t last_start = 0;
  for (std::size_t index = 0; index < words.size(); ++index) {
    if ((words[index] & 0xc0) == 0x80) continue;
    if (++counted_letters > letters) return words.substr(0, last_start) + '~';
    last_start = index;
  }
  return words;
}

// Columns are two spaces apart if there is room, and then the longest names give way.
void add_table(Screen& screen, std::span<const Column> columns,
               std::span<const Fields* const> entries, std::size_t room) {
  std::vector<std::vector<std::string>> rows(entries.size() + 1);
  std::vector<std::size_t> widths;
  std::size_t total = 0;
  for (const Column& column : columns) {
    std::size_t width = rows[0].emplace_back(column.heading).size();
    for (std::size_t row = 0; row < entries.size(); ++row) {
      width = std::max(width, rows[row + 1].emplace_back(column.cell(*entries[row])).size());
    }
    total += widths.emplace_back(width);
  }
  const std::size_t gaps = columns.size() - 1;
  const std::size_t gap = total + 2 * gaps <= room ? 2 : 1;
  for (constexpr std::size_t name_least = 6; total + gap * gaps > room; --total) {
    std::size_t* longest = nullptr;
    for (std::size_t index = 0; index < columns.size(); ++index) {
      if (columns[index].kind == Column::name && widths[index] > (longest ? *longest : name_least))
        longest = &widths[index];
    }
    if (!longest) break;
    --*longest;
  }
  for (const std::vector<std::string>& row : rows) {
    std::string line;
    for (std::size_t index = 0; index < columns.size(); ++index) {
      const std::string cell = cut(row[index], widths[index]);
      line += columns[index].kind == Column::number ? text("{:>{}}", cell, widths[index])
                                                    : text("{:{}}", cell, widths[index]);
      line.append(gap, ' ');
    }
    screen.lines.push_back({line.erase(line.find_last_not_of(' ') + 1), &row == rows.data()});
  }
}

// The heaviest come first.
double weight(const Fields& entry, View::Order order) {
  const auto figure = [&](const char* field) { return amount(entry, field).value_or(0); };
  switch (order) {
    case View::Order::least_in_mpi: return -amount(entry, "in_mpi").value_or(2);
    case View::Order::traffic: return figure("sent_bytes_per_s") + figure("received_bytes_per_s");
    case View::Order::queues:
      return figure("posted_receives") + figure("pending_sends") + figure("unmatched_messages");
    default: return 0;
  }
}

Entries in_order(const Fields& list, View::Order order) {
  Entries entries;
  for (const Fields& entry : list) entries.push_back(&entry);
  std::ranges::stable_sort(entries, std::greater(),
                           [&](const Fields* entry) { return weight(*entry, order); });
  return entries;
}

std::string rates_line(const Fields& status) {
  const Fields& job = status.at("job");
  if (!amount(job, "in_mpi")) return "In MPI: not measured yet";
  double least = 1;
  double most = 0;
  for (const Fields& rank : status.at("ranks")) {
    least = std::min(least, amount(rank, "in_mpi").value_or(1));
    most = std::max(most, amount(rank, "in_mpi").value_or(0));
  }
  return text("In MPI: {} ({} to {}).  Sent each second: {}B in {} messages", in_mpi_cell(job),
              percent(least), percent(most), sent_cell(job), messages_cell(job));
}

std::string operation_line(const Fields& status) {
  const Fields& job = status.at("job");
  if (job.at("operation").is_null()) return "Last event: " + field_text(status, "last_event");
  std::string line = "Under way: " + field_text(job, "operation");
  if (const auto progress = status.find("progress"); progress != status.end()) {
    line += ", at the step " + field_text(*progress, "step");
    if (const std::uint64_t bytes = progress->at("bytes")) line += text(" ({})", size_text(bytes));
  }
  if (const std::uint64_t queued = job.at("queued_operations")) line += text("; {} queued", queued);
  return line;
}

void add_summary(Screen& screen, const Fields& status) {
  const Fields& job = status.at("job");
  screen.lines = {
      {text("{} (id {}): {}, {} on {}", field_text(job, "name"), field_text(job, "id"),
            state_cell(job), counted(job.at("size"), "rank"), counted(job.at("hosts"), "host"))},
      {rates_line(status)},
      {operation_line(status)},
      {}};
}

// They get up to a fifth of the screen.
void add_some_hosts(Screen& screen, const Entries& hosts, const View& view) {
  const std::size_t room = view.lines ? *view.lines / 5 : hosts.size();
  if (room < 2 && room < hosts.size()) return;
  const std::size_t listed = hosts.size() <= room ? hosts.size() : room - 1;
  add_table(screen, host_columns, std::span(hosts).first(listed), view.columns);
  if (listed < hosts.size()) screen.lines.push_back({text("and {} more", hosts.size() - listed)});
  screen.lines.emplace_back();
}

std::string keys_line(const Screen& screen, const View& view, std::size_t rows) {
  constexpr std::array<const char*, View::orders> orders{"in order", "least in MPI", "most traffic",
                                                         "longest queues"};
  return text("{}-{} of {}, {}   Arrows  s sort  h {}  Tab job  q quit",
              std::min(screen.first_row + 1, rows),
              std::min(screen.first_row + screen.page_rows, rows), rows,
              orders.at(static_cast<std::size_t>(view.order)), view.only_hosts ? "ranks" : "hosts");
}

}  // namespace

Screen lay_out(const Fields& status, const View& view) {
  Screen screen;
  add_summary(screen, status);
  const Entries hosts = in_order(status.at("hosts"), view.order);
  if (!view.only_hosts) add_some_hosts(screen, hosts, view);

  const Entries entries = view.only_hosts ? hosts : in_order(status.at("ranks"), view.order);
  const std::size_t other_lines = screen.lines.size() + 2;
  screen.page_rows =
      view.lines ? std::max(*view.lines, other_lines + 1) - other_lines : entries.size();
  const std::size_t listed = std::min(screen.page_rows, entries.size());
  screen.first_row = std::min(view.first_row, entries.size() - listed);
  add_table(screen, view.only_hosts ? std::span<const Column>(host_columns) : rank_columns,
            std::span(entries).subspan(screen.first_row, listed), view.columns);
  if (view.lines) {
    screen.lines.resize(std::max<std::size_t>(*view.lines, 1) - 1);
    screen.lines.push_back({keys_line(screen, view, entries.size()), true});
  }
  for (ScreenLine& line : screen.lines) line.words = cut(line.words, view.columns);
  return screen;
}

}  // namespace shoal::cli
