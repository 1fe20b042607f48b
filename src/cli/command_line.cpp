#include "cli/command_line.hpp"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "base/error.hpp"
#include "base/words.hpp"
#include "cli/spelling.hpp"

namespace shoal::cli {
namespace {

constexpr std::size_t programs_max = 1 << 16;

std::string_view without_dashes(std::string_view name) {
  return name.substr(name.starts_with("--") ? 2 : 1);
}

std::string nearest_name(std::string_view name) {
  const std::string typed = lower_case(name.substr(0, 64));
  std::string nearest;
  std::size_t least = SIZE_MAX;
  for (const Flag& flag : flag_table()) {
    for (const std::string& known : split(flag.names, " ")) {
      const std::string bare = lower_case(without_dashes(known));
      // An abbreviation is nearer than its missing letters suggest.
      const bool abbreviates = typed.size() >= 3 && bare.starts_with(typed);
      const std::size_t distance =
          abbreviates && bare != typed ? 1 : 2 * edit_distance(typed, bare);
      if (distance < least) {
        least = distance;
        nearest = known;
      }
    }
  }
  return nearest;
}

const Flag& flag_named(std::string_view name) {
  static const auto flags = [] {
    std::map<std::string, const Flag*, std::less<>> by_name;
    for (const Flag& flag : flag_table()) {
      for (const std::string& known : split(flag.names, " "))
        by_name.emplace(without_dashes(known), &flag);
    }
    return by_name;
  }();
  const auto found = flags.find(without_dashes(name));
  if (found != flags.end()) return *found->second;
  const std::size_t digits = name.find_last_not_of("0123456789") + 1;
  const bool lacks_space =
      digits < name.size() && flags.contains(without_dashes(name.substr(0, digits)));
  fail(ErrorClass::arg, "unknown flag {}; did you mean {}? (--help lists them)", in_quotes(name),
       lacks_space ? text("{} {}", name.substr(0, digits), name.substr(digits))
                   : nearest_name(without_dashes(name)));
}

bool is_among(const Flag& flag, std::span<const std::string_view> names) {
  return std::ranges::any_of(names,
                             [&](std::string_view name) { return &flag_named(name) == &flag; });
}

std::string help_line(const Flag& flag) {
  constexpr std::size_t column = 28;
  if (flag.help.empty()) return {};
  std::string usage;
  for (const std::string& name : split(flag.names, " "))
    usage += (usage.empty() ? "  " : ", ") + name;
  if (!flag.values.empty()) usage += text(" {}", flag.values);
  if (usage.size() + 2 > column) return text("{}\n{:{}}{}\n", usage, "", column, flag.help);
  return text("{:{}}{}\n", usage, column, flag.help);
}

class Parser {
 public:
  explicit Parser(Words words, Options options = {})
      : words_(std::move(words)), options_(std::move(options)) {}

  Options parse_flags(std::span<const std::string_view> allowed, std::string_view refusal) && {
    while (!words_.empty()) {
      const std::string name = words_.front().substr(0, words_.front().find('='));
      if (name.size() < 2 || name[0] != '-') {
        fail(ErrorClass::arg, "{} is not a flag; leave out the program, which the checkpoint holds",
             in_quotes(words_.front()));
      }
      if (!is_among(flag_named(name), allowed)) fail(ErrorClass::arg, "{}: {}", name, refusal);
      read_flag();
    }
    return std::move(options_);
  }

  Options parse() && {
    while (!words_.empty()) {
      if (words_.front() == ":") {
        words_.pop_front();
        start_next_program();
      } else if (words_.front() == "--" || words_.front().size() < 2 || words_.front()[0] != '-') {
        read_command();
      } else {
        read_flag();
        if (options_.action == Options::Action::help ||
            options_.action == Options::Action::version) {
          return std::move(options_);
        }
      }
    }
    require_command();
    return std::move(options_);
  }

 private:
  void read_flag() {
    const std::string word = take(words_);
    const std::size_t equals = word.find('=');
    const std::string name = word.substr(0, equals);
    const Flag& flag = flag_named(name);
    if (equals != std::string::npos) {
      if (flag.values.empty()) fail(ErrorClass::arg, "{} takes no value", name);
      words_.push_front(word.substr(equals + 1));
    }
    // A file that named itself would never end.
    if (&flag == &flag_named("-configfile") && std::exchange(has_config_file_, true)) {
      fail(ErrorClass::arg, "{} can be given only once", name);
    }
    if (!flag.values.empty() && words_.empty()) {
      fail(ErrorClass::arg, "{} needs a value: {}", name, flag.values);
    }
    options_.flag = name;
    try {
      flag.apply(options_, words_);
    } catch (const Error& error) {
      if (flag.values == "FILE") throw;  // the message names the file and the line
      fail(error.error_class(), "{}: {}", name, error.what());
    }
  }

  void read_command() {
    if (words_.front() == "--") words_.pop_front();
    while (!words_.empty() && words_.front() != ":")
      options_.program().command.push_back(take(words_));
  }

  void start_next_program() {
    // A config file may open with lines that hold only flags for the whole job.
    const ProgramOptions& last = options_.program();
    if (has_config_file_ && last.command.empty() && last.demand.ranks == 0) return;
    require_command();
    if (options_.programs.size() == programs_max) {
      fail(ErrorClass::arg, "a job has at most {} programs", programs_max);
    }
    options_.programs.emplace_back();
  }

  void require_command() {
    const std::vector<std::string>& command = options_.program().command;
    if (!command.empty() && !command.front().empty()) return;
    if (options_.programs.size() > 1) fail(ErrorClass::arg, "no program is given after ':'");
    fail(ErrorClass::arg, "no program is given; try 'mpiexec -n 4 PROGRAM', or --help");
  }

  Words words_;
  Options options_;
  bool has_config_file_ = false;
};

}  // namespace

Options parse_command_line(Words words) { return Parser(std::move(words)).parse(); }

Options parse_flags(Words words, Options options, std::span<const std::string_view> allowed,
                    std::string_view refusal) {
  return Parser(std::move(words), std::move(options)).parse_flags(allowed, refusal);
}

std::string help_text() {
  std::string help =
      "Usage: mpiexec [FLAGS] PROGRAM [ARGUMENTS] [: [FLAGS] PROGRAM [ARGUMENTS]]...\n"
      "Starts an MPI job. A flag takes one dash or two, and its value after a space or '='.\n\n";
  for (const Flag& flag : flag_table()) help += help_line(flag);
  return help;
}

std::string help_for(std::span<const std::string_view> names) {
  std::string help;
  for (const std::string_view name : names) help += help_line(flag_named(name));
  return help;
}

}  // namespace shoal::cli
