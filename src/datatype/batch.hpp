// A stretch of a buffer's elements, copied into an array of the one predefined type that they are
// made of, as a kernel needs them. A pair may have a hole, so the array is not the packed stream.
#pragma once

#include "datatype/datatype.hpp"

namespace shoal::datatype {

class Batch {
 public:
  static Count count_max(const Datatype& element) { return bytes_max / element.extent(); }

  Batch(const Buffer& from, const Datatype& element, Count first, Count count)
      : array_{elements_, count, &element}, offset_(first * element.size()) {
    if (array_.is_contiguous()) {
      pack(from, offset_, elements_, array_.bytes());
      return;
    }
    std::byte packed[bytes_max];
    pack(from, offset_, packed, array_.bytes());
    unpack(array_, 0, packed, array_.bytes());
  }
  Batch(const Batch&) = delete;

  std::byte* data() { return elements_; }

  // To the same stretch of `to`.
  void write(const Buffer& to) const {
    if (array_.is_contiguous()) return unpack(to, offset_, elements_, array_.bytes());
    std::byte packed[bytes_max];
    pack(array_, 0, packed, array_.bytes());
    unpack(to, offset_, packed, array_.bytes());
  }

 private:
  static constexpr Count bytes_max = 4096;

  alignas(64) std::byte elements_[bytes_max];
  Buffer array_;
  Count offset_;
};

}  // namespace shoal::datatype
