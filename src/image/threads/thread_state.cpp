#include "image/threads/thread_state.hpp"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/rseq.h>

#include <algorithm>
#include <cerrno>

#include "base/raw_call.hpp"

namespace shoal::image::threads {
namespace {

using machine::raw_call;

long register_rseq(void* thread_pointer, int flags) {
  constexpr unsigned bytes_min = 32;  // __rseq_size counts only the fields in use
  return raw_call(SYS_rseq, static_cast<std::byte*>(thread_pointer) + __rseq_offset,
                  std::max(__rseq_size, bytes_min), flags, RSEQ_SIG);
}

}  // namespace

long ThreadState::record() {
  bases = SegmentBases::of_this_thread();
  raw_call(SYS_get_robust_list, 0, &robust_list, &robust_list_bytes);
  raw_call(SYS_prctl, PR_GET_NAME, name.data());
  timer_slack = raw_call(SYS_prctl, PR_GET_TIMERSLACK);
  policy = raw_call(SYS_sched_getscheduler, 0);
  niceness = 20 - raw_call(SYS_getpriority, PRIO_PROCESS, 0);  // the kernel's answer is positive
  if (__rseq_size > 0) {
    // There is no call that asks.
    const long result = register_rseq(bases.thread_pointer, 0);
    if (result == 0) register_rseq(bases.thread_pointer, RSEQ_FLAG_UNREGISTER);
    has_rseq = result == -EBUSY;
  }
  return raw_call(SYS_prctl, PR_GET_TID_ADDRESS, &cached_id);
}

long ThreadState::restore() const {
  bases.restore();
  raw_call(SYS_set_tid_address, cached_id);
  raw_call(SYS_prctl, PR_SET_NAME, name.data());
  raw_call(SYS_prctl, PR_SET_TIMERSLACK, timer_slack);
  // A thread that has asked for less of the processor. More is for the new host to give.
  const sched_param no_priority{};
  if (policy == SCHED_BATCH || policy == SCHED_IDLE)
    raw_call(SYS_sched_setscheduler, 0, policy, &no_priority);
  if (niceness > 0) raw_call(SYS_setpriority, PRIO_PROCESS, 0, niceness);
  if (has_rseq && register_rseq(bases.thread_pointer, 0) != 0) {
    // glibc then asks the kernel which processor it is on.
    auto* area = reinterpret_cast<rseq*>(static_cast<char*>(bases.thread_pointer) + __rseq_offset);
    area->cpu_id = RSEQ_CPU_ID_REGISTRATION_FAILED;
  }
  return robust_list ? raw_call(SYS_set_robust_list, robust_list, robust_list_bytes) : 0;
}

}  // namespace shoal::image::threads
