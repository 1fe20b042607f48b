// MPI_Type_get_envelope and MPI_Type_get_contents.
#pragma once

#include <span>

#include "datatype/constructors.hpp"

namespace shoal::datatype {

// clang-format off
enum class Combiner : std::uint8_t {
  named, dup, contiguous, vector, hvector, indexed, hindexed, indexed_block, hindexed_block,
  struct_, subarray, darray, f90_real, f90_complex, f90_integer, resized, value_index,
};
// clang-format on

struct Envelope {
  Combiner combiner = Combiner::named;
  Count integers = 0;
  Count addresses = 0;
  Count large_counts = 0;
  Count datatypes = 0;
};

// `form` is that of the decoding call. The classic one refuses a type that has large counts.
Envelope envelope(const Datatype& type, Form form);

// The program's arrays. Each has room for `room` values of the width in its name.
struct ContentsArrays {
  int* integers = nullptr;
  Count integers_room = 0;
  void* addresses64 = nullptr;
  Count addresses_room = 0;
  void* large_counts64 = nullptr;
  Count large_counts_room = 0;
  Count datatypes_room = 0;
};

// Fills the arrays, and returns the types to which the caller is to give handles. Throws for a
// named type, and if any array is too short.
std::span<const Ref<Datatype>> contents(const Datatype& type, const ContentsArrays& arrays,
                                        Form form);

}  // namespace shoal::datatype
