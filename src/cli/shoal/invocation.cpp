// The only file that includes CLI11, which is slow to compile.
#include "cli/shoal/invocation.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <array>
#include <charconv>
#include <filesystem>

#include "base/error.hpp"
#include "base/version.hpp"
#include "base/words.hpp"
#include "cli/flag_values.hpp"
#include "cli/shoal/failure.hpp"
#include "cli/spelling.hpp"
#include "runtime/commands/rank_ranges.hpp"
#include "runtime/host_list.hpp"

namespace shoal::cli {
namespace {

struct CommandInfo {
  std::string_view name;
  std::string_view arguments;
  std::string_view effect;
};

constexpr auto command_table = std::to_array<CommandInfo>({
    {"ps", "[--all]", "List your jobs on this host"},
    {"status", "JOB [--all]", "Show a job's hosts, ranks, queues and pools"},
    {"top", "[JOB] [--once]", "Watch time in MPI, traffic and queues"},
    {"events", "JOB [--follow]", "Show what happened to a job"},
    {"why", "JOB [--all]", "Show who waits for whom, and name a deadlock"},
    {"pause", "JOB", "Stop all of a job's communication"},
    {"resume", "JOB", "Let a paused job communicate again"},
    {"notify", "JOB TAG [TEXT]", "Run each rank's callback for TAG"},
    {"move", "JOB RANK... --to HOST [--dry-run]", "Move live ranks to another host of the job"},
    {"checkpoint", "JOB DIR [--stop] [--dry-run]", "Save a job in a folder"},
    {"restart", "DIR [mpiexec's host flags]", "Run on from a checkpoint, in the foreground"},
    {"grow", "JOB HOST[:SLOTS]... [--rebalance]", "Add hosts to a job"},
    {"drain", "JOB HOST... [--release] [--dry-run]",
     "Move the ranks off hosts, and give those back"},
    {"lend", "JOB [--idle | --rebalance]", "Add this allocation's hosts until they are recalled"},
    {"resize", "JOB N", "Ask a malleable program to use N ranks"},
    {"shrink", "JOB HOST...", "Ask it to give up those hosts' ranks, and the hosts"},
    {"replace", "JOB RANK [--to HOST] [-- PROG...]", "Let a new process take over a rank"},
    {"info", "", "Show the version, transports and settings"},
    {"doctor", "", "Say what this host lacks, and what to do about it"},
});

std::string synopsis(const CommandInfo& command) {
  return std::string(trimmed(text("{} {}", command.name, command.arguments)));
}

std::string overview() {
  std::string lines = "Usage: shoal COMMAND ...\n\n";
  for (const CommandInfo& command : command_table) {
    lines += text("  {:<43}{}\n", synopsis(command), command.effect);
  }
  return lines +
         "\nJOB is a job's name or its id, as `shoal ps` shows them.\n"
         "Each command takes --json, --progress and --help.\n";
}

const CommandInfo& find_command(const std::string& name) {
  const auto& nearest = *std::ranges::min_element(
      command_table, {}, [&](const CommandInfo& one) { return edit_distance(name, one.name); });
  if (nearest.name == name) return nearest;
  const bool starts = name == "run" || name == "start";
  if (starts || name == "kill" || name == "stop" || name == "cancel") {
    throw Failure(
        "usage",
        {text("there is no command {}; {}", in_quotes(name),
              starts ? "`mpiexec -n 4 PROGRAM` starts a job"
                     : "to end a job, `kill` its mpiexec, or use `shoal checkpoint --stop`")});
  }
  throw Failure("usage", {text("there is no command {}; {}", in_quotes(name),
                               edit_distance(name, nearest.name) <= 2
                                   ? text("did you mean '{}'?", nearest.name)
                                   : "`shoal --help` lists them")});
}

int parse_tag(std::string_view words) {
  int tag = 0;
  const auto [end, error] = std::from_chars(words.begin(), words.end(), tag);
  if (error != std::errc{} || end != words.end()) {
    fail(ErrorClass::arg, "the tag {} is not a whole number of 32 bits", in_quotes(words));
  }
  return tag;
}

// The words stay as they were typed: CLI11's conversions give some of them a meaning.
CLI::Option* add_words(CLI::App& app, const std::string& name, const std::string& help,
                       const std::function<void(const std::string&)>& store) {
  const auto store_each = [store](const CLI::results_t& words) {
    std::ranges::for_each(words, store);
    return true;
  };
  return app.add_option(name, store_each, help)->required();
}

void add_time(CLI::App& app, const std::string& name, const std::string& help,
              std::uint32_t& seconds, std::uint32_t meaning_of_zero) {
  add_words(app, name, help,
            [&seconds, meaning_of_zero](const std::string& time) {
              const auto whole = std::chrono::ceil<std::chrono::seconds>(
                  parse_duration(time).value_or(std::chrono::seconds(meaning_of_zero)));
              seconds = std::min<std::int64_t>(whole.count(), INT_MAX);
            })
      ->type_name("TIME")
      ->required(false);
}

// Those of the commands that change a job's hosts or ranks.
void add_reshaping_arguments(CLI::App& app, Invocation& to) {
  using Words = const std::string&;
  const std::string& name = to.command;
  if (name == "grow" || name == "drain" || name == "shrink") {
    add_words(app, "HOST",
              name == "grow" ? "Names, each with :SLOTS or one slot" : "Hosts of the job",
              [&](Words hosts) { to.hosts += (to.hosts.empty() ? "" : ",") + hosts; })
        ->expected(1, -1)
        ->allow_extra_args();
  }
  if (name == "grow") app.add_flag("--rebalance", to.rebalance, "Move ranks onto the new hosts");
  if (name == "resize") {
    add_words(app, "N", "The number of ranks",
              [&](Words size) { to.number = parse_number(size, 1, INT_MAX); });
  }
  if (name == "replace") {
    add_words(app, "RANK", "Its job-wide number; another program and its arguments may follow --",
              [&](Words rank) { to.number = parse_number(rank, 0, INT_MAX); });
    add_words(app, "--to", "A host of the job; by default a standby's, or the rank's own",
              [&](Words host) { to.host = host; })
        ->type_name("HOST")
        ->required(false);
  }
  if (name == "resize" || name == "shrink" || name == "replace") {
    add_time(app, "--timeout", "For the program to take it up, such as 90s or 5m", to.timeout_s,
             INT_MAX);
  }
  if (name == "drain") {
    app.add_flag("--release", to.release, "Also return the hosts to their resource manager");
  }
  if (name == "lend") {
    app.add_flag("--idle", to.idle, "Put no rank there")
        ->excludes(app.add_flag("--rebalance", to.rebalance,
                                "Move ranks, even if the program can be resized"));
    to.timeout_s = 10;
    add_time(app, "--timeout", "For the program to shrink, before ranks are moved instead; 10s",
             to.timeout_s, INT_MAX);
    add_time(app, "--margin", "Recall the hosts this long before the time limit; 60s", to.margin_s,
             0);
  }
}

void add_top_arguments(CLI::App& app, Invocation& to) {
  using namespace std::chrono_literals;
  using Words = const std::string&;
  add_words(app, "JOB", "The job's name or id; by default your first job", [&](Words job) {
    to.job = job;
  })->required(false);
  app.add_flag("--once", to.once, "Print one screen, as it does without a terminal");
  add_words(app, "--interval", "Between two looks, from 100ms to 10s; 1s",
            [&](Words time) {
              to.interval = parse_duration(time).value_or(0ms);
              if (to.interval < 100ms || to.interval > 10s) {
                fail(ErrorClass::arg, "--interval: {} is not from 100ms to 10s", in_quotes(time));
              }
            })
      ->type_name("TIME")
      ->required(false);
}

void add_arguments(CLI::App& app, Invocation& to) {
  using Words = const std::string&;
  const std::string& name = to.command;
  app.add_flag("--json", to.json, "Print JSON, for a failure too");
  app.add_flag("--progress", to.progress, "Print each step to standard error as a line");
  if (name == "ps")
    app.add_flag("-a,--all", to.all, "Also those that have left a card on other hosts");
  if (name == "top") add_top_arguments(app, to);
  if (name == "ps" || name == "top" || name == "info" || name == "doctor") return;
  add_words(app, "JOB", "The job's name or id", [&](Words job) { to.job = job; });
  if (name == "status") {
    app.add_flag("-a,--all", to.all, "List every host and rank of a large job");
  } else if (name == "why") {
    app.add_flag("-a,--all", to.all, "List every group of ranks");
  } else if (name == "events") {
    app.add_flag("-f,--follow", to.follow, "Go on until the job ends");
  } else if (name == "notify") {
    add_words(app, "TAG", "As given to Shoal_On_notice",
              [&](Words tag) { to.tag = parse_tag(tag); });
    add_words(app, "TEXT", "The callback's data; put -- before one that begins with a dash",
              [&](Words notice) { to.notice = notice; })
        ->required(false);
  } else if (name == "move") {
    add_words(app, "RANK", "Numbers, lists and ranges, such as 3 0,2 8-11",
              [&](Words ranks) { to.ranks += (to.ranks.empty() ? "" : ",") + ranks; })
        ->expected(1, -1)
        ->allow_extra_args();
    add_words(app, "--to", "A host of the job", [&](Words host) {
      to.host = host;
    })->type_name("HOST");
  } else if (name == "checkpoint") {
    add_words(app, "DIR", "The folder, which is made if it is missing",
              [&](Words folder) { to.folder = absolute_folder(folder); });
    app.add_flag("--stop", to.stop, "End the job once it is saved; mpiexec exits with 75");
  }
  add_reshaping_arguments(app, to);
  if (name == "move" || name == "checkpoint" || name == "drain") {
    app.add_flag("--dry-run", to.dry_run, "Only say what would stand in the way");
  }
}

void read_arguments(const CommandInfo& command, std::vector<std::string> words, Invocation& to) {
  CLI::App app(std::string(command.effect), "shoal " + to.command);
  add_arguments(app, to);
  if (const auto dashes = std::ranges::find(words, "--");
      to.command == "replace" && dashes != words.end()) {
    to.words.assign(dashes + 1, words.end());
    words.erase(dashes, words.end());
    if (to.words.empty() || to.words.front().empty()) {
      throw Failure("usage", {"a program must follow --", "usage: shoal " + synopsis(command)});
    }
  }
  std::ranges::reverse(words);
  try {
    app.parse(words);
    if (to.command == "move") runtime::parse_rank_ranges(to.ranks, 0);
    if (to.command == "grow" || to.command == "drain" || to.command == "shrink") {
      runtime::hosts_in(to.hosts);
    }
  } catch (const CLI::CallForHelp&) {
    to.printout = app.help();
  } catch (const std::runtime_error& error) {
    throw Failure("usage", {error.what(), "usage: shoal " + synopsis(command)});
  }
}

}  // namespace

std::vector<CommandHelp> help_for_commands() {
  std::vector<CommandHelp> all;
  for (const CommandInfo& command : command_table) {
    CommandHelp& help =
        all.emplace_back(CommandHelp{synopsis(command), std::string(command.effect), {}});
    if (command.name == "restart") continue;
    Invocation unused;
    unused.command = command.name;
    CLI::App app;
    add_arguments(app, unused);
    for (const CLI::Option* option : app.get_options()) {
      std::string usage = option->get_name();
      if (usage == "--help" || usage == "--json" || usage == "--progress") continue;
      if (option->nonpositional() && option->get_items_expected_max() > 0) {
        usage += ' ' + option->get_type_name();
      }
      help.arguments.push_back({usage, option->get_description()});
    }
  }
  return all;
}

// ".." stays, for it may follow a symbolic link.
std::string absolute_folder(const std::string& words) {
  if (words.empty()) fail(ErrorClass::arg, "the folder's name is empty");
  std::error_code error;
  std::filesystem::path folder;
  for (const std::filesystem::path& part : std::filesystem::absolute(words, error)) {
    if (!part.empty() && part != ".") folder /= part;
  }
  if (error) fail(ErrorClass::arg, "cannot find the current folder: {}", error.message());
  return folder;
}

void read_invocation(std::vector<std::string> words, Invocation& invocation) {
  const auto end_of_flags = std::ranges::find(words, "--");
  const auto has = [&](const char* flag) {
    return std::find(words.begin(), end_of_flags, flag) != end_of_flags;
  };
  invocation.json = has("--json");
  const auto name = std::ranges::find_if(
      words, [](const std::string& word) { return word != "--json" && word != "--progress"; });
  if (name == words.end()) {
    throw Failure("usage", {"a command is needed; `shoal --help` lists them"});
  }
  if (*name == "--version" || *name == "-V") {
    invocation.printout = text("shoal (Shoal) {}\n", version());
  } else if (*name == "help" && invocation.json && words.size() == 2) {
    invocation.command = "help";
  } else if (*name == "help" && name + 1 != words.end() && name[1] != "help") {
    read_invocation({name[1], "--help"}, invocation);
  } else if (*name == "--help" || *name == "-h" || *name == "help") {
    invocation.printout = overview();
  } else {
    const CommandInfo& command = find_command(*name);
    invocation.command = command.name;
    words.erase(name);
    if (command.name != "restart") return read_arguments(command, std::move(words), invocation);
    invocation.words = std::move(words);
  }
}

}  // namespace shoal::cli
