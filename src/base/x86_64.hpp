// Instructions that the layers above need and C++ has no word for. Every x86-64 processor has them.
#pragma once

#include <emmintrin.h>
#include <ucontext.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace shoal::machine {

// A quick clock, good only for comparing short spans on one core. It counts the stores so far too.
inline std::uint64_t ticks() {
  _mm_mfence();
  _mm_lfence();
  return __builtin_ia32_rdtsc();
}

// For each turn of a loop that waits for another core's store. Without it the processor runs many
// turns ahead, and has to undo them when the store comes.
inline void relax() { _mm_pause(); }

// Copies to memory, past the caches, and is ordered before later stores.
inline void copy_past_caches(std::byte* to, const std::byte* from, std::size_t bytes) {
  constexpr std::size_t line = 64;
  const std::size_t before_line = std::min(-reinterpret_cast<std::uintptr_t>(to) % line, bytes);
  std::memcpy(to, from, before_line);
  to += before_line;
  from += before_line;
  bytes -= before_line;
  for (; bytes >= line; bytes -= line, to += line, from += line) {
    const auto* in = reinterpret_cast<const __m128i*>(from);
    auto* out = reinterpret_cast<__m128i*>(to);
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) _mm_stream_si128(out + i, _mm_loadu_si128(in + i));
  }
  std::memcpy(to, from, bytes);
  _mm_sfence();
}

inline std::uintptr_t interrupted_place(const ucontext_t& context) {
  return context.uc_mcontext.gregs[REG_RIP];
}

// For a thread that has only just made a call: puts it back within the calling instruction.
inline void undo_call(ucontext_t& context) {
  greg_t* const registers = context.uc_mcontext.gregs;
  registers[REG_RIP] = *reinterpret_cast<const greg_t*>(registers[REG_RSP]) - 1;
  registers[REG_RSP] += sizeof(greg_t);
}

}  // namespace shoal::machine
