// The environment variables that tune Shoal. Each is declared once, in settings.cpp.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/netmask.hpp"

namespace shoal {

struct Settings {
  bool allow_shm = false;
  bool allow_tcp = false;
  bool allow_ofi = false;
  std::string ofi_provider = {};  // empty: the best for an RDMA device
  std::uint64_t ofi_cache_bytes = 0;
  std::optional<Ipv4Network> netmask;
  std::uint64_t pool_buffers = 0;
  std::uint64_t pool_growth_buffers = 0;
  std::uint64_t pool_bytes_max = 0;
  std::chrono::seconds operation_timeout{};
  std::chrono::seconds start_timeout{};
  std::chrono::seconds host_timeout{};  // 0: silence is no failure
  std::uint32_t restarts_max = 0;
  std::chrono::seconds deadlock_check{};  // 0: never
  std::uint32_t connect_timeout_s = 0;    // 0: for ever
  std::string name_folder = {};           // empty: the default
  std::string job_folder = {};            // empty: the default
  std::uint32_t launch_fanout = 0;        // 0: no tree
  std::uint64_t trace_events = 0;
  bool run_alone = false;
  bool live_copy = false;
  bool keep_shared_together = false;
  int cpu_baseline = 0;           // 1 to 4 for x86-64 and its -v2 to -v4; 0: all that the host has
  std::uint64_t detach_seed = 0;  // 0: never detach at random
  std::uint64_t move_seed = 0;    // 0: never pause or move at random
  std::chrono::milliseconds step_delay{};
};

struct SettingInfo {
  const char* name;
  const char* alias;  // or null
  const char* default_value;
  const char* help;
  void (*store)(Settings& settings, std::string_view value);
};

std::span<const SettingInfo> setting_table();

// Gives a variable's value, or null.
using VariableLookup = std::function<const char*(const char*)>;

// The variable that counts for a setting, and its value or else the default.
struct GivenSetting {
  const char* name;
  std::string_view value;
};
GivenSetting given_setting(const SettingInfo& setting, const VariableLookup& lookup);

// Takes a value of SHOAL_TRANSPORTS. Throws an Error.
void store_transports(Settings& settings, std::string_view list);

// Throws an Error that names a bad variable.
Settings read_settings(const VariableLookup& lookup);

}  // namespace shoal
