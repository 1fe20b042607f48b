#include "mpi/coll/reduction.hpp"

#include "mpi/coll/tree.hpp"

namespace shoal::mpi::coll {
namespace {

// Reduces a subtree's operands into its last slot, and says where the result is.
const void* fold_subtree(const Team& team, const Reduction& reduction, const Operands& operands,
                         int first, int members);

void fold_into(const Team& team, const Reduction& reduction, const Operands& operands, int first,
               int members, void* result) {
  const ReductionTree tree(members);
  const int on_left = tree.first_rank(tree.seats / 2);
  const void* left = fold_subtree(team, reduction, operands, first, on_left);
  const void* right = fold_subtree(team, reduction, operands, first + on_left, members - on_left);
  reduction.combine(team, left, right, result);
}

inline const void* fold_subtree(const Team& team, const Reduction& reduction,
                                const Operands& operands, int first, int members) {
  if (members == 1 && first == operands.own) return operands.own_data;
  void* const last = operands.slots[operands.first_slot + first + members - 1];
  if (members > 1) fold_into(team, reduction, operands, first, members, last);
  return last;
}

}  // namespace

void fold(const Team& team, const Reduction& reduction, const Operands& operands, void* result) {
  fold_into(team, reduction, operands, 0, operands.members, result);
}

// The program's function has two operands, and writes to the right one.
void Reduction::combine_by_program(const void* left, const void* right, void* result) const {
  if (result == left) {
    op->apply(left, const_cast<void*>(right), count, *type);
    datatype::copy(whole(result), whole(right));
    return;
  }
  if (result != right) datatype::copy(whole(result), whole(right));
  op->apply(left, result, count, *type);
}

Slots::Layout::Layout(const datatype::Datatype& type, Count elements) {
  Count low = type.true_lower_bound();
  Count high = low + type.true_extent();
  // An operator that assigns whole structures touches their padding too.
  const Count upper_bound = type.lower_bound() + type.extent();
  if (type.lower_bound() < high && upper_bound > low) {
    low = std::min(low, type.lower_bound());
    high = std::max(high, upper_bound);
  }
  const Count to_last = std::max<Count>(elements - 1, 0) * type.extent();
  (to_last < 0 ? low : high) += to_last;

  constexpr auto alignment = static_cast<Count>(Pool::alignment);
  lowest = low & -alignment;
  stride = (high - lowest + alignment - 1) & -alignment;
}

}  // namespace shoal::mpi::coll
