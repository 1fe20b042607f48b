// simulator FIRST_SEED [COUNT]: runs the real engine in seeded, simulated jobs.

#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <string>

#include "base/words.hpp"
#include "chance.hpp"
#include "run.hpp"

namespace {

std::string last_words;

void name_the_seed(int signal) {
  [[maybe_unused]] const auto written =
      ::write(STDERR_FILENO, last_words.data(), last_words.size());
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

}  // namespace

// The sanitizers then end in a signal too.
extern "C" [[gnu::visibility("default")]] const char* __asan_default_options() {  // NOLINT
  return "abort_on_error=1";
}

int main(int argc, char** argv) try {
  using namespace shoal;
  sim::require(argc == 2 || argc == 3, "usage: simulator FIRST_SEED [COUNT]");
  const std::uint64_t first = parse_number(argv[1], 0, INT64_MAX);
  const std::uint64_t count = argc == 3 ? parse_number(argv[2], 1, INT64_MAX) : 1;
  for (const int signal : {SIGSEGV, SIGABRT, SIGALRM}) std::signal(signal, name_the_seed);

  sim::Coverage seen;
  for (std::uint64_t seed = first; seed < first + count; ++seed) {
    last_words = text("seed {0} failed; repeat it with: {1} {0}\n", seed, argv[0]);
    ::alarm(120);
    sim::run_seed(seed, seen);
  }
  last_words.clear();
  std::puts(text("{} seeds passed: {} messages, {} channels, {} detaches, {} valves opened, "
                 "{} sends cancelled, {} sends to a dead rank",
                 count, seen.messages, seen.channels, seen.detaches, seen.valves_opened,
                 seen.sends_cancelled, seen.transfers_failed)
                .c_str());
  sim::require(count < 1000 || (seen.detaches > 0 && seen.valves_opened > 0 &&
                                seen.sends_cancelled > 0 && seen.transfers_failed > 0),
               "the seeds did not reach every case");
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n%s", error.what(), last_words.c_str());
  return 1;
}
