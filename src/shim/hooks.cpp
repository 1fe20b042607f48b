// The shim is preloaded into ranks. It wraps the calls of libc whose answers would change, or be
// wrong, once the process has moved. Until then they do what libc's do.
#include "shim/hooks.hpp"

#include "shim/clocks.hpp"
#include "shim/credentials.hpp"
#include "shim/next.hpp"
#include "shim/program_path.hpp"
#include "shim/thread_ids.hpp"
#include "shim/threaded_timers.hpp"
#include "shim/time_limit.hpp"
#include "shim/usage.hpp"

namespace shoal::shim {
namespace {

[[gnu::constructor]] void start_shim() {
  next::look_up_all();
  ::pthread_atfork(nullptr, nullptr, [] {
    if (epoch == 0) return;
    forget_moved_threads();
    forget_cpu_time();
    forget_usage();
    forget_threaded_timers();
  });
}

}  // namespace

SHOAL_WRAPPER constinit const Hooks shoal_shim_hooks{
    .thread_parks =
        [] {
          note_thread_clock();
          note_thread_usage();
        },
    .process_parks =
        [] {
          note_process_clocks();
          note_process_usage();
          note_program_path();
        },
    .thread_arrives =
        [](int* cached_id) {
          note_new_id(cached_id);
          set_thread_clock();
          carry_thread_usage();
        },
    .process_arrives = list_moved_threads,
    .set_clocks =
        [](std::int64_t gap_nanoseconds) {
          set_clocks(gap_nanoseconds);
          carry_process_usage();
        },
    .thread_resumes = TimeLimit::update,
    .run_errand = run_errand,
};

// AddressSanitizer refuses to start behind a preloaded library, lest that replace malloc. mpiexec
// sets this in ASAN_OPTIONS too, but a script may overwrite that.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
SHOAL_WRAPPER const char* __asan_default_options() { return "verify_asan_link_order=0"; }

}  // namespace shoal::shim
