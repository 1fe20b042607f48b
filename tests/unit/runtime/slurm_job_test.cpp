#include "runtime/slurm_job.hpp"

#include <gtest/gtest.h>

namespace shoal::runtime {
namespace {

TEST(SlurmTime, IsReadInEachFormOfSqueue) {
  using std::chrono::seconds;
  EXPECT_EQ(parse_slurm_time("0:59"), seconds(59));
  EXPECT_EQ(parse_slurm_time("2:03:04"), seconds(7384));
  EXPECT_EQ(parse_slurm_time("3-00:01:00"), seconds(259260));
  for (const char* words : {"UNLIMITED", "NOT_SET", "", "7", "1:x", "1-2-3:4:5"}) {
    EXPECT_EQ(parse_slurm_time(words), std::nullopt) << words;
  }
}

}  // namespace
}  // namespace shoal::runtime
