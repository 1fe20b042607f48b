#include "binding/collectives.hpp"

#include <algorithm>
#include <limits>

namespace shoal::binding {
namespace {

template <class Length>
Ref<Op> wrap_operator(void (*function)(void*, void*, Length*, MPI_Datatype*), bool commutative) {
  const auto op = make_ref<ProgramsOperator>(reinterpret_cast<AnyFunction>(function), commutative);
  op->length_max = std::numeric_limits<Length>::max();
  op->call = [function](void* in, void* inout, Count count, MPI_Datatype type) {
    auto length = static_cast<Length>(count);
    function(in, inout, &length, &type);
  };
  return op;
}

}  // namespace

void check_operand(const void* base, Count count, const Datatype& type, const char* name) {
  check_count(count, type, name);
  if (!base && count > 0) check_address(base, type, name);
}

coll::Blocks check_blocks(const void* base, IntView counts, IntView displacements,
                          MPI_Datatype type, const char* name) {
  Count largest = 0;
  bool starts_at_base = false;
  for (std::size_t rank = 0; rank < counts.size(); ++rank) {
    largest = std::max(largest, counts[rank]);
    starts_at_base |= counts[rank] > 0 && displacements[rank] == 0;
  }
  // With MPI_BOTTOM, the displacements may be addresses.
  const void* checked = base || starts_at_base ? to_address(base) : &largest;
  return {to_address(base), counts, displacements, to_buffer(checked, largest, type, name).type};
}

void MixedBlocks::fill(IntView counts, IntView displacements, std::span<const MPI_Datatype> types,
                       const char* name) {
  types_.resize(types.size());
  for (std::size_t rank = 0; rank < types.size(); ++rank) {
    if (counts[rank] == 0) continue;
    const void* start = coll::displaced(blocks_.base, displacements[rank]);
    types_[rank] = to_buffer(start, counts[rank], types[rank], name).type;
  }
  blocks_ = {blocks_.base, counts, displacements, types_};
}

Ref<Op> make_operator(MPI_User_function* function, bool commutative) {
  return wrap_operator<int>(function, commutative);
}

Ref<Op> make_operator(MPI_User_function_c* function, bool commutative) {
  return wrap_operator<MPI_Count>(function, commutative);
}

Ref<Op> make_operator(void (*function)(void*, void*, MPI_Count, MPI_Datatype, void*),
                      bool commutative, ExtraState state) {
  const auto op =
      make_ref<ProgramsOperator>(reinterpret_cast<AnyFunction>(function), commutative, state);
  op->length_max = std::numeric_limits<MPI_Count>::max();
  op->call = [=](void* in, void* inout, Count count, MPI_Datatype type) {
    function(in, inout, count, type, state.state);
  };
  return op;
}

}  // namespace shoal::binding
