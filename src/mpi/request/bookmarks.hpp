#pragma once

#include <array>
#include <cstddef>

namespace shoal::mpi {

// Where the last search stopped, in each of the program's most recent arrays of requests. Any
// place is a correct one to start from, so a stale or forgotten bookmark does no harm.
class Bookmarks {
 public:
  // From 0 to `size`.
  int get(const void* array, int size) const {
    for (const Mark& mark : marks_) {
      if (mark.array == array) return mark.index <= size ? mark.index : 0;
    }
    return 0;
  }
  void set(const void* array, int index) {
    for (Mark& mark : marks_) {
      if (mark.array != array) continue;
      mark.index = index;
      return;
    }
    marks_[replaced_++ % marks_.size()] = {array, index};
  }
  // After a call that may have ended all of them: the next array at that address is another.
  void forget(const void* array) {
    for (Mark& mark : marks_) {
      if (mark.array == array) mark.index = 0;
    }
  }

 private:
  struct Mark {
    const void* array = nullptr;
    int index = 0;
  };

  std::array<Mark, 8> marks_;
  std::size_t replaced_ = 0;
};

}  // namespace shoal::mpi
