// simulator FIRST_SEED [COUNT]: runs the real engine and the real operations in seeded, simulated
// jobs. A single seed is traced.

#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <string>

#include "base/words.hpp"
#include "chance.hpp"
#include "run.hpp"

namespace {

constexpr std::uint64_t seeds_to_reach_them = 5000;
constexpr std::array cases_to_reach{"detaches at random",
                                    "valves opened",
                                    "sends cancelled",
                                    "sends to a dead rank",
                                    "verdicts",
                                    "partitions healed in time",
                                    "hosts cut off",
                                    "frozen hosts given up",
                                    "callbacks overdue",
                                    "events 'paused'",
                                    "events 'notified'",
                                    "events 'moved'",
                                    "events 'checkpointed'",
                                    "events 'restarted'",
                                    "events 'spawned'",
                                    "events 'grown'",
                                    "events 'drained'",
                                    "events 'resized'",
                                    "events 'replaced'",
                                    "handovers with unmatched messages",
                                    "faults in spawn start",
                                    "faults in grow freeze",
                                    "faults in drain commit",
                                    "faults in drain release",
                                    "faults in resize start",
                                    "faults in resize ask",
                                    "faults in resize settle",
                                    "faults in replace start",
                                    "faults in replace ask",
                                    "faults in replace copy",
                                    "faults in replace commit",
                                    "faults in pause pause",
                                    "faults in resume resume",
                                    "faults in move launch",
                                    "faults in move widen",
                                    "faults in move expect",
                                    "faults in move check",
                                    "faults in move copy",
                                    "faults in move freeze",
                                    "faults in move commit",
                                    "faults in move resume",
                                    "faults in move undo",
                                    "faults in checkpoint open",
                                    "faults in checkpoint check",
                                    "faults in checkpoint freeze",
                                    "faults in checkpoint write",
                                    "faults in checkpoint commit",
                                    "faults in checkpoint resume",
                                    "faults in restart restore",
                                    "faults in restart rewind",
                                    "faults in restart resume"};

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
    sim::run_seed(seed, seen, count == 1);
  }
  last_words.clear();
  std::puts(text("{} seeds passed", count).c_str());
  for (const auto& [what, times] : seen) std::puts(text("{:10} {}", times, what).c_str());
  for (const char* what : cases_to_reach) {
    sim::require(count < seeds_to_reach_them || seen.contains(what), "no seed had {}", what);
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n%s", error.what(), last_words.c_str());
  return 1;
}
