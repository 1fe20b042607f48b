// Between a status's bytes and counts of elements. No value stands for MPI_UNDEFINED.
#pragma once

#include <optional>

#include "datatype/datatype.hpp"

namespace shoal::datatype {

// The bytes of `count` whole elements: MPI_Pack_size. Throws if `count` is negative or they do not
// fit in 64 bits.
Count packed_size(Count count, const Datatype& type);

// MPI_Get_count: the whole elements in `bytes`.
inline std::optional<Count> whole_elements(Count bytes, const Datatype& type) {
  if (type.size() == 0) return bytes == 0 ? std::optional<Count>(0) : std::nullopt;
  if (bytes % type.size() != 0) return std::nullopt;
  return bytes / type.size();
}

// MPI_Get_elements: the basic elements in `bytes`.
std::optional<Count> basic_elements(Count bytes, const Datatype& type);

// MPI_Status_set_elements: the bytes of the first `elements` basic elements.
Count bytes_of_basic_elements(Count elements, const Datatype& type);

}  // namespace shoal::datatype
