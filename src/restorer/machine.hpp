// What the restorer needs of the processor, and the little that it needs of a C library.
#pragma once

#include <cstddef>
#include <cstdint>

#include "image/memory/records.hpp"

namespace shoal::restorer {

// The end of what a process gets unless it asks for more.
inline constexpr std::uint64_t address_space_end = 0x7fff'ffff'f000;

long raw_system_call(long number, long a = 0, long b = 0, long c = 0, long d = 0, long e = 0,
                     long f = 0);

// A failure is the negated errno.
template <class... Arguments>
long system_call(long number, Arguments... arguments) {
  return raw_system_call(number, (long)arguments...);
}

[[noreturn]] void land(const image::Jump& landing);

// Makes the function at `entry` go on at `target`, by way of a few bytes at `relay`, nearby.
inline constexpr std::size_t relay_bytes = 16;
void redirect(std::uint64_t entry, std::uint64_t relay, std::uint64_t target);

// The program's start, on a stack of its own. `first_stack` is as the kernel made it.
extern "C" [[noreturn]] void restore(const long* first_stack);

}  // namespace shoal::restorer
