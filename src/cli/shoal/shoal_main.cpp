#include <csignal>
#include <cstdlib>

#include "base/words.hpp"
#include "cli/shoal/commands.hpp"
#include "cli/shoal/output.hpp"

namespace {

using namespace shoal::cli;

constexpr int usage_status = 2;

int run_command(const Invocation& invocation) {
  if (!invocation.printout.empty()) {
    print(invocation.printout);
  } else if (invocation.command == "restart") {
    restart_job(invocation);
  } else if (invocation.command == "ps") {
    list_jobs(invocation);
  } else if (invocation.command == "status") {
    show_status(invocation);
  } else if (invocation.command == "events") {
    show_events(invocation);
  } else if (invocation.command == "why") {
    show_why(invocation);
  } else if (invocation.command == "lend") {
    lend_hosts(invocation);
  } else if (invocation.command == "info") {
    show_info(invocation);
  } else if (invocation.command == "top") {
    show_top(invocation);
  } else if (invocation.command == "doctor") {
    show_diagnoses(invocation);
  } else if (invocation.command == "help") {
    show_tables(invocation);
  } else {
    run_operation(invocation);
  }
  return EXIT_SUCCESS;
}

}  // namespace

int main(int argc, char** argv) {
  Invocation invocation;
  try {
    read_invocation({argv + 1, argv + argc}, invocation);
    return run_command(invocation);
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
