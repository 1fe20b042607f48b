#include "engine/receive_pool.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstdint>
#include <new>

namespace shoal::engine {
namespace {

constexpr std::size_t header_bytes = 64;
// Anything larger would leave much of a buffer unused.
constexpr std::size_t pooled_bytes_max = ReceivePool::buffer_bytes / 4 + 1024;

std::size_t padded(std::size_t bytes) { return (bytes + 15) & ~std::size_t{15}; }

}  // namespace

ReceivePool::ReceivePool(const Settings& settings)
    : starting_buffers_(settings.pool_buffers),
      growth_buffers_(settings.pool_growth_buffers),
      bytes_max_(settings.pool_bytes_max) {
  if (starting_buffers_ > 0) add_segment(starting_buffers_);
}

ReceivePool::Header& ReceivePool::header_of(std::byte* payload) {
  return *reinterpret_cast<Header*>(payload -
                                    reinterpret_cast<std::uintptr_t>(payload) % buffer_bytes);
}

void ReceivePool::add_segment(std::size_t buffers) {
  Mapping memory = Mapping::anonymous((buffers + 1) * buffer_bytes);
  std::byte* first = reinterpret_cast<std::byte*>(&header_of(memory.data() + buffer_bytes));
  for (std::size_t i = buffers; i-- > 0;) free_.push_back(first + i * buffer_bytes);
  segments_.push_back({std::move(memory), first, buffers});
  buffers_ += buffers;
}

// One long-lived payload holds a whole buffer. A pool that is half empty for that reason stays as
// it is, or such payloads could cost many times their credit.
bool ReceivePool::may_grow() const {
  return growth_buffers_ > 0 && 2 * pooled_bytes_ >= (buffers_ - lent_buffers_) * buffer_bytes &&
         (buffers_ + growth_buffers_) * buffer_bytes <= bytes_max_;
}

bool ReceivePool::open_next_buffer() {
  if (free_.empty() && may_grow()) add_segment(growth_buffers_);
  if (free_.empty()) return false;
  open_ = free_.back();
  free_.pop_back();
  new (open_) Header;
  open_used_ = header_bytes;
  return true;
}

ReceivePool::Payload ReceivePool::allocate(std::size_t bytes) {
  if (bytes == 0) return {};
  const std::size_t needed = padded(bytes);
  const bool fits = open_ && open_used_ + needed <= buffer_bytes;
  if (bytes > pooled_bytes_max || !(fits || open_next_buffer())) {
    return {static_cast<std::byte*>(::operator new(bytes)), false};
  }
  ++header_of(open_).payloads;
  pooled_bytes_ += needed;
  return {open_ + std::exchange(open_used_, open_used_ + needed), true};
}

void ReceivePool::free(Payload payload, std::size_t bytes) {
  if (!payload.pooled) return ::operator delete(payload.data);
  pooled_bytes_ -= padded(bytes);
  Header& header = header_of(payload.data);
  if (--header.payloads > 0) return;
  auto* buffer = reinterpret_cast<std::byte*>(&header);
  if (buffer == open_) {
    open_used_ = header_bytes;
  } else {
    free_.push_back(buffer);
  }
}

transport::Room ReceivePool::lend() {
  if (free_.empty() || lent_buffers_ >= starting_buffers_ / 4) return {};
  ++lent_buffers_;
  const transport::Room buffer(free_.back(), buffer_bytes);
  free_.pop_back();
  return buffer;
}

// Its pages are dropped, so that a move need not copy them.
void ReceivePool::take_back(transport::Room buffer) {
  ::madvise(buffer.data(), buffer.size(), MADV_DONTNEED);
  free_.push_back(buffer.data());
  --lent_buffers_;
}

void ReceivePool::shrink() {
  if (open_ && header_of(open_).payloads == 0) free_.push_back(std::exchange(open_, nullptr));
  std::ranges::sort(free_);
  for (std::size_t i = segments_.size(); i-- > 0;) {
    const Segment& segment = segments_[i];
    const std::size_t bytes = segment.buffers * buffer_bytes;
    const auto begin = std::ranges::lower_bound(free_, segment.first);
    const auto end = std::ranges::lower_bound(free_, segment.first + bytes);
    if (static_cast<std::size_t>(end - begin) < segment.buffers) {
      std::for_each(begin, end,
                    [](std::byte* one) { ::madvise(one, buffer_bytes, MADV_DONTNEED); });
    } else if (i == 0 && starting_buffers_ > 0) {
      ::madvise(segment.first, bytes, MADV_DONTNEED);
    } else {
      free_.erase(begin, end);
      buffers_ -= segment.buffers;
      segments_.erase(segments_.begin() + static_cast<std::ptrdiff_t>(i));
    }
  }
}

}  // namespace shoal::engine
