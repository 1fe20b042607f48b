#include "runtime/host_list.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/words.hpp"
#include "runtime/text_file.hpp"

namespace shoal::runtime {
namespace {

constexpr std::size_t name_bytes_max = 255;
constexpr std::size_t line_bytes_max = 4096;

// ':' and '=' are words of their own, so that spaces around them do not matter.
std::vector<std::string> words_of(std::string_view line) {
  constexpr std::string_view no_break_space = "\xc2\xa0";  // pasted from a web page
  std::string spaced;
  for (std::size_t index = 0; index < line.size(); ++index) {
    if (line.substr(index).starts_with(no_break_space)) {
      spaced += ' ';
      ++index;
    } else if (line[index] == ':' || line[index] == '=') {
      spaced += {' ', line[index], ' '};
    } else {
      spaced += line[index];
    }
  }
  return split(spaced, " \t\f\v\r\n");
}

void set_count(std::optional<std::uint32_t>& count, const std::vector<std::string>& words,
               std::size_t index) {
  const std::string& host = words.front();
  if (index >= words.size()) fail(ErrorClass::arg, "the slot count of {} is missing", host);
  if (count) fail(ErrorClass::arg, "the slot count of {} is given twice", host);
  try {
    count = parse_number(words[index], 1, ranks_max);
  } catch (const Error& error) {
    fail(ErrorClass::arg, "the slot count of {}: {}", host, error.what());
  }
}

HostSpec host_from(const std::vector<std::string>& words) {
  if (words.front() == ":") fail(ErrorClass::arg, "the host's name is missing before ':'");
  check_host_name(words.front());
  HostSpec host{words.front()};
  std::optional<std::uint32_t> slots;
  for (std::size_t index = 1; index < words.size(); ++index) {
    const std::string word = lower_case(words[index]);
    const bool is_key = index + 1 < words.size() && words[index + 1] == "=";
    if (word == "spare") {
      host.spare = true;
    } else if (index == 1 && is_digits(word)) {
      set_count(slots, words, index);
    } else if (index == 1 && word == ":") {
      set_count(slots, words, ++index);
    } else if (is_key && (word == "slots" || word == "cpu" || word == "cpus")) {
      set_count(slots, words, index += 2);
    } else if (is_key && (word == "max_slots" || word == "max-slots")) {
      set_count(host.ranks_max, words, index += 2);
    } else {
      fail(ErrorClass::arg,
           "{} after the host {} is not one of :N, slots=N, cpu=N, max_slots=N and spare",
           in_quotes(words[index]), host.name);
    }
  }
  host.slots = slots.value_or(host.ranks_max.value_or(1));
  if (host.slots > host.ranks_max.value_or(ranks_max)) {
    fail(ErrorClass::arg, "{} has more slots than its max_slots", host.name);
  }
  return host;
}

}  // namespace

// A name goes to ssh or to a user's script as an argument, and must not be more than a name there.
void check_host_name(std::string_view name) {
  constexpr std::string_view allowed = "abcdefghijklmnopqrstuvwxyz0123456789.-_@";
  if (name.size() > name_bytes_max) {
    fail(ErrorClass::arg, "the host name {} is longer than {} bytes", in_quotes(name),
         name_bytes_max);
  }
  if (name.starts_with('-') || name.find("@-") != std::string_view::npos) {
    fail(ErrorClass::arg, "{} is not a host name: it begins with '-'", in_quotes(name));
  }
  if (lower_case(name).find_first_not_of(allowed) != std::string::npos) {
    fail(ErrorClass::arg, "{} is not a host name, which has only letters, digits, '.', '-' and '_'",
         in_quotes(name));
  }
}

HostId HostList::add(const HostSpec& host) {
  const auto [entry, is_new] =
      ids_.try_emplace(lower_case(host.name), static_cast<HostId>(hosts_.size()));
  if (is_new) {
    if (hosts_.size() == hosts_max) fail(ErrorClass::arg, "a job has at most {} hosts", hosts_max);
    hosts_.push_back(host);
    return entry->second;
  }
  HostSpec& known = hosts_[static_cast<std::size_t>(entry->second)];
  if (known.ranks_max || host.ranks_max) {
    known.ranks_max = std::min(
        ranks_max, known.ranks_max.value_or(known.slots) + host.ranks_max.value_or(host.slots));
  }
  known.slots += host.slots;
  known.spare |= host.spare;
  if (known.slots > ranks_max) {
    fail(ErrorClass::arg, "{} has more than {} slots", known.name, ranks_max);
  }
  return entry->second;
}

void HostList::add_line(std::string_view line) {
  line = line.substr(0, line.find('#'));
  if (line.size() > line_bytes_max) {
    fail(ErrorClass::arg, "a host's line is longer than {} bytes", line_bytes_max);
  }
  const std::vector<std::string> words = words_of(line);
  if (!words.empty()) add(host_from(words));
}

void HostList::add_list(std::string_view list) {
  // A list from "$(cat hosts)" has a host on each line.
  const std::vector<std::string> entries = split(list, ",\r\n");
  if (std::ranges::all_of(entries, [](auto& entry) { return trimmed(entry).empty(); })) {
    fail(ErrorClass::arg, "the list of hosts is empty");
  }
  for (const std::string& entry : entries) {
    if (entry.find('#') != std::string::npos) check_host_name(entry);  // no comments here
    add_line(entry);
  }
}

void HostList::add_file(const std::string& path) {
  HostList listed;
  for_each_line(path, [&](std::string_view line) { listed.add_line(line); });
  if (listed.empty()) fail(ErrorClass::arg, "{} names no host", printable(path));
  for (const HostSpec& host : listed.hosts()) add(host);
}

std::optional<HostId> HostList::find(std::string_view name) const {
  const auto entry = ids_.find(lower_case(name));
  return entry == ids_.end() ? std::nullopt : std::optional(entry->second);
}

std::vector<HostSpec> hosts_in(std::string_view list) {
  HostList hosts;
  hosts.add_list(list);
  return hosts.hosts();
}

}  // namespace shoal::runtime
