#include "datatype/bounds.hpp"

#include <algorithm>

#include "datatype/checked.hpp"

namespace shoal::datatype {

Count Bounds::extent() const {
  if (upper_marker) return checked_subtract(*upper_marker, lower_bound());
  const Count span = checked_subtract(std::max(data_end, padded_end), lower_bound());
  return checked_add(span, (alignment - span % alignment) % alignment);
}

void Bounds::move(Count lower, Count upper) {
  if (size > 0) {
    data_begin = checked_add(data_begin, lower);
    data_end = checked_add(data_end, upper);
    padded_end = checked_add(padded_end, upper);
  }
  if (lower_marker) lower_marker = checked_add(*lower_marker, lower);
  if (upper_marker) upper_marker = checked_add(*upper_marker, upper);
}

Bounds Bounds::padded() const {
  Bounds result = *this;
  if (size > 0) result.padded_end = upper_marker ? data_end : checked_add(lower_bound(), extent());
  return result;
}

Bounds Bounds::shifted(Count bytes) const {
  Bounds result = *this;
  result.move(bytes, bytes);
  return result;
}

Bounds Bounds::repeated(Count count, Count stride) const {
  if (count == 0) return {};
  Bounds result = *this;
  result.size = checked_multiply(size, count);
  // Neither of these exceeds the size.
  result.external_size *= count;
  result.elements *= count;
  const Count last = checked_multiply(count - 1, stride);
  result.move(std::min<Count>(last, 0), std::max<Count>(last, 0));
  return result;
}

void Bounds::append(const Bounds& other) {
  if (other.size > 0) {
    data_begin = size > 0 ? std::min(data_begin, other.data_begin) : other.data_begin;
    data_end = size > 0 ? std::max(data_end, other.data_end) : other.data_end;
    padded_end = size > 0 ? std::max(padded_end, other.padded_end) : other.padded_end;
    size = checked_add(size, other.size);
    external_size += other.external_size;
    elements += other.elements;
    alignment = std::max(alignment, other.alignment);
  }
  if (other.lower_marker && (!lower_marker || *other.lower_marker < *lower_marker)) {
    lower_marker = other.lower_marker;
  }
  if (other.upper_marker && (!upper_marker || *other.upper_marker > *upper_marker)) {
    upper_marker = other.upper_marker;
  }
}

}  // namespace shoal::datatype
