#include "binding/collectives.hpp"

#include <algorithm>
#include <limits>

namespace shoal::binding {
namespace {

// The program's function takes a Length, which may be too narrow for the whole count at once.
template <class Length, class Function>
Ref<Op> wrap_operator(Function* function, bool commutative) {
  if (!function) fail_null_pointer("user_fn");
  const auto apply = [function](const void* in, void* inout, Count count, const Datatype& type) {
    const LentHandle lent(type);
    const engine::Left left(library.gate);
    for (Count done = 0; done < count;) {
      const Count offset = done * type.extent();
      auto length =
          static_cast<Length>(std::min<Count>(count - done, std::numeric_limits<Length>::max()));
      done += length;
      MPI_Datatype handle = lent.get();
      function(coll::displaced(in, offset), coll::displaced(inout, offset), &length, &handle);
    }
  };
  return make_ref<Op>(apply, commutative);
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

}  // namespace shoal::binding
