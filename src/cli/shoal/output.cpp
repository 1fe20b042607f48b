#include "cli/shoal/output.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "runtime/io/blocking.hpp"

namespace shoal::cli {
namespace {

std::size_t letters_in(const std::string& utf8) {
  return std::ranges::count_if(utf8, [](unsigned char byte) { return (byte & 0xc0) != 0x80; });
}

}  // namespace

void print(std::string_view lines) {
  if (!runtime::write_all(STDOUT_FILENO, lines)) fail_with_errno("cannot write to standard output");
}

std::string json_text(const nlohmann::json& document) {
  return document.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace) + '\n';
}

void print_success(const Invocation& invocation, nlohmann::json fields) {
  fields["ok"] = true;
  fields["command"] = invocation.command;
  print(json_text(fields));
}

void print_failure(const Invocation& invocation, const Failure& failure) {
  if (invocation.json) {
    nlohmann::json document{
        {"ok", false}, {"command", nullptr}, {"error", failure.kind}, {"causes", failure.causes}};
    if (!invocation.command.empty()) document["command"] = invocation.command;
    if (runtime::write_all(STDOUT_FILENO, json_text(document))) return;
  }
  std::vector<std::string> messages;
  for (const std::string& cause : failure.causes) {
    if (cause.starts_with("usage: ") && !messages.empty()) {
      messages.back() += "\n  " + shown(cause);
    } else {
      messages.push_back(shown(cause));
    }
    // The job gives this cause to all operations, and only some want a new host.
    const bool wants_host = invocation.command == "move" || invocation.command == "replace";
    if (wants_host && cause.find("is not a host of the job") != std::string::npos) {
      messages.back() += "; `shoal grow` adds one";
    }
  }
  for (const std::string& message : messages) warn(message);
}

std::string shown(std::string_view words) {
  // The way through JSON replaces what is not UTF-8.
  const std::string valid = printable(nlohmann::json::parse(json_text(words)).get<std::string>());
  std::string result;
  for (const char letter : valid) {
    const auto byte = static_cast<unsigned char>(letter);
    if (result.ends_with('\xc2') && byte < 0xa0) {  // U+0080 to U+009F are control characters too
      result.pop_back();
      result += text("\\u{:04x}", byte);
    } else {
      result += letter;
    }
  }
  return result;
}

std::string field_text(const nlohmann::json& object, const char* field) {
  const auto value = object.find(field);
  if (value == object.end() || value->is_null()) return "-";
  return shown(value->is_string() ? value->get<std::string>() : value->dump());
}

std::string size_text(std::uint64_t bytes) {
  if (bytes < 1024) return text("{} B", bytes);
  auto amount = static_cast<double>(bytes) / 1024;
  std::size_t unit = 0;
  for (; amount >= 1024; amount /= 1024) ++unit;
  return text("{:.1f} {}iB", amount, "KMGTPE"[unit]);
}

std::string counted(std::uint64_t count, std::string_view noun) {
  return text("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string local_time_text(const std::string& utc) {
  std::tm parts{};
  if (!::strptime(utc.c_str(), "%Y-%m-%dT%H:%M:%S", &parts)) return utc;
  const std::time_t seconds = ::timegm(&parts);
  std::array<char, 32> buffer{};
  std::strftime(buffer.data(), buffer.size(), "%F %T", ::localtime_r(&seconds, &parts));
  return buffer.data();
}

std::string table_text(const std::vector<std::vector<std::string>>& rows) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const auto& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], letters_in(row[column]));
    }
  }
  std::string lines;
  for (const auto& row : rows) {
    for (std::size_t column = 0; column + 1 < row.size(); ++column) {
      lines.append(row[column]).append(widths[column] - letters_in(row[column]) + 2, ' ');
    }
    lines.append(row.back()).push_back('\n');
  }
  return lines;
}

}  // namespace shoal::cli
