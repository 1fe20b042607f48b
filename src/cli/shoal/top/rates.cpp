#include "cli/shoal/top/rates.hpp"

#include <array>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>

namespace shoal::cli {
namespace {

using nlohmann::json;

constexpr std::array<std::pair<const char*, const char*>, 5> totals_and_rates{{
    {"in_mpi_ns", "in_mpi"},
    {"sent_bytes", "sent_bytes_per_s"},
    {"sent_messages", "sent_messages_per_s"},
    {"received_bytes", "received_bytes_per_s"},
    {"received_messages", "received_messages_per_s"},
}};

// Of one rank, or summed over several.
struct Rates {
  void add(const Rates& other) {
    ranks += other.ranks;
    for (std::size_t index = 0; index < sums.size(); ++index) sums[index] += other.sums[index];
  }

  void store_in(json& object) const {
    for (std::size_t index = 0; index < sums.size(); ++index) {
      const double value = index == 0 ? sums[0] / 1e9 / std::max(ranks, 1) : sums[index];
      object[totals_and_rates[index].second] = ranks == 0 ? json() : json(value);
    }
  }

  int ranks = 0;
  std::array<double, totals_and_rates.size()> sums{};
};

// The totals of a rank that was replaced or restarted have begun anew.
Rates rates_between(const json& before, const json& after) {
  const auto growth = [&](const char* total) {
    return after.at(total).get<double>() - before.at(total).get<double>();
  };
  const double span_s = growth("metered_ns") / 1e9;
  if (span_s <= 0) return {};
  Rates rates{1};
  for (std::size_t index = 0; index < rates.sums.size(); ++index) {
    rates.sums[index] = growth(totals_and_rates[index].first) / span_s;
    if (rates.sums[index] < 0) return {};
  }
  return rates;
}

}  // namespace

json with_rates(json status, const json& earlier) {
  std::map<std::uint32_t, const json*> readings;
  if (!earlier.is_null()) {
    for (const json& rank : earlier.at("ranks")) {
      if (rank.contains("readings")) readings[rank.at("rank")] = &rank["readings"];
    }
  }
  Rates of_job;
  std::map<std::string, Rates> of_hosts;
  for (json& rank : status.at("ranks")) {
    const json* const before = readings[rank.at("rank")];
    const Rates rates =
        before && rank.contains("readings") ? rates_between(*before, rank["readings"]) : Rates{};
    rates.store_in(rank);
    of_hosts[rank.at("host")].add(rates);
    of_job.add(rates);
  }
  for (json& host : status.at("hosts")) of_hosts[host.at("name")].store_in(host);
  of_job.store_in(status.at("job"));
  return status;
}

}  // namespace shoal::cli
