#include "image/threads/process_state.hpp"

#include <linux/membarrier.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>

#include "base/raw_call.hpp"

namespace shoal::image::threads {
namespace {

using machine::raw_call;
using std::chrono::nanoseconds;

struct BarrierKind {
  int use;
  int registration;
};

constexpr std::array<BarrierKind, 3> barrier_kinds{{
    {MEMBARRIER_CMD_PRIVATE_EXPEDITED, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED},
    {MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE,
     MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE},
    {MEMBARRIER_CMD_PRIVATE_EXPEDITED_RSEQ, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_RSEQ},
}};

nanoseconds host_clock(clockid_t clock) {
  timespec now{};
  raw_call(SYS_clock_gettime, clock, &now);
  return std::chrono::seconds(now.tv_sec) + nanoseconds(now.tv_nsec);
}

}  // namespace

void ProcessState::record() {
  dispositions.record();
  barrier_registrations = 0;
  // A barrier fails unless the process has registered for it. Only newer kernels can be asked.
  for (const BarrierKind& kind : barrier_kinds) {
    if (raw_call(SYS_membarrier, kind.use) == 0) barrier_registrations |= kind.registration;
  }
}

const char* ProcessState::restore() const {
  dispositions.restore();
  for (const BarrierKind& kind : barrier_kinds) {
    if (barrier_registrations & kind.registration &&
        raw_call(SYS_membarrier, kind.registration) != 0) {
      return "the membarrier system call";
    }
  }
  return layout.ask_for_same_permissions() ? nullptr : "the AMX registers";
}

void Gap::begin() {
  wall_at_begin_ = host_clock(CLOCK_REALTIME);
  uptime_at_begin_ = host_clock(CLOCK_BOOTTIME);
}

nanoseconds Gap::on_this_host() const { return host_clock(CLOCK_BOOTTIME) - uptime_at_begin_; }

void Gap::land() { uptime_at_landing_ = host_clock(CLOCK_BOOTTIME); }

nanoseconds Gap::across_hosts(ProcReader& proc) const {
  constexpr int start_time_field = 22;
  std::string_view field = stat_field(proc.read("/proc/self/stat"), start_time_field);
  const nanoseconds tick(std::nano::den / ::sysconf(_SC_CLK_TCK));
  const nanoseconds born = field.empty() ? uptime_at_landing_ : take_decimal(field) * tick;
  const nanoseconds uptime = host_clock(CLOCK_BOOTTIME);
  return std::max(uptime - uptime_at_landing_,
                  std::min(host_clock(CLOCK_REALTIME) - wall_at_begin_, uptime - born));
}

}  // namespace shoal::image::threads
