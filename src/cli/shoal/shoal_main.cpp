#include <csignal>
#include <cstdlib>
#include <map>

#include "base/words.hpp"
#include "cli/shoal/commands.hpp"
#include "cli/shoal/output.hpp"

namespace {

using namespace shoal::cli;

constexpr int usage_status = 2;

void run_command(const Invocation& invocation) {
  // All others change a running job.
  static const std::map<std::string_view, void (*)(const Invocation&)> commands{
      {"ps", list_jobs},       {"status", show_status}, {"top", show_top},
      {"events", show_events}, {"why", show_why},       {"restart", restart_job},
      {"lend", lend_hosts},    {"info", show_info},     {"doctor", show_diagnoses},
      {"help", show_tables}};
  if (!invocation.printout.empty()) return print(invocation.printout);
  const auto found = commands.find(invocation.command);
  (found == commands.end() ? run_operation : found->second)(invocation);
}

}  // namespace

int main(int argc, char** argv) {
  Invocation invocation;
  try {
    read_invocation({argv + 1, argv + argc}, invocation);
    run_command(invocation);
    return EXIT_SUCCESS;
  } catch (const Failure& failure) {
    print_failure(invocation, failure);
    // Only a death by the signal makes a shell leave its loop.
    if (failure.signal != 0) std::raise(failure.signal);
    return failure.kind == "usage" ? usage_status : EXIT_FAILURE;
  } catch (const std::exception& error) {
    print_failure(invocation, Failure("failed", shoal::split(error.what(), "\n")));
    return EXIT_FAILURE;
  }
}
