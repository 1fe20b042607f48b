// Compressed node lists need scontrol, and are in tests/rigs/slurm.
#include "runtime/allocation.hpp"

#include <gtest/gtest.h>

#include "scratch_folder.hpp"

namespace shoal::runtime {
namespace {

// Such as "0 17 a:2 b:1": the manager's number, the id and the hosts.
std::string allocation_in(const Environment& environment) try {
  const std::optional<Allocation> allocation = find_allocation(environment);
  if (!allocation) return "none";
  std::string words = text("{} {}", static_cast<int>(allocation->manager), allocation->id);
  for (const HostSpec& host : allocation->hosts.hosts()) {
    words += text(" {}:{}", host.name, host.slots);
  }
  return words;
} catch (const Error& error) {
  return error.what();
}

std::string slurm_allocation_with(Environment environment) {
  environment.insert({{"SLURM_JOB_ID", "7"}, {"SLURM_JOB_NODELIST", "a,b,c"}});
  return allocation_in(environment);
}

TEST(Allocation, NeedsMoreThanAJobsId) {
  EXPECT_EQ(allocation_in({}), "none");
  // As after ssh to a node of one's job, or on a login host for oarsh.
  EXPECT_EQ(allocation_in({{"SLURM_JOB_ID", "7"}, {"OAR_JOB_ID", "8"}, {"JOB_ID", "9"}}), "none");
  EXPECT_EQ(allocation_in({{"PBS_NODEFILE", ""}, {"LSB_HOSTS", " "}}), "none");
}

TEST(Allocation, ReadsSlurmsCounts) {
  for (const auto& [counts, expected] : std::map<std::string, std::string>{
           {"2(x2),1", "0 7 a:2 b:2 c:1"},
           {"1,128(x2)", "0 7 a:1 b:128 c:128"},
           {"3,0,1", "0 7 a:3 c:1"},
           {"0(x3)", "SLURM_TASKS_PER_NODE gives no node a task"},
           {"2(x2)", "SLURM_TASKS_PER_NODE has counts for 2 nodes, but SLURM_JOB_NODELIST names 3"},
           {"1(x65536),1", "SLURM_TASKS_PER_NODE: a job has at most 65536 hosts"},
           {"", "SLURM_JOB_NODELIST is set, but SLURM_TASKS_PER_NODE is not"},
       }) {
    EXPECT_EQ(slurm_allocation_with({{"SLURM_TASKS_PER_NODE", counts}}), expected);
  }
  for (const char* counts : {"2(x3", "2(x)", "(x3)", "2(3)", "-1", "two", "2(x99999999999)", ")"}) {
    const std::string error = slurm_allocation_with({{"SLURM_TASKS_PER_NODE", counts}});
    EXPECT_TRUE(error.starts_with("SLURM_TASKS_PER_NODE: '")) << error;
  }
}

TEST(Allocation, DividesCpusWhereSlurmGivesNoTasks) {
  EXPECT_EQ(
      slurm_allocation_with({{"SLURM_JOB_CPUS_PER_NODE", "8(x2),2"}, {"SLURM_CPUS_PER_TASK", "4"}}),
      "0 7 a:2 b:2 c:1");
}

TEST(Allocation, TakesAStepsNodesOnlyIfTheCountsAreItsOwn) {
  EXPECT_EQ(slurm_allocation_with({{"SLURM_TASKS_PER_NODE", "2"}, {"SLURM_STEP_NODELIST", "b"}}),
            "0 7 b:2");
  EXPECT_EQ(
      slurm_allocation_with({{"SLURM_TASKS_PER_NODE", "1(x3)"}, {"SLURM_STEP_NODELIST", "x,y,z"}}),
      "0 7 a:1 b:1 c:1");
}

TEST(Allocation, ReadsNodeFiles) {
  const ScratchFolder folder;
  const std::string nodes = folder.write("nodes", "b\r\nb\r\na.x\r\n\r\nb");
  EXPECT_EQ(allocation_in({{"OAR_JOB_ID", "1"}, {"OAR_NODEFILE", nodes}}), "1 1 b:3 a.x:1");
  EXPECT_EQ(allocation_in({{"PBS_JOBID", "2.s"}, {"PBS_NODEFILE", nodes}}), "2 2.s b:3 a.x:1");
  EXPECT_EQ(allocation_in({{"LSB_JOBID", "3"}, {"LSB_DJOB_HOSTFILE", nodes}, {"LSB_HOSTS", "c"}}),
            "3 3 b:3 a.x:1");
  const std::string queues =
      folder.write("pe", "a 2 all.q@a UNDEFINED\nb\t4 all.q@b 0,0:0,1\n\na 1 long.q@a <NULL>\n");
  EXPECT_EQ(allocation_in({{"JOB_ID", "4"}, {"PE_HOSTFILE", queues}}), "4 4 a:3 b:4");
}

TEST(Allocation, ReadsLsfsVariables) {
  EXPECT_EQ(allocation_in({{"LSB_MCPU_HOSTS", "a 4 b 2 "}, {"LSB_HOSTS", "c"}}), "3  a:4 b:2");
  EXPECT_EQ(allocation_in({{"LSB_HOSTS", "a a b"}}), "3  a:2 b:1");
}

TEST(Allocation, NamesWhatIsDamaged) {
  const ScratchFolder folder;
  const std::string empty = folder.write("empty", "\n");
  const std::string cut = folder.write("cut", "a 2 q x\nb");
  EXPECT_EQ(allocation_in({{"OAR_NODEFILE", empty}}), "OAR_NODEFILE: " + empty + " names no host");
  EXPECT_EQ(allocation_in({{"PE_HOSTFILE", empty}}), "PE_HOSTFILE: " + empty + " names no host");
  EXPECT_EQ(allocation_in({{"PE_HOSTFILE", cut}}),
            "PE_HOSTFILE: " + cut + ":2: the slot count of 'b' is missing");
  EXPECT_EQ(allocation_in({{"LSB_MCPU_HOSTS", "a 2 b"}}),
            "LSB_MCPU_HOSTS: the slot count of 'b' is missing");
  EXPECT_EQ(slurm_allocation_with({{"SLURM_JOB_NODELIST", "-x"}, {"SLURM_TASKS_PER_NODE", "1"}}),
            "SLURM_JOB_NODELIST: '-x' is not a host name: it begins with '-'");
}

}  // namespace
}  // namespace shoal::runtime
