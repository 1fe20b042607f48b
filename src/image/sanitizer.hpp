// The program may be built with AddressSanitizer, whether or not Shoal is.
#pragma once

#include <cstddef>

// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" [[gnu::weak, gnu::visibility("default")]] void __asan_unpoison_memory_region(
    const volatile void* start, std::size_t bytes);

namespace shoal::image {

// Has the sanitizer forget the frames that were in this much of the stack below `top`.
inline void unpoison_stack(void* top, std::size_t bytes) {
  if (!__asan_unpoison_memory_region) return;
  __asan_unpoison_memory_region(static_cast<char*>(top) - bytes, bytes);
}

}  // namespace shoal::image
