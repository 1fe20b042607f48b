#include "mpi/request/slot_pool.hpp"

#include <sys/mman.h>

#include <new>

namespace shoal::mpi {
namespace {

constexpr std::size_t slab_bytes = 256 << 10;
// Mapping a page again costs as much as several messages, so bursts of some 18,000 requests keep
// their memory.
constexpr std::size_t empty_slabs_max = 16;

}  // namespace

SlotPool::SlotPool(std::size_t object_bytes)
    : slot_bytes_((object_bytes + 2 * sizeof(Slot) - 1) / sizeof(Slot) * sizeof(Slot)),
      current_(&next_slab()) {}

SlotPool::~SlotPool() {
  if (current_->taken == 0) unmap(*current_);
  while (!empty_.empty()) unmap(empty_.pop_front());
}

std::size_t SlotPool::mapped_bytes() const { return slab_count_ * slab_bytes; }

void* SlotPool::take_slowly() {
  if (current_->carved_bytes + slot_bytes_ > slab_bytes) current_ = &next_slab();
  Slab& slab = *current_;
  if (!slab.free) {
    slab.free = new (reinterpret_cast<std::byte*>(&slab) + slab.carved_bytes) Slot;
    slab.free->next_free = nullptr;
    slab.carved_bytes += slot_bytes_;
  }
  return take();
}

SlotPool::Slab& SlotPool::next_slab() {
  if (!partly_used_.empty()) return partly_used_.pop_front();
  if (!empty_.empty()) {
    --empty_count_;
    return empty_.pop_front();
  }
  void* memory =
      mmap(nullptr, slab_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  ++slab_count_;
  Slab& slab = *new (memory) Slab;
  slab.pool = this;
  slab.carved_bytes = sizeof(Slab);
  return slab;
}

void SlotPool::shelve(Slab& slab) {
  if (slab.taken > 0) {
    if (!slab.linked()) partly_used_.push_back(slab);
    return;
  }
  if (slab.linked()) slab.unlink();
  if (empty_count_ == empty_slabs_max) return unmap(slab);
  // Carving it anew hands the slots out in the order of their addresses.
  slab.free = nullptr;
  slab.carved_bytes = sizeof(Slab);
  empty_.push_back(slab);
  ++empty_count_;
}

void SlotPool::unmap(Slab& slab) {
  munmap(&slab, slab_bytes);
  --slab_count_;
}

}  // namespace shoal::mpi
