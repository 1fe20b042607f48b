// Copies long pieces into a ring, in whichever of two ways is quicker just now.
//
// Between cores that share a cache, plain stores are the quickest. Between cores that do not, each
// line must first be taken from the reader's cache, and stores that go straight to memory are twice
// as quick. The topology cannot say which case holds, for a hypervisor or the scheduler moves ranks
// about. So every so often a few pieces go each way, and are timed.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace shoal::transport::shm {

class Copier {
 public:
  // A shorter piece gains less than the fence after it costs.
  static constexpr std::size_t bytes_least = 2048;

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

}  // namespace shoal::transport::shm
