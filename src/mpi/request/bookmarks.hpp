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
  void set(const void* array, int size, int index) {
    for (Mark& mark : marks_) {
      if (mark.array != array) continue;
      mark = {array, size, index};
      return;
    }
    marks_[replaced_++ % marks_.size()] = {array, size, index};
  }
  // After a call that may have ended all of them: the next array at that address is another. A
  // binding such as mpi4py copies the array for each call, so one of that size may be the same.
  void forget(const void* array, int size) {
    for (Mark& mark : marks_) {
      if (mark.array == array || mark.size == size) mark.index = 0;
    }
  }

 private:
  struct Mark {
    const void* array = nullptr;
    int size = 0;
    int index = 0;
  };

  std::array<Mark, 8> marks_;
  std::size_t replaced_ = 0;
};

}  // namespace shoal::mpi
