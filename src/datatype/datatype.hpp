// Type maps, and the packing of any byte range of the stream that a buffer describes.
#pragma once

#include <cstddef>

#include "base/ids.hpp"
#include "base/object.hpp"

namespace shoal::datatype {

class Datatype : public Object {
 public:
  // The bytes of data in one element.
  Count size() const { return size_; }
  Count lower_bound() const { return lower_bound_; }
  Count extent() const { return extent_; }
  Count true_lower_bound() const { return true_lower_bound_; }
  Count true_extent() const { return true_extent_; }
  bool committed() const { return committed_; }

  // Whether `count` elements are one run of bytes, in order, that starts at true_lower_bound().
  bool is_contiguous(Count count) const { return dense_ && (count <= 1 || extent_ == size_); }

 protected:
  Count size_ = 0;
  Count lower_bound_ = 0;
  Count extent_ = 0;
  Count true_lower_bound_ = 0;
  Count true_extent_ = 0;
  bool dense_ = false;
  bool committed_ = false;
};

// Memory as a program describes it. It owns nothing. `base` is null for MPI_BOTTOM, and `type` is
// null for `count` plain bytes.
struct Buffer {
  void* base = nullptr;
  Count count = 0;
  const Datatype* type = nullptr;

  Count bytes() const { return type ? count * type->size() : count; }
  bool is_contiguous() const { return !type || type->is_contiguous(count); }
  // Where the data starts, if it is contiguous.
  std::byte* first_byte() const {
    const Count offset = type ? type->true_lower_bound() : 0;
    return reinterpret_cast<std::byte*>(reinterpret_cast<Count>(base) + offset);
  }
};

inline Buffer plain_bytes(const void* data, Count bytes) {
  return {const_cast<void*>(data), bytes, nullptr};
}

// Copy bytes [offset, offset + bytes) of the buffer's packed stream. The range may begin and end
// anywhere, also inside a basic element, and seeking costs no walk over what lies before it. They
// keep no state between calls, and do not throw.
void pack(const Buffer& from, Count offset, std::byte* to, Count bytes);
void unpack(const Buffer& to, Count offset, const std::byte* from, Count bytes);

// Copies all of `from` to the start of `to`, which holds at least as many bytes.
void copy(const Buffer& to, const Buffer& from);

}  // namespace shoal::datatype
