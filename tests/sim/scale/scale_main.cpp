// scale_simulator RANKS...: runs the same job at each size, and prints what it costs for each rank.
// It fails if any such cost is much higher than at the first size.
#include <array>
#include <cstdio>
#include <string>

#include "base/words.hpp"
#include "chance.hpp"
#include "large_job.hpp"

namespace shoal::sim {
namespace {

struct Cost {
  const char* title;
  std::uint64_t (*of)(const Phase& phase);
  // Larger numbers take more bytes in a message, and containers grow in leaps.
  double growth_max;
};

constexpr std::array<Cost, 7> costs{{
    {"messages at mpiexec", [](const Phase& phase) { return phase.at_coordinator.messages; }, 1.2},
    {"their bytes", [](const Phase& phase) { return phase.at_coordinator.bytes; }, 1.5},
    {"messages at the rank", [](const Phase& phase) { return phase.at_ranks.messages; }, 1.2},
    {"their bytes", [](const Phase& phase) { return phase.at_ranks.bytes; }, 1.5},
    {"bytes that mpiexec allocates",
     [](const Phase& phase) { return phase.coordinator_allocated_bytes; }, 2},
    {"that it then holds", [](const Phase& phase) { return phase.coordinator_held_bytes; }, 1.5},
    {"that the rank holds", [](const Phase& phase) { return phase.ranks_held_bytes; }, 1.05},
}};

// Prints a Markdown table, and gives a line for each cost that has grown.
std::string compare_sizes(const std::vector<int>& sizes, Order order) {
  const char* const order_name = order == Order::by_slot ? "by slot" : "by host";
  std::vector<std::vector<Phase>> runs;
  runs.reserve(sizes.size());
  for (const int ranks : sizes) runs.push_back(run_large_job(ranks, order));

  std::string table = text("For each rank, placed {}:\n\n| phase | ranks |", order_name);
  for (const Cost& cost : costs) table += text(" {} |", cost.title);
  table += "\n|---|--:|";
  for (std::size_t column = 0; column < costs.size(); ++column) table += "--:|";
  std::string complaints;
  for (std::size_t phase = 0; phase < runs[0].size(); ++phase) {
    const char* const name = runs[0][phase].name;
    for (std::size_t run = 0; run < runs.size(); ++run) {
      table += text("\n| {} | {} |", run == 0 ? name : "", sizes[run]);
      for (const Cost& cost : costs) {
        const double first = static_cast<double>(cost.of(runs[0][phase])) / sizes[0];
        const double value = static_cast<double>(cost.of(runs[run][phase])) / sizes[run];
        table += text(" {:.{}f} |", value, value < 100 ? 1 : 0);
        if (value <= first * cost.growth_max) continue;
        complaints += text("{}, {}: '{}' grows from {:.1f} to {:.1f} at {} ranks\n", order_name,
                           name, cost.title, first, value, sizes[run]);
      }
    }
  }
  std::puts((table + '\n').c_str());
  return complaints;
}

}  // namespace
}  // namespace shoal::sim

int main(int argc, char** argv) try {
  using namespace shoal::sim;
  constexpr int step = slots_of_a_host * hosts_per_drained_host;
  require(argc > 1, "usage: scale_simulator RANKS...");
  std::vector<int> sizes;
  for (int word = 1; word < argc; ++word) {
    sizes.push_back(static_cast<int>(shoal::parse_number(argv[word], step, 500'000)));
    require(sizes.back() % step == 0, "a size must be a multiple of {}", step);
  }
  std::string complaints = compare_sizes(sizes, Order::by_slot);
  complaints += compare_sizes(sizes, Order::by_host);
  require(complaints.empty(), "{}", complaints);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
