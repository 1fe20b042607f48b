#include "base/settings.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/words.hpp"

namespace shoal {
namespace {

constexpr std::uint64_t pool_buffers_max = 1 << 20;

std::uint64_t parse_bytes(std::string_view words) {
  const auto digits = std::min(words.find_first_not_of("0123456789"), words.size());
  const std::string unit = lower_case(trimmed(words.substr(digits)));
  int shift = 0;
  for (const std::string prefix : {"", "k", "m", "g", "t"}) {
    if (digits > 0 && (unit == prefix || unit == prefix + "b" || unit == prefix + "ib")) {
      return parse_number(words.substr(0, digits), 0, std::uint64_t{1} << (60 - shift)) << shift;
    }
    shift += 10;
  }
  fail(ErrorClass::arg, "'{}' is not a size such as 65536, 64K, 512M or 1G", printable(words));
}

void store_cpu_baseline(Settings& settings, std::string_view value) {
  constexpr std::array<std::string_view, 5> names{"", "x86-64", "x86-64-v2", "x86-64-v3",
                                                  "x86-64-v4"};
  const auto* const name = std::ranges::find(names, lower_case(value));
  if (name == names.end()) {
    fail(ErrorClass::arg, "'{}' is not one of x86-64, x86-64-v2, x86-64-v3 and x86-64-v4",
         printable(value));
  }
  settings.cpu_baseline = static_cast<int>(name - names.begin());
}

constexpr auto table = std::to_array<SettingInfo>({
    {"SHOAL_TRANSPORTS", nullptr, "shm,tcp,ofi",
     "The transports allowed. `ofi` comes before `tcp` where there is an RDMA device. Either "
     "alone is used even within a host.",
     store_transports},
    {"SHOAL_OFI_PROVIDER", nullptr, "",
     "The provider of libfabric that `ofi` takes, such as `verbs`, `efa` or `tcp`. It is then "
     "tried even where no RDMA device is seen.",
     [](Settings& settings, std::string_view value) { settings.ofi_provider = lower_case(value); }},
    {"SHOAL_OFI_CACHE", nullptr, "1G",
     "The most bytes of the program's memory that stay registered with an RDMA device between "
     "messages. 0 registers for each message.",
     [](Settings& settings, std::string_view value) {
       settings.ofi_cache_bytes = parse_bytes(value);
     }},
    {"SHOAL_NETMASK", "MPICH_NETMASK", "",
     "The network to use between hosts: `10.0.0.0/24` or `10.0.0.0/255.255.255.0`. "
     "Without it, Shoal uses the first path that works.",
     [](Settings& settings, std::string_view value) {
       if (!value.empty()) settings.netmask = parse_netmask(value);
     }},
    {"SHOAL_RECV_POOL", nullptr, "128", "Receive buffers, of 64 KiB each, at the start.",
     [](Settings& settings, std::string_view value) {
       settings.pool_buffers = parse_number(value, 0, pool_buffers_max);
     }},
    {"SHOAL_RECV_POOL_GROWTH", nullptr, "32",
     "Buffers added at a time when the pool runs out; 0 keeps the pool fixed.",
     [](Settings& settings, std::string_view value) {
       settings.pool_growth_buffers = parse_number(value, 0, pool_buffers_max);
     }},
    {"SHOAL_RECV_POOL_MAX", nullptr, "1G",
     "The most bytes that a rank commits to payloads not yet matched, overhead and unused credit "
     "included. Senders then wait. 0 is valid.",
     [](Settings& settings, std::string_view value) {
       settings.pool_bytes_max = parse_bytes(value);
     }},
    {"SHOAL_OPERATION_TIMEOUT", nullptr, "20",
     "Seconds that an operation on a job may go without progress before it is taken back. It is "
     "also the time that a program's callbacks get.",
     [](Settings& settings, std::string_view value) {
       settings.operation_timeout = std::chrono::seconds(parse_number(value, 1, 1'000'000));
     }},
    {"SHOAL_START_TIMEOUT", nullptr, "300",
     "Seconds that a new process has to call `MPI_Init` in a spawn, a resize or a replacement.",
     [](Settings& settings, std::string_view value) {
       settings.start_timeout = std::chrono::seconds(parse_number(value, 1, 1'000'000));
     }},
    {"SHOAL_HOST_TIMEOUT", nullptr, "10",
     "Seconds within which a silent host is given up as lost. 0 leaves that to TCP.",
     [](Settings& settings, std::string_view value) {
       settings.host_timeout = std::chrono::seconds(parse_number(value, 0, 1'000'000));
     }},
    {"SHOAL_RESTARTS_MAX", nullptr, "3",
     "How often `--on-failure restart` goes back to the same checkpoint before it ends the job.",
     [](Settings& settings, std::string_view value) {
       settings.restarts_max = parse_number(value, 0, 1'000'000);
     }},
    {"SHOAL_CONNECT_TIMEOUT", nullptr, "3600",
     "Seconds that `MPI_Comm_connect` waits to be accepted, unless its info has `timeout`. 0 is "
     "for ever.",
     [](Settings& settings, std::string_view value) {
       settings.connect_timeout_s = parse_number(value, 0, UINT32_MAX);
     }},
    {"SHOAL_DEADLOCK_CHECK", nullptr, "2",
     "Seconds between the looks that `mpiexec` takes for a deadlock. With 0 it takes none.",
     [](Settings& settings, std::string_view value) {
       settings.deadlock_check = std::chrono::seconds(parse_number(value, 0, 1'000'000));
     }},
    {"SHOAL_NAME_FOLDER", nullptr, "",
     "Where `mpiexec` keeps the names of `MPI_Publish_name` for the user's other jobs. By default "
     "it is `/tmp/shoal-names-UID`; a shared folder serves jobs that start on different hosts.",
     [](Settings& settings, std::string_view value) { settings.name_folder = value; }},
    {"SHOAL_JOB_FOLDER", nullptr, "",
     "Where a job leaves a card, by which `shoal` reaches it from other hosts. By default only "
     "jobs in an allocation do, in `~/.shoal/jobs`. With `none`, no job does.",
     [](Settings& settings, std::string_view value) { settings.job_folder = value; }},
    {"SHOAL_LAUNCH_FANOUT", nullptr, "32",
     "The most launchers that `mpiexec` or a deputy runs, in the tree that starts daemons. With 0, "
     "`mpiexec` starts them all.",
     [](Settings& settings, std::string_view value) {
       settings.launch_fanout = parse_number(value, 0, 65536);
     }},
    {"SHOAL_TRACE_EVENTS", nullptr, "2000000",
     "The most calls and messages that `mpiexec --trace` records. Each rank gets an even share.",
     [](Settings& settings, std::string_view value) {
       settings.trace_events = parse_number(value, 1, 1'000'000'000);
     }},
    {"SHOAL_RUN_ALONE", nullptr, "0",
     "1 makes each process that `srun` or another MPI's launcher starts a one-rank job of its own.",
     [](Settings& settings, std::string_view value) {
       settings.run_alone = parse_number(value, 0, 1) == 1;
     }},
    {"SHOAL_LIVE_COPY", nullptr, "1",
     "1 copies a moving rank's memory while it runs, where the kernel allows it. 0 stops it first.",
     [](Settings& settings, std::string_view value) {
       settings.live_copy = parse_number(value, 0, 1) != 0;
     }},
    {"SHOAL_KEEP_SHARED_TOGETHER", nullptr, "1",
     "1 keeps the members of an `MPI_COMM_TYPE_SHARED` communicator on one host. 0 lets a move or "
     "a restart part them.",
     [](Settings& settings, std::string_view value) {
       settings.keep_shared_together = parse_number(value, 0, 1) != 0;
     }},
    {"SHOAL_CPU_BASELINE", nullptr, "",
     "Keeps glibc and Shoal to the CPU features of `x86-64`, `x86-64-v2`, `x86-64-v3` or "
     "`x86-64-v4`, so that ranks can move to older hosts. `mpiexec --cpu-baseline` sets it.",
     store_cpu_baseline},
    {"SHOAL_DETACH_SEED", nullptr, "0",
     "For testing: unless 0, each rank closes its connections at random moments drawn from this "
     "seed.",
     [](Settings& settings, std::string_view value) {
       settings.detach_seed = parse_number(value, 0, UINT64_MAX);
     }},
    {"SHOAL_MOVE_SEED", nullptr, "0",
     "For testing: unless 0, the job is paused and its ranks are moved at random moments drawn "
     "from this seed.",
     [](Settings& settings, std::string_view value) {
       settings.move_seed = parse_number(value, 0, UINT64_MAX);
     }},
    {"SHOAL_STEP_DELAY", nullptr, "0",
     "For testing: milliseconds between announcing each step of an operation and taking it.",
     [](Settings& settings, std::string_view value) {
       settings.step_delay = std::chrono::milliseconds(parse_number(value, 0, 60'000));
     }},
});

}  // namespace

void store_transports(Settings& settings, std::string_view list) {
  settings.allow_shm = settings.allow_tcp = settings.allow_ofi = false;
  for (std::size_t start = 0; start <= list.size();) {
    const auto end = std::min(list.find(',', start), list.size());
    const std::string name = lower_case(trimmed(list.substr(start, end - start)));
    if (name == "shm") {
      settings.allow_shm = true;
    } else if (name == "tcp") {
      settings.allow_tcp = true;
    } else if (name == "ofi") {
      settings.allow_ofi = true;
    } else {
      fail(ErrorClass::arg, "'{}' is not one of shm, tcp and ofi", printable(name));
    }
    start = end + 1;
  }
}

std::span<const SettingInfo> setting_table() { return table; }

GivenSetting given_setting(const SettingInfo& setting, const VariableLookup& lookup) {
  const auto value_of = [&](const char* name) {
    const char* value = name ? lookup(name) : nullptr;
    return value ? trimmed(value) : std::string_view{};
  };
  const char* name = value_of(setting.name).empty() && setting.alias ? setting.alias : setting.name;
  return {name, value_of(name).empty() ? setting.default_value : value_of(name)};
}

Settings read_settings(const VariableLookup& lookup) {
  Settings settings;
  for (const SettingInfo& setting : table) {
    const auto [name, value] = given_setting(setting, lookup);
    try {
      setting.store(settings, value);
    } catch (const Error& error) {
      fail(ErrorClass::arg, "{}: {}", name, error.what());
    }
  }
  return settings;
}

}  // namespace shoal
