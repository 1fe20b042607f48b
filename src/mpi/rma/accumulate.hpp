// The arithmetic of one-sided accumulation. The caller makes it atomic.
#pragma once

#include "datatype/operator.hpp"
#include "mpi/constants.hpp"

namespace shoal::mpi::rma {

struct Arithmetic {
  datatype::BuiltinOp op = datatype::BuiltinOp::replace;
  // The predefined type that the data is made of. It is null for MPI_REPLACE and MPI_NO_OP.
  const datatype::Datatype* element = nullptr;
};

// Throws unless `op` can accumulate `origin` into data of the target's type.
Arithmetic check_arithmetic(const datatype::Operator& op, const Buffer& origin,
                            const datatype::Datatype& target);
inline Arithmetic arithmetic_for(const datatype::Operator& op, const Buffer& origin,
                                 const datatype::Datatype& target) {
  const bool is_plain =
      origin.type == &target && datatype::Operator::kernel_for(op.builtin(), target);
  return is_plain ? Arithmetic{op.builtin(), &target} : check_arithmetic(op, origin, target);
}

// target = operand OP target, for as many bytes as `operand` has.
void accumulate_any(const Buffer& target, const Buffer& operand, Arithmetic arithmetic);
inline void accumulate_into(const Buffer& target, const Buffer& operand, Arithmetic arithmetic) {
  const datatype::Datatype* element = arithmetic.element;
  const bool is_plain = element && target.type == element && operand.type == element;
  const datatype::Kernel kernel =
      is_plain ? datatype::Operator::kernel_for(arithmetic.op, *element) : nullptr;
  if (!kernel) return accumulate_any(target, operand, arithmetic);
  kernel(operand.first_byte(), target.first_byte(), target.first_byte(), operand.count);
}

}  // namespace shoal::mpi::rma
