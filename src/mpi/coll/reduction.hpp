// A reduction's arguments, and the local work that all its algorithms share.
#pragma once

#include <algorithm>

#include "datatype/operator.hpp"
#include "mpi/coll/blocks.hpp"
#include "mpi/coll/schedule.hpp"

namespace shoal::mpi::coll {

// Elements [first, first + count) of a vector.
struct Range {
  // At most `most` elements, after skipping `skipped`. It may be empty.
  Range part(Count skipped, Count most) const {
    return {first + skipped, std::clamp<Count>(count - skipped, 0, most)};
  }

  Count first = 0;
  Count count = 0;
};

// How many elements of the result each rank gets in a reduce-scatter.
struct Shares {
  Count operator[](int rank) const { return counts.empty() ? each : counts[rank]; }

  IntView counts;
  Count each = 0;
};

struct Reduction {
  Count bytes() const { return count * type->size(); }
  Count elements_in(Count limit_bytes) const {
    return std::max<Count>(limit_bytes / type->size(), 1);
  }

  // These describe part of any vector that is laid out as the type says.
  void* at(const void* vector, Count index) const {
    return displaced(vector, index * type->extent());
  }
  Buffer part(const void* vector, Range range) const {
    return {at(vector, range.first), range.count, type};
  }
  Buffer whole(const void* vector) const { return {const_cast<void*>(vector), count, type}; }

  // The reduction of these elements alone.
  Reduction narrowed(Range range) const {
    return {at(input, range.first), at(output, range.first), range.count, type, op};
  }

  // result = left OP right. `result` may be either operand; if it is `left`, `right` may be spoilt.
  void combine(const Team& team, const void* left, const void* right, void* result) const {
    if (team.failed() || count == 0) return;
    if (op->is_user_defined()) return combine_by_program(left, right, result);
    op->combine(left, right, result, count, *type);
  }

  // output = the input and the operand of rank `other`, the lower rank's on the left.
  void combine_with(const Team& team, int other, void* theirs) const {
    const bool on_left = team.rank < other;
    combine(team, on_left ? input : theirs, on_left ? theirs : input, output);
  }

  const void* input;  // the same as `output` if the call is in place
  void* output;
  Count count;
  const datatype::Datatype* type;
  const datatype::Operator* op;

 private:
  void combine_by_program(const void* left, const void* right, void* result) const;
};

// Scratch vectors of `elements` each, laid out as the type says, as an operator expects them.
class Slots {
 public:
  Slots(Team& team, const datatype::Datatype& type, Count elements, int slots)
      : layout_(type, elements), memory_(team, layout_.stride * slots) {}

  void* operator[](int slot) const {
    return displaced(memory_.data(), slot * layout_.stride - layout_.lowest);
  }

 private:
  struct Layout {
    Layout(const datatype::Datatype& type, Count elements);

    Count lowest;
    Count stride;
  };

  Layout layout_;
  Scratch memory_;
};

// The operands of one subtree, in rank order: slots from `first_slot` on, except that operand `own`
// is at `own_data`, and its slot is spare.
struct Operands {
  const Slots& slots;
  int first_slot;
  int members;
  int own;
  const void* own_data;
};

// Reduces at least two operands along the tree, and spoils their slots. `result` may be `own_data`
// or the spare slot.
void fold(const Team& team, const Reduction& reduction, const Operands& operands, void* result);

}  // namespace shoal::mpi::coll
