#include "shim/thread_ids.hpp"

#include <sys/mman.h>
#include <sys/prctl.h>

#include <algorithm>
#include <cerrno>

#include "base/raw_call.hpp"
#include "shim/clocks.hpp"
#include "shim/next.hpp"
#include "shim/x86_64.hpp"

namespace shoal::shim {
namespace {

// Those that came with the last move. It changes only while all others are parked.
constinit KnownThread* moved_threads = nullptr;
constinit std::size_t moved_count = 0;
constinit std::size_t moved_capacity = 0;

// Real ids are below this. An alias is a real id plus a multiple of it.
constexpr int alias_step = 1 << 22;

const KnownThread* find_moved(int cached_id) {
  for (std::size_t index = 0; index < moved_count; ++index) {
    if (moved_threads[index].cached_id == cached_id) return &moved_threads[index];
  }
  return nullptr;
}

// Two threads with one id would both own a recursive lock. This one holds no lock yet.
void avoid_old_ids() {
  const std::uint64_t all = ~std::uint64_t{0};
  std::uint64_t mask = 0;
  machine::raw_call(SYS_rt_sigprocmask, SIG_SETMASK, &all, &mask, sizeof mask);  // no parking
  int* cached_id = nullptr;
  machine::raw_call(SYS_prctl, PR_GET_TID_ADDRESS, &cached_id);
  if (!this_thread.cached_id && cached_id && find_moved(*cached_id)) {
    int alias = *cached_id;
    while (find_moved(alias)) alias += alias_step;
    note_new_id(cached_id);
    __atomic_store_n(cached_id, alias, __ATOMIC_RELEASE);
  }
  machine::raw_call(SYS_rt_sigprocmask, SIG_SETMASK, &mask, nullptr, sizeof mask);
}

struct Start {
  void* (*function)(void*);
  void* argument;
};

void* start_after_move(void* allocated) {
  avoid_old_ids();
  const Start start = *static_cast<Start*>(allocated);
  std::free(allocated);
  return start.function(start.argument);
}

}  // namespace

KnownThread thread_with_cached_id(int id) {
  const KnownThread* moved = find_moved(id);
  return moved ? *moved : KnownThread{.cached_id = id, .real_id = id % alias_step};
}

bool has_moved_threads() { return moved_count > 0; }

void note_real_id() {
  within_one_epoch([] { this_thread.real_id = static_cast<int>(machine::raw_call(SYS_gettid)); });
}

void note_new_id(int* cached_id) {
  note_real_id();
  this_thread.cached_id = cached_id;
}

void list_moved_threads(const pthread_t* threads, std::size_t count) {
  if (count > moved_capacity) {
    // The old list stays mapped: a parked thread may be reading it.
    const long memory =
        machine::raw_call(SYS_mmap, nullptr, 2 * count * sizeof(KnownThread),
                          PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory < 0) std::abort();
    moved_threads = reinterpret_cast<KnownThread*>(memory);
    moved_capacity = 2 * count;
  }
  moved_count = 0;
  for (std::size_t index = 0; index < count; ++index) {
    const ThreadIdentity& thread = instance_in(threads[index], this_thread);
    if (!thread.cached_id) continue;
    moved_threads[moved_count++] = {*thread.cached_id, thread.real_id, thread.cpu_offset};
  }
}

void forget_moved_threads() {
  this_thread = {};
  moved_count = 0;
}

SHOAL_WRAPPER int pthread_create(pthread_t* thread, const pthread_attr_t* attributes,
                                 void* (*function)(void*), void* argument) noexcept {
  if (!has_moved_threads()) return next::pthread_create(thread, attributes, function, argument);
  auto* start = static_cast<Start*>(std::malloc(sizeof(Start)));
  if (!start) return EAGAIN;
  *start = {function, argument};
  const int error = next::pthread_create(thread, attributes, start_after_move, start);
  if (error != 0) std::free(start);
  return error;
}

}  // namespace shoal::shim
