// A program's buffer that holds one block for each rank.
#pragma once

#include <span>

#include "base/int_view.hpp"
#include "mpi/constants.hpp"

namespace shoal::mpi::coll {

// `base` may be MPI_BOTTOM, so this is not pointer arithmetic.
inline void* displaced(const void* base, Count bytes) {
  return reinterpret_cast<void*>(reinterpret_cast<Count>(base) + bytes);
}

// It owns nothing. `base` may be in_place(), and then the rest is never looked at.
struct Blocks {
  Blocks() = default;
  // Equal blocks, one after the other.
  explicit Blocks(const Buffer& first) : base(first.base), type(first.type), count(first.count) {}
  // As the calls that end in v have it: displacements are in extents of the type.
  Blocks(const void* start, IntView block_counts, IntView block_displacements,
         const datatype::Datatype* element)
      : base(const_cast<void*>(start)),
        type(element),
        counts(block_counts),
        displacements(block_displacements) {}
  // As MPI_Alltoallw has it: displacements are in bytes. A type may be null where the count is 0.
  Blocks(const void* start, IntView block_counts, IntView block_displacements,
         std::span<const datatype::Datatype* const> block_types)
      : base(const_cast<void*>(start)),
        counts(block_counts),
        displacements(block_displacements),
        types(block_types) {}

  bool is_regular() const { return counts.empty(); }
  // It may miss irregular ones.
  bool are_empty() const { return is_regular() && count == 0; }

  Buffer operator[](int rank) const {
    if (!types.empty()) return {displaced(base, displacements[rank]), counts[rank], types[rank]};
    const Count extent = type ? type->extent() : 1;
    if (is_regular()) return {displaced(base, rank * count * extent), count, type};
    return {displaced(base, displacements[rank] * extent), counts[rank], type};
  }

  void* base = nullptr;
  const datatype::Datatype* type = nullptr;
  Count count = 0;
  IntView counts;
  IntView displacements;
  std::span<const datatype::Datatype* const> types;
};

}  // namespace shoal::mpi::coll
