#include "mpi/rma/accumulate.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "datatype/batch.hpp"
#include "datatype/runs.hpp"

namespace shoal::mpi::rma {
namespace {

using datatype::BuiltinOp;

[[gnu::noinline]] void accumulate_in_batches(const Buffer& target, const Buffer& operand,
                                             const datatype::Operator& op,
                                             const datatype::Datatype& element) {
  const Count elements = operand.bytes() / element.size();
  const Count most = datatype::Batch::count_max(element);
  for (Count first = 0; first < elements; first += most) {
    const Count count = std::min(most, elements - first);
    datatype::Batch left(operand, element, first, count);
    datatype::Batch right(target, element, first, count);
    op.apply(left.data(), right.data(), count, element);
    right.write(target);
  }
}

}  // namespace

Arithmetic check_arithmetic(const datatype::Operator& op, const Buffer& origin,
                            const datatype::Datatype& target) {
  if (op.is_user_defined()) {
    fail(ErrorClass::op, "only a predefined operator can accumulate in a window");
  }
  if (op.builtin() == BuiltinOp::replace || op.builtin() == BuiltinOp::no_op || origin.bytes() == 0)
    return {op.builtin()};
  op.check(target);
  const datatype::Datatype* element = datatype::element_of(target);
  if (element) {
    // MPI_LONG and MPI_INT64_T, say, are commonly mixed.
    const datatype::Datatype* own = datatype::element_of(*origin.type);
    if (!own || own->size() != element->size()) {
      fail(ErrorClass::type, "the origin and the target are not of the same predefined type");
    }
  }
  return {op.builtin(), element};
}

void accumulate_any(const Buffer& target, const Buffer& operand, Arithmetic arithmetic) {
  if (arithmetic.op == BuiltinOp::no_op) return;
  if (arithmetic.op == BuiltinOp::replace) return datatype::copy(target, operand);
  const datatype::Datatype& element = *arithmetic.element;
  const datatype::Operator op(arithmetic.op);
  if (!target.is_contiguous() || !operand.is_contiguous() || !element.is_contiguous(2)) {
    return accumulate_in_batches(target, operand, op, element);
  }
  op.apply(operand.first_byte(), target.first_byte(), operand.bytes() / element.size(), element);
}

}  // namespace shoal::mpi::rma
