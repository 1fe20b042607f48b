#include "transport/shm/cells.hpp"

#include <sys/mman.h>

#include <bit>
#include <utility>

namespace shoal::transport::shm {
namespace {

std::uint64_t bit_of(std::uint32_t cell) { return std::uint64_t{1} << cell; }

}  // namespace

Cells::Cells(const Layout& layout)
    : memory_(layout.cells),
      shape_(layout.shape),
      number_mask_(layout.directions * shape_.cells - 1),
      returned_by_us_(layout.in->returned_cells),
      returned_to_us_(layout.out->returned_cells),
      cold_((bit_of(shape_.cells) - 1) << layout.own_direction * shape_.cells),
      cold_count_(shape_.cells) {}

void Cells::collect_returned() {
  const std::uint64_t returns = returned_to_us_.load(std::memory_order_acquire);
  if (returns == returns_seen_) return;
  cold_ |= returns ^ std::exchange(returns_seen_, returns);
  cold_count_ = std::popcount(cold_);
}

std::optional<std::uint32_t> Cells::take() {
  if (warm_count_ > 0) return warm_[--warm_count_];
  if (cold_ == 0) collect_returned();
  if (cold_ == 0) return std::nullopt;
  // In turn, so that a line has left the reader's cache before it is written again.
  const std::uint32_t cell = (std::countr_zero(std::rotr(cold_, next_cold_)) + next_cold_) % 64;
  next_cold_ = static_cast<int>(cell) + 1;
  cold_ &= ~bit_of(cell);
  --cold_count_;
  if (!(populated_ & bit_of(cell))) {
    populated_ |= bit_of(cell);
    // One call is much quicker than a fault for each page.
    ::madvise(at(cell), shape_.cell_bytes, MADV_POPULATE_WRITE);
  }
  return cell;
}

void Cells::keep_or_return(std::uint32_t cell) {
  cell &= number_mask_;
  collect_returned();
  if (free_count() < shape_.cells_kept_max()) {
    warm_[warm_count_++] = static_cast<std::uint8_t>(cell);
  } else {
    returned_by_us_.store(returns_made_ ^= bit_of(cell), std::memory_order_release);
  }
}

}  // namespace shoal::transport::shm
