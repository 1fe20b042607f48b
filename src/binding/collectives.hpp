// The arguments of collectives. A buffer that does not matter on this rank may be anything, and so
// may the count and type of one that is MPI_IN_PLACE.
#pragma once

#include <vector>

#include "binding/arguments.hpp"
#include "binding/programs_callbacks.hpp"
#include "mpi/coll/collectives.hpp"
#include "mpi/topology/topology.hpp"

namespace shoal::binding {

namespace coll = mpi::coll;
using coll::is_contributor;
using coll::is_root;

// In another ABI the core's in_place() may be a plain address, such as that of an empty Rust slice.
inline void* to_address(const void* base) {
  if (base == MPI_IN_PLACE) return mpi::in_place();
  return base == mpi::in_place() ? nullptr : const_cast<void*>(base);
}

[[gnu::always_inline]] inline Buffer to_block(const void* base, Count count, MPI_Datatype type,
                                              bool matters, const char* name) {
  if (!matters || base == MPI_IN_PLACE) return {to_address(base)};
  return to_buffer(to_address(base), count, type, name);
}

[[gnu::noinline]] void check_operand(const void* base, Count count, const Datatype& type,
                                     const char* name);

inline void* to_operand(const void* base, Count count, const Datatype& type, bool matters,
                        const char* name) {
  if (matters && (!base || !is_countable(count, type))) [[unlikely]]
    check_operand(base, count, type, name);
  return to_address(base);
}

coll::Blocks check_blocks(const void* base, IntView counts, IntView displacements,
                          MPI_Datatype type, const char* name);

template <class Length, class Displacement>
coll::Blocks to_blocks(const void* base, const Length* counts, const Displacement* displacements,
                       MPI_Datatype type, int blocks, bool matters, const char* name) {
  if (!matters || base == MPI_IN_PLACE) return coll::Blocks(Buffer{to_address(base)});
  return check_blocks(base, to_view(counts, blocks, "the array of counts"),
                      to_view(displacements, blocks, "the array of displacements"), type, name);
}

inline int in_degree(const Comm& comm) {
  return static_cast<int>(mpi::neighbours_of(comm).sources.size());
}
inline int out_degree(const Comm& comm) {
  return static_cast<int>(mpi::neighbours_of(comm).destinations.size());
}

// The blocks of MPI_Alltoallw, each with a type of its own.
class MixedBlocks {
 public:
  template <class Length, class Displacement>
  MixedBlocks(const void* base, const Length* counts, const Displacement* displacements,
              const MPI_Datatype* types, int size, const char* name)
      : blocks_(Buffer{to_address(base)}) {
    if (base == MPI_IN_PLACE) return;
    fill(to_view(counts, size, "the array of counts"),
         to_view(displacements, size, "the array of displacements"),
         to_span(types, size, "the array of datatypes"), name);
  }
  MixedBlocks(const MixedBlocks&) = delete;

  const coll::Blocks& blocks() const { return blocks_; }

 private:
  void fill(IntView counts, IntView displacements, std::span<const MPI_Datatype> types,
            const char* name);

  std::vector<const Datatype*> types_;
  coll::Blocks blocks_;
};

Ref<Op> make_operator(MPI_User_function* function, bool commutative);
Ref<Op> make_operator(MPI_User_function_c* function, bool commutative);
Ref<Op> make_operator(void (*function)(void*, void*, MPI_Count, MPI_Datatype, void*),
                      bool commutative, ExtraState state);

}  // namespace shoal::binding
