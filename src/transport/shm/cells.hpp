// The cells that one side of a pair may write bodies to.
//
// A cell goes with its contents: whoever has read it keeps it for its own next message. Those lines
// are in its cache, and need not be taken from the other core. A side keeps little more than half
// of all cells and returns the rest, so a writer never depends on the other side's writing.
#pragma once

#include <array>
#include <optional>

#include "transport/shm/layout.hpp"

namespace shoal::transport::shm {

class Cells {
 public:
  explicit Cells(const Layout& layout);

  // Any number gives a cell, for the other side's program may have scribbled on the ring.
  std::byte* at(std::uint32_t cell) const {
    return memory_ + std::size_t{cell & number_mask_} * shape_.cell_bytes;
  }
  std::optional<std::uint32_t> take();
  // Both go by the returns that have been seen.
  bool can_hold(std::size_t bytes) const { return bytes <= free_count() * shape_.cell_bytes; }
  bool has_plenty() const { return free_count() >= shape_.cells / 2; }
  // For a cell that this side has read to the end.
  void keep_or_return(std::uint32_t cell);

 private:
  std::size_t free_count() const { return warm_count_ + cold_count_; }
  void collect_returned();

  std::byte* memory_;
  RingShape shape_;
  std::uint32_t number_mask_;
  std::atomic<std::uint64_t>& returned_by_us_;
  const std::atomic<std::uint64_t>& returned_to_us_;
  std::uint64_t returns_made_ = 0;
  std::uint64_t returns_seen_ = 0;
  std::uint64_t cold_;  // free, and not lately read here
  std::uint32_t cold_count_;
  std::uint64_t populated_ = 0;
  int next_cold_ = 0;
  std::uint32_t warm_count_ = 0;
  std::array<std::uint8_t, 2 * RingShape::cells_max> warm_{};  // the last was read last
};

}  // namespace shoal::transport::shm
