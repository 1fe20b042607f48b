// The objects of one kind that a program holds handles to. A handle stands for a slot.
//
// Only the holder of the gate changes a table, but any thread may look up a handle that it has been
// given. So a table grows by copying, and its earlier arrays stay where they are.
#pragma once

#include <atomic>
#include <cstdint>

#include "base/object.hpp"

namespace shoal::binding {

using Slot = std::uint64_t;

// The slots below this are for predefined handles. Slot 0 is never used.
inline constexpr Slot predefined_slots = 256;

class HandleTable {
 public:
  // Null if the slot is vacant, or there is no such slot.
  Object* find(Slot slot) const {
    // Both pair with the stores in grow().
    if (slot >= capacity_.load(std::memory_order_acquire)) return nullptr;
    const Entry* entries = entries_.load(std::memory_order_acquire);
    const std::uintptr_t entry = entries[slot].load(std::memory_order_relaxed);
    if (entry & vacant) return nullptr;
    if (entry == 0) __builtin_unreachable();
    return reinterpret_cast<Object*>(entry);
  }

  // Counts one more handle to `object`. All of them share a slot, which holds a reference.
  Slot give(const Object& object) {
    if (object.handle_index == 0) {
      if (first_vacant_ == 0) [[unlikely]]
        grow();
      const Slot slot = first_vacant_;
      first_vacant_ = entry(slot).load(std::memory_order_relaxed) >> 1;
      occupy(slot, object);
    }
    ++object.handle_count;
    return object.handle_index;
  }

  // Counts one handle less, which may end the object.
  void drop(const Object& object) {
    const Slot slot = object.handle_index;
    if (--object.handle_count != 0 || slot < predefined_slots) return;
    vacate(slot);
    object.handle_index = 0;
    object.release();
  }

  // Whether `test` holds for an object that is not predefined. It needs the gate.
  template <class Test>
  bool any(Test test) const {
    for (Slot slot = predefined_slots; slot < capacity_.load(std::memory_order_relaxed); ++slot) {
      if (const Object* object = find(slot); object && test(*object)) return true;
    }
    return false;
  }

  // Replaces what the slot held.
  void predefine(Slot slot, const Object& object);

 private:
  // An object's address, or else the next vacant slot above this bit.
  using Entry = std::atomic<std::uintptr_t>;
  static constexpr std::uintptr_t vacant = 1;

  static constexpr Slot first_capacity = 2 * predefined_slots;
  // That makes 2^26 slots, which is as many as every ABI can number.
  static constexpr int arrays_max = 18;

  Entry& entry(Slot slot) { return entries_.load(std::memory_order_relaxed)[slot]; }
  void occupy(Slot slot, const Object& object) {
    entry(slot).store(reinterpret_cast<std::uintptr_t>(&object), std::memory_order_relaxed);
    object.handle_index = static_cast<std::uint32_t>(slot);
    object.retain();
  }
  void vacate(Slot slot) {
    entry(slot).store(first_vacant_ << 1 | vacant, std::memory_order_relaxed);
    first_vacant_ = slot;
  }
  [[gnu::cold]] void grow();

  std::atomic<Slot> capacity_ = 0;
  std::atomic<Entry*> entries_ = nullptr;
  Slot first_vacant_ = 0;
  int array_count_ = 0;
  Entry* arrays_[arrays_max] = {};
};

}  // namespace shoal::binding
