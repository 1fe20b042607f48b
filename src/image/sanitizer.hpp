// The program may be built with AddressSanitizer, whether or not Shoal is.
#pragma once

#include <cstddef>

// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" [[gnu::weak, gnu::visibility("default")]] void __asan_unpoison_memory_region(
    const volatile void* start, std::size_t bytes);
extern "C" [[gnu::weak, gnu::visibility("default")]] void __lsan_disable();
extern "C" [[gnu::weak, gnu::visibility("default")]] void __lsan_enable();
// NOLINTEND(bugprone-reserved-identifier)

namespace shoal::image {

// Has the sanitizer forget the frames that were in this much of the stack below `top`.
inline void unpoison_stack(void* top, std::size_t bytes) {
  if (!__asan_unpoison_memory_region) return;
  __asan_unpoison_memory_region(static_cast<char*>(top) - bytes, bytes);
}

// What this thread allocates while it lives is never reported as a leak.
class LeaksExcused {
 public:
  LeaksExcused() {
    if (__lsan_disable) __lsan_disable();
  }
  LeaksExcused(const LeaksExcused&) = delete;
  ~LeaksExcused() {
    if (__lsan_enable) __lsan_enable();
  }
};

}  // namespace shoal::image
