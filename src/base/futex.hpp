// Sleeping on a word of this process's memory.
#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <climits>
#include <cstdint>

namespace shoal {

// Returns at once unless the word holds `value`, and may return for no reason.
inline void futex_wait(const std::atomic<std::uint32_t>& word, std::uint32_t value) {
  ::syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, value, nullptr);
}

inline void futex_wake(const std::atomic<std::uint32_t>& word, int threads = INT_MAX) {
  ::syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, threads);
}

}  // namespace shoal
