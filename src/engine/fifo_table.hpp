// A hash table from an envelope to the queue of elements that wait under it.
//
// It is intrusive and open-addressed, so that a million queues cost a pointer or two each: a slot
// points at the oldest element of a circular list, and the key is read from that element.
#pragma once

#include <bit>
#include <vector>

#include "engine/transfer.hpp"

namespace shoal::engine {

// `Access` has key(const T&), which gives an Envelope, and links(T&), which gives an Alike<T>&.
template <class T, class Access>
class FifoTable {
 public:
  explicit FifoTable(Access access = {}) : access_(access) {}

  bool empty() const { return queues_ == 0; }

  T* oldest(Envelope key) const { return empty() ? nullptr : slots_[find(key)]; }

  void push(T& element) {
    if (2 * (queues_ + 1) > slots_.size()) grow();
    T*& head = slots_[find(access_.key(element))];
    if (head) {
      T* last = access_.links(*head).previous;
      access_.links(element) = {head, last};
      access_.links(*last).next = access_.links(*head).previous = &element;
    } else {
      access_.links(element) = {&element, &element};
      head = &element;
      ++queues_;
    }
  }

  // Leaves the element's links null.
  void remove(T& element) {
    const std::size_t slot = find(access_.key(element));
    const auto [next, previous] = std::exchange(access_.links(element), {});
    if (next == &element) return erase(slot);
    access_.links(*previous).next = next;
    access_.links(*next).previous = previous;
    if (slots_[slot] == &element) slots_[slot] = next;
  }

  void give_back_memory() {
    if (empty()) slots_ = std::vector<T*>();
  }

 private:
  std::size_t mask() const { return slots_.size() - 1; }

  std::size_t home(Envelope key) const {
    constexpr std::uint64_t odd = 0x9e3779b97f4a7c15;
    std::uint64_t hash = (std::uint64_t{key.context} << 32 | std::uint32_t(key.source)) * odd;
    hash = (hash ^ hash >> 32 ^ std::uint32_t(key.tag)) * odd;
    return hash >> std::countl_zero(mask());
  }

  // The key's slot, or the empty one where it belongs.
  std::size_t find(Envelope key) const {
    std::size_t slot = home(key);
    while (slots_[slot] && access_.key(*slots_[slot]) != key) slot = (slot + 1) & mask();
    return slot;
  }

  // Closes the gap with any later entry that had to pass over it.
  void erase(std::size_t gap) {
    for (std::size_t slot = (gap + 1) & mask(); slots_[slot]; slot = (slot + 1) & mask()) {
      const std::size_t travelled = (slot - home(access_.key(*slots_[slot]))) & mask();
      if (travelled >= ((slot - gap) & mask())) slots_[std::exchange(gap, slot)] = slots_[slot];
    }
    slots_[gap] = nullptr;
    --queues_;
  }

  void grow() {
    const auto old =
        std::exchange(slots_, std::vector<T*>(slots_.empty() ? 64 : 2 * slots_.size()));
    for (T* head : old) {
      if (head) slots_[find(access_.key(*head))] = head;
    }
  }

  std::vector<T*> slots_;
  std::size_t queues_ = 0;
  [[no_unique_address]] Access access_;
};

}  // namespace shoal::engine
