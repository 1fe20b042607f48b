#include "runtime/binding.hpp"

#include <sched.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/error.hpp"
#include "base/words.hpp"
#include "runtime/cpu_quota.hpp"

namespace shoal::runtime {
namespace {

constexpr unsigned word_bits = 8 * sizeof(unsigned long);

std::set<int> objects_of(const Topology& cpus, Level level) {
  std::set<int> objects;
  for (const Cpu& cpu : cpus) objects.insert(cpu.object(level));
  return objects;
}

// The whole of each object that `cpus` reach into.
Topology widened(const Topology& cpus, Level level, const Topology& topology) {
  const std::set<int> objects = objects_of(cpus, level);
  Topology result;
  for (const Topology& object : split_by(topology, level)) {
    if (objects.contains(object.front().object(level))) {
      result.insert(result.end(), object.begin(), object.end());
    }
  }
  return result;
}

// The level of the objects that the ranks go round.
Level domain_level(const BindingSpec& spec) {
  // Ranks of several cores take them side by side, so they cannot also go round the cores.
  if (spec.map_by > Level::core) return spec.map_by;
  if (spec.cores_per_rank > 0) return Level::automatic;
  if (spec.map_by > Level::none) return spec.map_by;
  return spec.bind_to > Level::core ? spec.bind_to : Level::automatic;
}

// For each rank, the index of its domain.
std::vector<std::size_t> assign_domains(const BindingSpec& spec, std::uint32_t ranks,
                                        std::size_t domains) {
  std::vector<std::size_t> assigned(ranks);
  for (std::uint32_t rank = 0; rank < ranks; ++rank) {
    assigned[rank] = rank / std::max(spec.ranks_per_object, 1U) % domains;
  }
  if (spec.number_by_object) std::ranges::sort(assigned);
  return assigned;
}

// The share of rank number `place` among the `ranks` that a domain with these cores holds.
Topology share_of(const std::vector<Topology>& cores, std::size_t place, std::size_t ranks,
                  const BindingSpec& spec) {
  std::size_t first = 0;
  std::size_t end = cores.size();
  if (spec.cores_per_rank > 0) {
    if (ranks * spec.cores_per_rank > cores.size()) {
      fail(ErrorClass::arg,
           "{} rank(s) with PE={} need {} {}s, but their {} has only {} allowed; lower PE, or the "
           "ranks of a host",
           ranks, spec.cores_per_rank, ranks * spec.cores_per_rank, level_name(core_level(spec)),
           level_name(domain_level(spec)), cores.size());
    }
    first = place * spec.cores_per_rank;
    end = first + spec.cores_per_rank;
  } else if (spec.bind_to != Level::automatic) {
    first = place % cores.size();
    end = first + 1;
  } else if (ranks <= cores.size()) {
    first = place * cores.size() / ranks;
    end = (place + 1) * cores.size() / ranks;
  }
  Topology share;
  for (std::size_t core = first; core < end; ++core) {
    share.insert(share.end(), cores[core].begin(), cores[core].end());
  }
  return share;
}

std::string description_of(const Topology& cpus, const CpuMask& mask) {
  if (cpus.empty()) return "not bound";
  const auto numbers = [&](Level level) {
    const std::set<int> objects = objects_of(cpus, level);
    return ranges_text({objects.begin(), objects.end()});
  };
  return text("bound to package {}, core {} (CPU {})", numbers(Level::package),
              numbers(Level::core), mask.to_text());
}

bool leaves_choice_to_us(const BindingSpec& spec) {
  return spec.bind_to == Level::automatic && spec.cores_per_rank == 0;
}

bool needs_topology(const BindingSpec& spec, std::uint32_t ranks, std::size_t cpus) {
  if (ranks == 0 || spec.bind_to == Level::none) return false;
  if (!leaves_choice_to_us(spec)) return true;
  const bool one_rank_gets_all = ranks == 1 && spec.map_by == Level::automatic && !spec.report;
  return ranks <= cpus && !one_rank_gets_all;
}

}  // namespace

void CpuMask::add(unsigned cpu) {
  words_.resize(std::max<std::size_t>(words_.size(), cpu / word_bits + 1));
  words_[cpu / word_bits] |= 1UL << cpu % word_bits;
}

std::string CpuMask::to_text() const {
  std::vector<unsigned> cpus;
  for (unsigned cpu = 0; cpu < words_.size() * word_bits; ++cpu) {
    if (words_[cpu / word_bits] >> cpu % word_bits & 1) cpus.push_back(cpu);
  }
  return ranges_text(cpus);
}

bool CpuMask::apply(pid_t thread) const noexcept {
  return empty() || ::sched_setaffinity(thread, words_.size() * sizeof(unsigned long),
                                        reinterpret_cast<const cpu_set_t*>(words_.data())) == 0;
}

void CpuMask::rebind(pid_t process, const CpuMask& before) const {
  CpuMask all;
  for (const unsigned cpu : allowed_cpus()) all.add(cpu);
  const CpuMask& old_mask = before.empty() ? all : before;
  const CpuMask& new_mask = empty() ? all : *this;
  if (old_mask == new_mask) return;
  std::error_code error;
  for (std::filesystem::directory_iterator task(text("/proc/{}/task", process), error), end;
       task != end; task.increment(error)) {
    const pid_t thread = std::stoi(task->path().filename());
    CpuMask own, both = new_mask;
    for (const unsigned cpu : allowed_cpus(thread)) {
      own.add(cpu);
      both.add(cpu);
    }
    if (own == old_mask || both != new_mask) new_mask.apply(thread);
  }
}

Level core_level(const BindingSpec& spec) {
  const bool by_thread =
      spec.hwthreads_are_cores || spec.bind_to == Level::hwthread || spec.map_by == Level::hwthread;
  return by_thread ? Level::hwthread : Level::core;
}

Topology own_topology(const BindingSpec& spec) {
  const auto is_cache = [](Level level) { return level >= Level::l1 && level <= Level::l3; };
  return load_topology(allowed_cpus(), is_cache(spec.bind_to) || is_cache(spec.map_by));
}

std::vector<Topology> plan_binding(const Topology& topology, const BindingSpec& spec,
                                   std::uint32_t ranks) {
  std::vector<Topology> plan(ranks);
  const bool is_crowded = ranks > objects_of(topology, core_level(spec)).size();
  if (spec.bind_to == Level::none || (is_crowded && leaves_choice_to_us(spec))) return plan;

  std::vector<std::vector<Topology>> domains;
  for (const Topology& domain : split_by(topology, domain_level(spec))) {
    domains.push_back(split_by(domain, core_level(spec)));
  }
  const std::vector<std::size_t> assigned = assign_domains(spec, ranks, domains.size());
  std::vector<std::size_t> totals(domains.size());
  for (const std::size_t domain : assigned) ++totals[domain];
  std::vector<std::size_t> served(domains.size());
  for (std::uint32_t rank = 0; rank < ranks; ++rank) {
    const std::size_t domain = assigned[rank];
    plan[rank] = share_of(domains[domain], served[domain]++, totals[domain], spec);
    if (spec.bind_to > core_level(spec)) plan[rank] = widened(plan[rank], spec.bind_to, topology);
  }
  return plan;
}

HostBinding bind_ranks(const BindingSpec& spec, std::uint32_t ranks) {
  std::optional<Topology> topology;
  return bind_ranks(spec, ranks, topology);
}

HostBinding bind_ranks(const BindingSpec& spec, std::uint32_t ranks,
                       std::optional<Topology>& topology) {
  const std::size_t cpus = allowed_cpus().size();
  std::vector<Topology> plan(ranks);
  if (needs_topology(spec, ranks, cpus)) {
    if (!topology) topology = own_topology(spec);
    plan = plan_binding(*topology, spec, ranks);
  }
  HostBinding binding;
  std::set<unsigned> used;
  for (const Topology& share : plan) {
    RankBinding& rank = binding.ranks.emplace_back();
    for (const Cpu& cpu : share) {
      rank.cpus.add(cpu.number);
      used.insert(cpu.number);
    }
    if (spec.report) rank.description = description_of(share, rank.cpus);
  }
  binding.cores = used.empty() ? cpus : used.size();
  const std::optional<double> quota = cpu_quota_cores();
  binding.throttled = quota && *quota < ranks;
  return binding;
}

}  // namespace shoal::runtime
