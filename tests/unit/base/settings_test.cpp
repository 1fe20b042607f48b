#include "base/settings.hpp"

#include <gtest/gtest.h>

#include <map>

#include "base/error.hpp"

namespace shoal {
namespace {

Settings read(const std::map<std::string, std::string>& variables) {
  return read_settings([&](const char* name) {
    const auto found = variables.find(name);
    return found == variables.end() ? nullptr : found->second.c_str();
  });
}

std::string complaint(const std::string& name, const std::string& value) {
  try {
    read({{name, value}});
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

TEST(Settings, HaveTheirDefaults) {
  const Settings settings = read({});
  EXPECT_TRUE(settings.allow_shm && settings.allow_tcp);
  EXPECT_FALSE(settings.netmask);
  EXPECT_EQ(settings.pool_buffers, 128U);
  EXPECT_EQ(settings.pool_bytes_max, 1U << 30);
}

TEST(Settings, ReadAsPeopleTypeThem) {
  const Settings settings =
      read({{"SHOAL_TRANSPORTS", " TCP , ofi\r"}, {"SHOAL_RECV_POOL_MAX", "64 MiB"}});
  EXPECT_TRUE(!settings.allow_shm && settings.allow_tcp);
  EXPECT_EQ(settings.pool_bytes_max, 64U << 20);
  EXPECT_EQ(read({{"SHOAL_RECV_POOL_MAX", "0"}}).pool_bytes_max, 0U);
}

TEST(Settings, TakeANetmaskInBothFormsAndUnderItsAlias) {
  for (const Settings& settings :
       {read({{"MPICH_NETMASK", "10.0.0.7/255.255.255.0"}}),
        read({{"SHOAL_NETMASK", "10.0.0.0/24"}, {"MPICH_NETMASK", "192.168.0.0/16"}})}) {
    ASSERT_TRUE(settings.netmask);
    EXPECT_EQ(settings.netmask->address, 0x0a000000U);
    EXPECT_EQ(settings.netmask->mask, 0xffffff00U);
  }
}

TEST(Settings, NameTheVariableAndTheValueThatAreWrong) {
  for (const auto& [name, value] :
       std::multimap<std::string, std::string>{{"SHOAL_TRANSPORTS", "verbs"},
                                               {"SHOAL_NETMASK", "10.0.0.0"},
                                               {"MPICH_NETMASK", "10.0.0.0/255.0.255.0"},
                                               {"SHOAL_NETMASK", "10.0.0.0/33"},
                                               {"SHOAL_RECV_POOL", "-1"},
                                               {"SHOAL_RECV_POOL_GROWTH", "many"},
                                               {"SHOAL_RECV_POOL_MAX", "1.5G"}}) {
    EXPECT_TRUE(complaint(name, value).starts_with(text("{}: '{}'", name, value)))
        << complaint(name, value);
  }
}

}  // namespace
}  // namespace shoal
