// The memory in an image's stream: orders that the restorer carries out one by one. Only the build
// that wrote them reads them. The restorer includes this, so it holds no code.
#pragma once

#include <array>
#include <cstdint>

namespace shoal::image {

inline constexpr std::uint64_t page_bytes = 4096;

// The restorer's code, stack and data. Programs, mappings and heaps are placed elsewhere, and so is
// every sanitizer's shadow. src/restorer/CMakeLists.txt has the same address.
inline constexpr std::uint64_t restorer_start = 0x5520'0000'0000;
inline constexpr std::uint64_t restorer_end = restorer_start + (32 << 20);

enum class Order : std::uint16_t {
  // Each of these replaces what is in the range.
  map_private,  // zeros
  map_stack,    // zeros, and it grows down
  map_held,     // from `value` on in the offer's file number `file`
  map_path,     // the same, for the file whose path follows in `file` bytes
  map_memory,   // the same, in the latest new_memory
  unmap,

  new_memory,  // a file in memory, of `value` bytes
  clear,
  // Bit N of `value` says that the range's Nth page follows. The others are zero: `fill` finds them
  // so, and `refill` makes them so.
  fill,
  refill,
  protect,
  advise,  // `value` is for madvise(2)
  vdso,    // a VdsoLayout follows, and then the code
  land,    // the last; a Jump follows
};

struct Record {
  static constexpr std::uint32_t mark = 0x6d656d53;
  static constexpr std::uint64_t fill_pages_max = 64;

  std::uint32_t check = mark;
  Order order = Order::land;
  std::uint8_t protection = 0;  // PROT_ bits
  std::uint8_t sharing = 0;     // a Sharing
  std::uint64_t start = 0;
  std::uint64_t bytes = 0;
  std::uint64_t value = 0;
  std::uint64_t file = 0;
};

enum Sharing : std::uint8_t { copied_on_write, shared_to_read, shared_to_write };

// A Landing (see threads.hpp), with a check: a jump to a damaged address could not be reported.
struct Jump {
  std::uint64_t entry = 0;
  std::uint64_t argument = 0;
  std::uint64_t stack_top = 0;
  std::uint64_t thread_pointer = 0;
  std::uint64_t sum = entry + argument + stack_top + thread_pointer + Record::mark;
};

// The kernel's code in a process, and the data pages that it finds by their distance.
struct VdsoLayout {
  struct Part {
    std::uint64_t start = 0;
    std::uint64_t bytes = 0;
  };
  static constexpr std::uint64_t code_bytes_max = 16 * page_bytes;

  std::array<Part, 4> parts{};  // by address
  std::uint32_t count = 0;
  std::uint32_t code = 0;  // which of them
};

}  // namespace shoal::image
