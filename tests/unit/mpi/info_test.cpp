#include "mpi/info/info.hpp"

#include <gtest/gtest.h>

#include "error_class_of.hpp"
#include "mpi/instance.hpp"

namespace shoal::mpi {
namespace {

TEST(Info, KeepsTheOrderOfFirstSetting) {
  const Ref<Info> info = make_ref<Info>();
  for (const char* key : {"c", "a", "b", "c"}) info->set(key, std::to_string(info->size()));
  const Ref<Info> copy = info->duplicate();
  info->erase("a");
  ASSERT_EQ(info->size(), 2);
  EXPECT_EQ(info->key(0) + info->key(1), "cb");
  EXPECT_EQ(*info->find("c"), "3");
  EXPECT_EQ(info->find("a"), nullptr);
  EXPECT_EQ(info->find("C"), nullptr);
  EXPECT_EQ(copy->key(1), "a");
  EXPECT_EQ(*copy->find("a"), "1");
}

TEST(Info, RefusesWhatIsPastItsLimits) {
  const Ref<Info> info = make_ref<Info>();
  const std::string key(Info::key_length_max, 'k');
  const std::string value(Info::value_length_max, 'v');
  info->set(key, value);
  EXPECT_EQ(error_class_of([&] { info->set(key + "k", ""); }), ErrorClass::info_key);
  EXPECT_EQ(error_class_of([&] { info->set("", "v"); }), ErrorClass::info_key);
  EXPECT_EQ(error_class_of([&] { info->set(key, value + "v"); }), ErrorClass::info_value);
  EXPECT_EQ(error_class_of([&] { info->erase("absent"); }), ErrorClass::info_nokey);
  EXPECT_EQ(error_class_of([&] { info->key(1); }), ErrorClass::arg);
  EXPECT_EQ(error_class_of([&] { info->key(-1); }), ErrorClass::arg);
  EXPECT_EQ(*info->find(key), value);
}

TEST(Info, DescribesTheEnvironment) {
  Startup startup;
  startup.size = 6;
  startup.thread_level = ThreadLevel::funneled;
  startup.command = {"solver", "-n", "5"};
  const Ref<Info> job = environment_info({}, &startup);
  EXPECT_EQ(*job->find("command"), "solver");
  EXPECT_EQ(*job->find("argv"), "-n 5");
  EXPECT_EQ(*job->find("maxprocs"), "6");
  EXPECT_EQ(*job->find("thread_level"), "MPI_THREAD_FUNNELED");

  const std::string long_command[] = {"other", std::string(5000, 'x')};
  const Ref<Info> early = environment_info(long_command, nullptr);
  EXPECT_EQ(early->find("argv")->size(), Info::value_length_max);
  EXPECT_EQ(early->find("maxprocs"), nullptr);
}

}  // namespace
}  // namespace shoal::mpi
