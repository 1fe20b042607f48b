#include "mpi/rma/accumulate.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "datatype/runs.hpp"

namespace shoal::mpi::rma {
namespace {

using datatype::BuiltinOp;

// A stretch of a buffer's stream, as an array of its elements. A pair may have a hole, so that the
// array is not the same as the stream.
class Batch {
 public:
  static constexpr Count bytes_max = 4096;

  Batch(const Buffer& from, const datatype::Datatype& element, Count offset, Count bytes)
      : array_{elements_, bytes / element.size(), &element}, offset_(offset) {
    datatype::pack(from, offset, stream(), bytes);
    if (stream() != elements_) datatype::unpack(array_, 0, stream(), bytes);
  }

  const Buffer& array() const { return array_; }
  void write(const Buffer& to) {
    if (stream() != elements_) datatype::pack(array_, 0, stream(), array_.bytes());
    datatype::unpack(to, offset_, stream(), array_.bytes());
  }

 private:
  std::byte* stream() { return array_.is_contiguous() ? elements_ : packed_; }

  alignas(64) std::byte elements_[bytes_max];
  std::byte packed_[bytes_max];
  Buffer array_;
  Count offset_;
};

[[gnu::noinline]] void accumulate_in_batches(const Buffer& target, const Buffer& operand,
                                             const datatype::Operator& op,
                                             const datatype::Datatype& element) {
  const Count batch_bytes = Batch::bytes_max / element.extent() * element.size();
  for (Count offset = 0; offset < operand.bytes(); offset += batch_bytes) {
    const Count bytes = std::min(batch_bytes, operand.bytes() - offset);
    const Batch left(operand, element, offset, bytes);
    Batch right(target, element, offset, bytes);
    op.apply(left.array().base, right.array().base, right.array().count, element);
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
