// MPI's type constructors. Each checks its arguments' values, and takes time and memory in
// proportion to them. A size or a bound that does not fit in 64 bits is an error. Types may nest to
// any depth.
#pragma once

#include <span>

#include "base/int_view.hpp"
#include "datatype/datatype.hpp"

namespace shoal::datatype {

// Whether the program called the large-count form (`_c`), which only decoding can tell.
enum class Form : std::uint8_t { classic, large };

// The values that the program's ABI gives to MPI_ORDER_* and MPI_DISTRIBUTE_*. The arguments of
// subarray() and darray() come as the program wrote them, and contents() gives them back so.
struct ArrayConstants {
  int order_c;
  int order_fortran;
  int distribute_none;
  int distribute_block;
  int distribute_cyclic;
  int default_argument;
};

// All the arrays of one call have the same length, which is the call's `count` or `ndims`.
Ref<Datatype> contiguous(Count count, const Datatype& old, Form form = Form::classic);
Ref<Datatype> vector(Count count, Count length, Count stride, const Datatype& old,
                     Form form = Form::classic);
Ref<Datatype> hvector(Count count, Count length, Count stride_bytes, const Datatype& old,
                      Form form = Form::classic);
Ref<Datatype> indexed(IntView lengths, IntView displacements, const Datatype& old,
                      Form form = Form::classic);
Ref<Datatype> hindexed(IntView lengths, IntView displacements_bytes, const Datatype& old,
                       Form form = Form::classic);
Ref<Datatype> indexed_block(Count length, IntView displacements, const Datatype& old,
                            Form form = Form::classic);
Ref<Datatype> hindexed_block(Count length, IntView displacements_bytes, const Datatype& old,
                             Form form = Form::classic);
Ref<Datatype> structure(IntView lengths, IntView displacements_bytes,
                        std::span<const Datatype* const> types, Form form = Form::classic);
Ref<Datatype> subarray(IntView sizes, IntView subsizes, IntView starts, int order,
                       const Datatype& old, const ArrayConstants& constants,
                       Form form = Form::classic);
Ref<Datatype> darray(int size, int rank, IntView global_sizes, IntView distributions,
                     IntView arguments, IntView grid_sizes, int order, const Datatype& old,
                     const ArrayConstants& constants, Form form = Form::classic);
Ref<Datatype> resized(const Datatype& old, Count lower_bound, Count extent,
                      Form form = Form::classic);
// Committed if `old` is. It has no name.
Ref<Datatype> dup(const Datatype& old);

}  // namespace shoal::datatype
