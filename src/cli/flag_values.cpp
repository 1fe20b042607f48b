#include "cli/flag_values.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <csignal>
#include <cstring>

#include "base/error.hpp"
#include "cli/host_flags.hpp"

namespace shoal::cli {
namespace {

using Level = runtime::BindingSpec::Level;
using Order = runtime::PlacementRules::Order;

constexpr std::string_view level_names =
    "hwthread, core, l1cache, l2cache, l3cache, numa, socket and package";

Level parse_level(const std::string& word, std::string_view other_names) {
  static const std::map<std::string, Level> levels{
      {"hwthread", Level::hwthread}, {"core", Level::core},      {"l1cache", Level::l1},
      {"l2cache", Level::l2},        {"l3cache", Level::l3},     {"numa", Level::numa},
      {"socket", Level::package},    {"package", Level::package}};
  const auto found = levels.find(word);
  if (found == levels.end()) {
    fail(ErrorClass::arg, "{} is not one of {}, {}", in_quotes(word), other_names, level_names);
  }
  return found->second;
}

// "socket:PE=2,span" as its parts, of which there is at least one.
std::vector<std::string> parts_of(std::string_view words) {
  std::vector<std::string> parts = split(lower_case(trimmed(words)), ":,");
  if (parts.empty()) parts.emplace_back();
  return parts;
}

void read_map_modifier(Options& options, const std::string& modifier) {
  runtime::BindingSpec& binding = options.job.binding;
  if (modifier.starts_with("pe=")) {
    binding.cores_per_rank = parse_count(modifier.substr(3));
  } else if (modifier == "oversubscribe" || modifier == "nooversubscribe") {
    options.placement.oversubscribe = modifier == "oversubscribe";
  } else if (modifier == "hwtcpus" || modifier == "corecpus") {
    binding.hwthreads_are_cores = modifier == "hwtcpus";
  } else if (modifier == "nolocal") {
    options.avoids_own_host = true;
  } else if (modifier == "span") {
    options.placement.map_by = Order::by_host;
  } else {
    fail(ErrorClass::arg,
         "{} is not one of PE=N, span, nolocal, oversubscribe, nooversubscribe, hwtcpus and "
         "corecpus",
         in_quotes(modifier));
  }
}

void read_ranks_per_resource(Options& options, const std::vector<std::string>& parts) {
  if (parts.size() < 3)
    fail(ErrorClass::arg, "ppr needs a count and a resource, as in ppr:2:socket");
  if (parts[2] == "node") {
    options.placement.ranks_per_host = parse_count(parts[1]);
  } else {
    options.job.binding.ranks_per_object = parse_count(parts[1]);
    options.job.binding.map_by = parse_level(parts[2], "node");
  }
}

// Removes a number and its unit from the front of `rest`. Gives a negative time for anything else.
double take_seconds(std::string_view& rest) {
  static const std::map<std::string_view, double> units{{"ms", 0.001}, {"s", 1},    {"m", 60},
                                                        {"min", 60},   {"h", 3600}, {"d", 86400}};
  double number = 0;
  const auto [end, error] =
      std::from_chars(rest.begin(), rest.end(), number, std::chars_format::fixed);
  rest = {end, rest.end()};
  const std::string_view unit = rest.substr(0, rest.find_first_of("0123456789"));
  rest.remove_prefix(unit.size());
  const auto found = units.find(trimmed(unit));
  return error == std::errc{} && found != units.end() ? number * found->second : -1;
}

// "90" and "1:30:00" with their units spelled out.
std::string with_units(const std::string& time) {
  const auto colons = std::ranges::count(time, ':');
  if (time.find_first_not_of("0123456789.:") != std::string::npos || colons > 2) return time;
  std::string result;
  auto unit = std::string_view("hms").substr(2 - colons).begin();
  for (const char letter : time + ':') result += letter == ':' ? *unit++ : letter;
  return result;
}

}  // namespace

std::uint32_t parse_count(std::string_view words) {
  return parse_number(trimmed(words), 1, runtime::ranks_max);
}

std::optional<std::chrono::milliseconds> parse_duration(std::string_view words) {
  constexpr double seconds_max = 10 * 366 * 86400.0;
  const std::string time = with_units(lower_case(trimmed(words)));
  double seconds = 0;
  for (std::string_view rest = time; !rest.empty();) {
    const double part = take_seconds(rest);
    seconds += part;
    if (std::isnan(part) || part < 0 || seconds > seconds_max) {
      fail(ErrorClass::arg,
           "{} is not a time such as 90, 30s, 10m, 1h30m or 1:30:00, up to ten years",
           in_quotes(words));
    }
  }
  if (seconds == 0) return std::nullopt;
  return std::chrono::milliseconds(std::max(1LL, std::llround(seconds * 1000)));
}

int parse_signal(std::string_view words) {
  constexpr std::array usable{SIGHUP,  SIGINT,  SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM,
                              SIGTERM, SIGTSTP, SIGURG,  SIGXCPU, SIGPWR};
  const std::string typed = lower_case(trimmed(words));
  if (typed == "none") return 0;
  std::vector<std::string_view> names;
  for (const int number : usable) {
    const std::string name = lower_case(names.emplace_back(::sigabbrev_np(number)));
    if (typed == name || typed == "sig" + name || typed == std::to_string(number)) return number;
  }
  fail_choice(words, names);
}

void read_map_by(Options& options, std::string_view words) {
  const std::vector<std::string> parts = parts_of(words);
  options.has_mapping = true;
  if (constexpr std::string_view stem = "rankfile:file="; lower_case(words).starts_with(stem)) {
    return read_rank_file(options, std::string(words.substr(stem.size())));
  }
  std::size_t modifiers = 1;
  if (words.starts_with(':') || parts[0].starts_with("pe=")) {
    modifiers = 0;
  } else if (parts[0] == "ppr") {
    read_ranks_per_resource(options, parts);
    modifiers = 3;
  } else if (parts[0] == "seq") {
    options.follows_host_file = true;
  } else if (parts[0] == "core" && parts.size() == 2 && is_digits(parts[1])) {
    options.job.binding.cores_per_rank = parse_count(parts[modifiers++]);
  } else if (parts[0] == "node" || parts[0] == "slot") {
    options.placement.map_by = parts[0] == "node" ? Order::by_host : Order::by_slot;
  } else {
    options.job.binding.map_by = parse_level(parts[0], "ppr:N:RESOURCE, node, slot, seq");
  }
  for (; modifiers < parts.size(); ++modifiers) read_map_modifier(options, parts[modifiers]);
}

void read_rank_by(Options& options, std::string_view words) {
  using RankOrder = Options::RankOrder;
  const std::vector<std::string> parts = parts_of(words);
  options.placement.rank_by = Order::by_slot;
  for (const std::string& part : parts) {
    if (part == "node" || part == "span") {
      options.placement.rank_by = Order::by_host;
    } else if (part == "fill") {
      options.rank_order = RankOrder::fill;
    } else if (part != "slot") {
      const bool is_small = parse_level(part, "node, slot, fill, span") <= Level::core;
      options.rank_order = is_small ? RankOrder::fill : RankOrder::round_robin;
    }
  }
}

void read_bind_to(Options& options, std::string_view words) {
  runtime::BindingSpec& binding = options.job.binding;
  const std::vector<std::string> parts = parts_of(words);
  if (parts[0] == "user" || parts[0] == "cpu-list") {
    return pass_over_cpu_list(options, text("{} {}", options.flag, parts[0]));
  }
  if (parts[0] == "none" || parts[0] == "board" || parts[0] == "machine") {
    binding.bind_to = Level::none;
  } else {
    binding.bind_to = parts[0] == "rr" ? Level::hwthread : parse_level(parts[0], "none");
  }
  const bool is_small = binding.bind_to == Level::core || binding.bind_to == Level::hwthread;
  for (std::size_t index = 1; index < parts.size(); ++index) {
    const std::string& modifier = parts[index];
    if (is_small && is_digits(modifier)) {
      binding.cores_per_rank = parse_count(modifier);
    } else if (modifier != "overload-allowed" && modifier != "if-supported") {
      fail(ErrorClass::arg, "{} is not overload-allowed, if-supported or a number of cores",
           in_quotes(modifier));
    }
  }
}

void pass_over(Options& options, std::string_view what, std::string_view instead) {
  options.warnings.insert(text("{} is not honoured: {}", what, instead));
}

void pass_over_cpu_list(Options& options, std::string_view what) {
  options.job.binding.bind_to = Level::none;
  pass_over(
      options, what,
      "Shoal takes no list of CPUs, so it leaves the ranks unbound; use --map-by and --bind-to");
}

void fail_choice(std::string_view word, const std::vector<std::string_view>& names) {
  std::string list;
  for (std::size_t index = 0; index < names.size(); ++index) {
    if (index > 0) list += index + 1 == names.size() ? " and " : ", ";
    list += names[index];
  }
  fail(ErrorClass::arg, "{} is not one of {}", in_quotes(word), list);
}

}  // namespace shoal::cli
