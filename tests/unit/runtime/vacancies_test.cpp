#include "runtime/coordinator/operations/vacancies.hpp"

#include <gtest/gtest.h>

#include <random>

namespace shoal::runtime {
namespace {

// The rule as the manual has it.
std::optional<HostId> first_free_or_emptiest(const Vacancies& vacancies, std::uint32_t hosts,
                                             std::uint64_t ranks) {
  std::optional<HostId> best;
  for (std::uint32_t id = 0; id < hosts; ++id) {
    const HostId host{id};
    if (!vacancies.has_room(host, ranks)) continue;
    if (vacancies.free_slots(host) >= ranks) return host;
    if (!best || vacancies.is_emptier(host, ranks, *best, ranks)) best = host;
  }
  return best;
}

TEST(Vacancies, GoToTheFirstFreeSlotsAndThenToTheEmptiestHost) {
  for (unsigned seed = 1; seed <= 300; ++seed) {
    std::mt19937 random(seed);
    const std::uint32_t hosts = 1 + random() % 8;
    Roster roster;
    for (std::uint32_t id = 0; id < hosts; ++id) {
      HostSpec spec{std::to_string(id), static_cast<std::uint32_t>(1 + random() % 6)};
      if (random() % 2 == 0) spec.ranks_max = spec.slots + random() % 6;
      roster.add_host({spec});
    }
    Vacancies vacancies(roster);
    for (int turn = 0; turn < 40; ++turn) {
      const auto host = HostId(random() % hosts);
      if (random() % 8 == 0) vacancies.put(host, vacancies.load(host) > 1 ? -2 : 1);
      const std::uint64_t ranks = 1 + random() % 3;
      const std::optional<HostId> expected = first_free_or_emptiest(vacancies, hosts, ranks);
      ASSERT_EQ(vacancies.take(ranks), expected) << "seed " << seed;
    }
  }
}

}  // namespace
}  // namespace shoal::runtime
