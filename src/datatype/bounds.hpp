// What MPI can ask about a type map, in a form that composes without the map itself.
#pragma once

#include <optional>

#include "base/ids.hpp"

namespace shoal::datatype {

// Every member function throws on overflow.
struct Bounds {
  Count size = 0;
  Count external_size = 0;  // in external32
  Count elements = 0;       // the basic ones
  Count alignment = 1;
  // The data lies in [data_begin, data_end). Both are 0 when there is none.
  Count data_begin = 0;
  Count data_end = 0;
  // The same end, with the padding of the types that the data is made of.
  Count padded_end = 0;
  // The lowest and the highest of the explicit markers, which override the data's bounds.
  std::optional<Count> lower_marker;
  std::optional<Count> upper_marker;

  Count lower_bound() const { return lower_marker.value_or(data_begin); }
  // Without an upper marker, it is padded to a multiple of the alignment.
  Count extent() const;

  // As an element of another type.
  Bounds padded() const;
  Bounds shifted(Count bytes) const;
  Bounds repeated(Count count, Count stride) const;
  void append(const Bounds& other);

 private:
  // Moves the lower bounds by one amount and the upper by another.
  void move(Count lower, Count upper);
};

}  // namespace shoal::datatype
