// Memory for many objects of one size. It is mapped in slabs, which go back to the system once
// they are empty, but for a few that are kept for the next burst.
#pragma once

#include <cstddef>

#include "base/list.hpp"

namespace shoal::mpi {

class SlotPool {
 public:
  // Slots are aligned for pointers and 64-bit integers.
  explicit SlotPool(std::size_t object_bytes);
  SlotPool(const SlotPool&) = delete;
  // Slabs that still hold an object stay mapped.
  ~SlotPool();

  void* take() {
    Slab& slab = *current_;
    if (!slab.free) [[unlikely]]
      return take_slowly();
    Slot* slot = slab.free;
    slab.free = slot->next_free;
    slot->slab = &slab;
    ++slab.taken;
    return slot + 1;
  }

  static void give_back(void* object) {
    Slot* slot = static_cast<Slot*>(object) - 1;
    Slab& slab = *slot->slab;
    slot->next_free = slab.free;
    slab.free = slot;
    --slab.taken;
    if (&slab != slab.pool->current_) [[unlikely]]
      slab.pool->shelve(slab);
  }

  std::size_t mapped_bytes() const;

 private:
  struct Slab;
  // Stands before each object.
  union Slot {
    Slab* slab;
    Slot* next_free;
  };
  // Each slab is the current one, or full, or in one of the two lists.
  struct Slab : ListNode<> {
    SlotPool* pool = nullptr;
    Slot* free = nullptr;
    std::size_t taken = 0;
    std::size_t carved_bytes = 0;  // the pages beyond have never been touched
  };

  void* take_slowly();
  Slab& next_slab();
  void shelve(Slab& slab);
  void unmap(Slab& slab);

  const std::size_t slot_bytes_;
  List<Slab> partly_used_;
  List<Slab> empty_;
  std::size_t empty_count_ = 0;
  std::size_t slab_count_ = 0;
  Slab* current_;
};

}  // namespace shoal::mpi
