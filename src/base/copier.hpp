// Copies long pieces of a message, in whichever of two ways is quicker just now.
//
// Between cores that share a cache, plain stores are the quickest. Between cores that do not, or to
// memory that no cache holds, some processors are twice as quick with stores that go straight to
// memory. The topology cannot say which case holds, for a hypervisor or the scheduler moves ranks
// about. So every so often a few pieces go each way, and are timed.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace shoal {

class Copier {
 public:
  void copy(std::byte* to, const std::byte* from, std::size_t bytes);

 private:
  enum Way : std::uint8_t { through_cache, past_caches };

  static void copy_by(Way way, std::byte* to, const std::byte* from, std::size_t bytes);
  void try_out(std::byte* to, const std::byte* from, std::size_t bytes);

  Way way_ = through_cache;
  std::uint32_t pieces_to_next_trial_ = 64;
  std::uint32_t pieces_tried_ = 0;
  std::array<float, 2> least_ticks_per_byte_{};
};

// memmove. Past the size of the second-level cache, glibc turns to a loop that takes half as long
// again on some processors, so this goes in pieces.
void move_many_bytes(std::byte* to, const std::byte* from, std::size_t bytes);

}  // namespace shoal
