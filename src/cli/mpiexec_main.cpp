#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "base/version.hpp"
#include "cli/adopt.hpp"
#include "cli/command_line.hpp"
#include "cli/job_builder.hpp"
#include "cli/restart.hpp"
#include "control/adoption.hpp"
#include "runtime/coordinator.hpp"
#include "runtime/daemon/rank_starter.hpp"

namespace {

int print(const std::string& lines) {
  if (std::fputs(lines.c_str(), stdout) < 0 || std::fflush(stdout) != 0) {
    shoal::fail_with_errno("cannot write to standard output");
  }
  return EXIT_SUCCESS;
}

}  // namespace

int main(int argc, char** argv) try {
  using namespace shoal;
  using Action = cli::Options::Action;
  cli::Words words(argv + 1, argv + argc);
  if (words.size() == 1 && words.front() == control::adopt_flag) return cli::adopt_ranks();
  const bool restarts = !words.empty() && words.front() == cli::restart_flag;
  cli::Options options =
      restarts ? cli::read_restart(std::move(words)) : cli::parse_command_line(std::move(words));
  const Action action = options.action;
  if (action == Action::help) return print(cli::help_text());
  if (action == Action::version) return print(text("mpiexec (Shoal) {}\n", version()));

  if (options.merges_output) ::dup2(STDOUT_FILENO, STDERR_FILENO);
  const bool display_map = options.display_map;
  const runtime::JobSpec job =
      (restarts ? cli::rebuild_job : cli::build_job)(std::move(options), cli::own_surroundings());
  if (action == Action::dry_run) return print(cli::describe_placement(job));
  if (display_map) std::fputs(cli::describe_placement(job).c_str(), stderr);
  return runtime::run_job(job);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s: %s\n", program_invocation_short_name, shoal::cause_of(error).c_str());
  const auto* const refusal = dynamic_cast<const shoal::runtime::CannotRun*>(&error);
  return refusal ? refusal->status : EXIT_FAILURE;
}
