#include "runtime/binding.hpp"

#include <gtest/gtest.h>

#include <numeric>

#include "runtime/cpu_quota.hpp"
#include "scratch_folder.hpp"

namespace shoal::runtime {
namespace {

// Two packages of two NUMA nodes of two cores. As on Linux, core N has the CPUs N and N + 8.
constexpr const char* server =
    "package:2 l3:1 group:2 [numa] l2:2 core:1 pu:2(indexes=0,8,1,9,2,10,3,11,4,12,5,13,6,14,7,15)";

std::string bound(std::uint32_t ranks, const BindingSpec& spec,
                  std::vector<unsigned> allowed = {}) {
  if (allowed.empty()) {
    allowed.resize(16);
    std::iota(allowed.begin(), allowed.end(), 0);
  }
  std::string result;
  for (const Topology& share : plan_binding(load_topology(allowed, true, server), spec, ranks)) {
    CpuMask mask;
    for (const Cpu& cpu : share) mask.add(cpu.number);
    result += text("[{}]", mask.to_text());
  }
  return result;
}

TEST(Binding, ByDefaultRanksDivideTheCores) {
  EXPECT_EQ(bound(1, {}), "[0-15]");
  EXPECT_EQ(bound(2, {}), "[0-3,8-11][4-7,12-15]");
  EXPECT_EQ(bound(3, {}), "[0-1,8-9][2-4,10-12][5-7,13-15]");
  EXPECT_EQ(bound(8, {}), "[0,8][1,9][2,10][3,11][4,12][5,13][6,14][7,15]");
}

TEST(Binding, RanksThatOutnumberTheCoresAreUnboundUnlessAsked) {
  EXPECT_EQ(bound(9, {}), "[][][][][][][][][]");
  EXPECT_EQ(bound(3, {.map_by = Level::core}, {0, 1}), "[][][]");
  EXPECT_EQ(bound(3, {.bind_to = Level::core}, {0, 1}), "[0][1][0]");
  EXPECT_EQ(bound(2, {.bind_to = Level::none, .map_by = Level::package}), "[][]");
}

TEST(Binding, StaysWithinTheInheritedMask) {
  EXPECT_EQ(bound(2, {}, {1, 2, 5, 13}), "[1][2,5,13]");
  EXPECT_EQ(bound(2, {}, {3, 11}), "[][]");
  EXPECT_EQ(bound(2, {.bind_to = Level::package}, {1, 2, 5}), "[1-2][5]");
  EXPECT_EQ(bound(2, {.bind_to = Level::package}, {4, 5}), "[4-5][4-5]");
}

TEST(Binding, HardwareThreadsCanCountAsCores) {
  EXPECT_EQ(bound(3, {.hwthreads_are_cores = true}, {0, 1, 8}), "[0][8][1]");
  EXPECT_EQ(bound(3, {.bind_to = Level::hwthread}), "[0][8][1]");
  EXPECT_EQ(bound(3, {.bind_to = Level::hwthread, .map_by = Level::core}), "[0][1][2]");
  EXPECT_EQ(bound(3, {.bind_to = Level::core, .hwthreads_are_cores = true}), "[0,8][0,8][1,9]");
}

TEST(Binding, BindsToEachLevel) {
  EXPECT_EQ(bound(2, {.bind_to = Level::core}), "[0,8][1,9]");
  EXPECT_EQ(bound(2, {.bind_to = Level::l2}), "[0,8][1,9]");
  EXPECT_EQ(bound(2, {.bind_to = Level::l3}), "[0-3,8-11][4-7,12-15]");
  EXPECT_EQ(bound(3, {.bind_to = Level::numa}), "[0-1,8-9][2-3,10-11][4-5,12-13]");
  EXPECT_EQ(bound(3, {.bind_to = Level::package}), "[0-3,8-11][4-7,12-15][0-3,8-11]");
  EXPECT_EQ(bound(2, {.bind_to = Level::package, .map_by = Level::core}), "[0-3,8-11][0-3,8-11]");
  EXPECT_EQ(error_of([] { bound(1, {.bind_to = Level::l1}); }),
            "the host has no L1 cache to map or bind ranks to");
}

TEST(Binding, RanksGoRoundTheObjectsThatTheyAreMappedBy) {
  EXPECT_EQ(bound(3, {.map_by = Level::package}), "[0-1,8-9][4-7,12-15][2-3,10-11]");
  EXPECT_EQ(bound(4, {.bind_to = Level::core, .map_by = Level::package}), "[0,8][4,12][1,9][5,13]");
  EXPECT_EQ(bound(3, {.bind_to = Level::core, .map_by = Level::numa}), "[0,8][2,10][4,12]");
  EXPECT_EQ(bound(4, {.bind_to = Level::core, .map_by = Level::package, .number_by_object = true}),
            "[0,8][1,9][4,12][5,13]");
  EXPECT_EQ(bound(4, {.bind_to = Level::core, .map_by = Level::package, .ranks_per_object = 3}),
            "[0,8][1,9][2,10][4,12]");
}

TEST(Binding, GivesEachRankItsProcessingElements) {
  EXPECT_EQ(bound(2, {.cores_per_rank = 3}), "[0-2,8-10][3-5,11-13]");
  EXPECT_EQ(bound(2, {.bind_to = Level::core, .map_by = Level::core, .cores_per_rank = 2}),
            "[0-1,8-9][2-3,10-11]");
  EXPECT_EQ(bound(2, {.map_by = Level::package, .cores_per_rank = 3}), "[0-2,8-10][4-6,12-14]");
  EXPECT_EQ(bound(2, {.cores_per_rank = 3, .hwthreads_are_cores = true}), "[0-1,8][2,9-10]");
  EXPECT_EQ(error_of([] { bound(3, {.map_by = Level::package, .cores_per_rank = 3}); }),
            "2 rank(s) with PE=3 need 6 cores, but their package has only 4 allowed; lower PE, or "
            "the ranks of a host");
}

TEST(Binding, FindsNumaNodesWithoutCaches) {
  EXPECT_EQ(split_by(load_topology({0, 1, 2, 7}, false, server), Level::numa).size(), 3);
}

TEST(Binding, CountsTheCpusOfThisHost) {
  const std::size_t cpus = allowed_cpus().size();
  EXPECT_EQ(bind_ranks({}, 1).cores, cpus);
  EXPECT_EQ(bind_ranks({}, cpus + 1).cores, cpus);
  EXPECT_EQ(bind_ranks({.bind_to = Level::hwthread}, 1).cores, 1);
}

TEST(CpuQuota, Version2TakesTheLeastOfTheAncestors) {
  const ScratchFolder root;
  root.write("proc/self/cgroup", "0::/jobs/7/step\n");
  root.write("proc/self/mountinfo",
             "30 24 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw\n");
  root.write("sys/fs/cgroup/jobs/7/step/cpu.max", "max 100000\n");
  EXPECT_EQ(cpu_quota_cores(root.path()), std::nullopt);
  root.write("sys/fs/cgroup/jobs/7/cpu.max", "400000 100000\n");
  root.write("sys/fs/cgroup/jobs/cpu.max", "150000 100000\n");
  EXPECT_EQ(cpu_quota_cores(root.path()), 1.5);
}

TEST(CpuQuota, Version1InAContainer) {
  const ScratchFolder root;
  root.write("proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/docker/ab\n0::/\n");
  root.write(
      "proc/self/mountinfo",
      "31 24 0:27 /docker/ab /sys/fs/cgroup/cpu,cpuacct ro - cgroup cgroup rw,cpu,cpuacct\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(cpu_quota_cores(root.path()), std::nullopt);
  root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "50000\n");
  EXPECT_EQ(cpu_quota_cores(root.path()), 0.5);
}

}  // namespace
}  // namespace shoal::runtime
