#include "cli/foreign_values.hpp"

#include "base/error.hpp"
#include "cli/flag_values.hpp"

namespace shoal::cli {
namespace {

using PinLevel = runtime::BindingSpec::Level;

// "name=value", with the name in lower case.
std::pair<std::string, std::string> name_and_value(const std::string& words) {
  const std::size_t equals = words.find('=');
  return {lower_case(trimmed(words.substr(0, equals))),
          equals == std::string::npos ? "" : words.substr(equals + 1)};
}

}  // namespace

bool parse_switch(std::string_view words) {
  return choose<bool>(trimmed(words), {{"1", true},
                                       {"on", true},
                                       {"yes", true},
                                       {"true", true},
                                       {"enable", true},
                                       {"0", false},
                                       {"off", false},
                                       {"no", false},
                                       {"false", false},
                                       {"disable", false}});
}

void read_pin(Options& options, std::string_view words) {
  if (!parse_switch(words)) options.job.binding.bind_to = PinLevel::none;
}

void read_pin_domain(Options& options, std::string_view words) {
  if (words.starts_with('[')) return pass_over_cpu_list(options, options.flag);
  const std::vector<std::string> parts = split(lower_case(words), ":, ");
  const std::string shape = parts.empty() ? "" : parts.front();
  if (parts.size() > 1 && parts[1] != "compact" && parts[1] != "platform") {
    pass_over(options, text("{} in {}", in_quotes(parts[1]), options.flag),
              "a rank's cores lie side by side");
  }
  if (shape == "omp") {
    options.domain = {options.flag, 0};
  } else if (is_digits(shape)) {
    options.domain = {options.flag, parse_count(shape)};
  } else {
    options.job.binding.bind_to = choose<PinLevel>(shape, {{"auto", PinLevel::automatic},
                                                           {"node", PinLevel::none},
                                                           {"core", PinLevel::core},
                                                           {"cache1", PinLevel::l1},
                                                           {"cache2", PinLevel::l2},
                                                           {"cache3", PinLevel::l3},
                                                           {"cache", PinLevel::l3},
                                                           {"numa", PinLevel::numa},
                                                           {"sock", PinLevel::package},
                                                           {"socket", PinLevel::package}});
  }
}

void read_pin_order(Options& options, std::string_view words) {
  using RankOrder = Options::RankOrder;
  const auto order = choose<RankOrder>(trimmed(words), {{"compact", RankOrder::unsaid},
                                                        {"range", RankOrder::unsaid},
                                                        {"scatter", RankOrder::round_robin},
                                                        {"bunch", RankOrder::fill},
                                                        {"spread", RankOrder::fill}});
  runtime::BindingSpec& binding = options.job.binding;
  if (order == RankOrder::unsaid || binding.map_by != PinLevel::automatic) return;
  // Ranks go round any larger objects that they are bound to.
  if (binding.bind_to <= PinLevel::core) binding.map_by = PinLevel::package;
  if (options.rank_order == RankOrder::unsaid) options.rank_order = order;
}

void read_processor_list(Options& options, std::string_view words) {
  static const std::map<std::string, PinLevel> sets{
      {"all", PinLevel::hwthread}, {"allcores", PinLevel::core}, {"allsocks", PinLevel::package}};
  const std::vector<std::string> parts = split(lower_case(words), ":, ");
  PinLevel level = PinLevel::core;
  for (const std::string& part : parts) {
    if (sets.contains(part)) {
      level = sets.at(part);
    } else if (part.starts_with("map=")) {
      read_pin_order(options, part.substr(4));
    } else {
      return pass_over_cpu_list(options, options.flag);
    }
  }
  options.job.binding.bind_to = level;
}

void read_binding(Options& options, std::string_view words) {
  if (words.find('=') == std::string_view::npos) return read_bind_to(options, words);
  bool pins = true;
  for (const std::string& setting : split(words, ";")) {
    const auto [name, value] = name_and_value(setting);
    if (name == "pin") {
      pins = parse_switch(value);
    } else if (name == "domain") {
      read_pin_domain(options, value);
    } else if (name == "order") {
      read_pin_order(options, value);
    } else if (name == "map") {
      read_processor_list(options, value.find_first_of("0123456789") == 0 ? value : "map=" + value);
    } else if (name == "cell") {
      options.job.binding.hwthreads_are_cores =
          choose<bool>(value, {{"unit", true}, {"core", false}});
    } else {
      fail_choice(name, {"pin", "domain", "order", "map", "cell"});
    }
  }
  if (!pins) options.job.binding.bind_to = PinLevel::none;
}

void read_cpu_bind(Options& options, std::string_view words) {
  runtime::BindingSpec& binding = options.job.binding;
  if (constexpr std::string_view verbose = "verbose"; words.starts_with(verbose)) {
    binding.report = true;
    if (words == verbose) return;
    words.remove_prefix(verbose.size() + 1);
  }
  if (words.starts_with("list:") || words.starts_with("mask:")) {
    return pass_over_cpu_list(options, options.flag);
  }
  binding.bind_to = choose<PinLevel>(words, {{"none", PinLevel::none},
                                             {"depth", PinLevel::automatic},
                                             {"thread", PinLevel::hwthread},
                                             {"core", PinLevel::core},
                                             {"numa", PinLevel::numa},
                                             {"socket", PinLevel::package}});
  if (binding.bind_to == PinLevel::automatic && !options.domain) options.domain = {options.flag, 1};
}

void read_depth(Options& options, std::string_view words) {
  options.domain = {options.flag, parse_count(words)};
}

void read_display(Options& options, std::string_view words) {
  for (const std::string& what : split(words, ",")) {
    const bool is_binding = choose<bool>(
        what, {{"map", false}, {"allocation", false}, {"bind", true}, {"bindings", true}});
    (is_binding ? options.job.binding.report : options.display_map) = true;
  }
}

void read_output(Options& options, std::string_view words) {
  for (const std::string& directive : split(words, ",")) {
    const auto [name, value] = name_and_value(directive);
    if (name == "tag") {
      options.job.output.label = runtime::OutputSpec::Label::tagged;
    } else if (name == "merge" || name == "merge-stderr-to-stdout") {
      options.merges_output = true;
    } else if (name == "timestamp" || name == "dir" || name == "directory" || name == "file") {
      pass_over(options, text("{} {}", options.flag, name),
                name == "timestamp" ? no_timestamps : no_output_files);
    } else {
      fail_choice(name, {"tag", "merge", "timestamp", "dir=DIR", "file=NAME"});
    }
  }
}

}  // namespace shoal::cli
