#include "binding/handle_table.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace shoal::binding {

void HandleTable::predefine(Slot slot, const Object& object) {
  if (array_count_ == 0) grow();
  const Object* replaced = find(slot);
  occupy(slot, object);
  if (replaced) replaced->release();
}

void HandleTable::grow() {
  const Slot old_capacity = capacity_.load(std::memory_order_relaxed);
  if (array_count_ == arrays_max) {
    fail(ErrorClass::no_mem, "the program holds {} handles of one kind, which is the limit",
         old_capacity - predefined_slots);
  }
  const Slot capacity = first_capacity << array_count_;
  auto* entries = new Entry[capacity];
  for (Slot slot = 0; slot < capacity; ++slot) {
    const auto kept = slot < old_capacity ? entry(slot).load(std::memory_order_relaxed) : vacant;
    entries[slot].store(kept, std::memory_order_relaxed);
  }
  arrays_[array_count_++] = entries;
  entries_.store(entries, std::memory_order_release);    // pairs with find()
  capacity_.store(capacity, std::memory_order_release);  // likewise
  for (Slot slot = capacity; slot-- > std::max(old_capacity, predefined_slots);) vacate(slot);
}

}  // namespace shoal::binding
