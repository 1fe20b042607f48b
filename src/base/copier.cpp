#include "base/copier.hpp"

#include <algorithm>
#include <functional>

#include "base/bytes.hpp"
#include "base/x86_64.hpp"

namespace shoal {
namespace {

// A shorter piece gains less than the fence after it costs.
constexpr std::size_t bytes_least = 2048;
constexpr std::uint32_t pieces_between_trials = 512;
// Each way counts by its best piece, for an interrupt or a page fault can spoil any one.
constexpr std::uint32_t pieces_per_trial = 6;
// The reader pays too for what is not in a cache, so the writer must gain clearly.
constexpr float gain_least = 1.25F;

}  // namespace

void Copier::copy_by(Way way, std::byte* to, const std::byte* from, std::size_t bytes) {
  if (way == past_caches) return machine::copy_past_caches(to, from, bytes);
  std::memcpy(to, from, bytes);
}

void Copier::copy(std::byte* to, const std::byte* from, std::size_t bytes) {
  if (bytes < bytes_least) return copy_bytes(to, from, bytes);
  if (pieces_to_next_trial_ == 0) return try_out(to, from, bytes);
  --pieces_to_next_trial_;
  copy_by(way_, to, from, bytes);
}

void Copier::try_out(std::byte* to, const std::byte* from, std::size_t bytes) {
  const Way way = pieces_tried_ % 2 == 0 ? through_cache : past_caches;
  const std::uint64_t start = machine::ticks();
  copy_by(way, to, from, bytes);
  const float cost = static_cast<float>(machine::ticks() - start) / static_cast<float>(bytes);
  float& least = least_ticks_per_byte_[way];
  least = pieces_tried_ < 2 ? cost : std::min(least, cost);
  if (++pieces_tried_ < pieces_per_trial) return;

  const auto [cached, uncached] = least_ticks_per_byte_;
  way_ = cached > gain_least * uncached ? past_caches : through_cache;
  pieces_tried_ = 0;
  pieces_to_next_trial_ = pieces_between_trials;
}

void move_many_bytes(std::byte* to, const std::byte* from, std::size_t bytes) {
  constexpr std::size_t piece = 128 << 10;
  const bool overlap = std::less<>()(to, from + bytes) && std::less<>()(from, to + bytes);
  if (bytes <= piece || overlap) {
    std::memmove(to, from, bytes);
    return;
  }
  Copier copier;
  for (std::size_t done = 0; done < bytes; done += piece)
    copier.copy(to + done, from + done, std::min(piece, bytes - done));
}

}  // namespace shoal
