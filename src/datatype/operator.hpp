// Reduction operators.
#pragma once

#include <functional>

#include "datatype/datatype.hpp"

namespace shoal::datatype {

class Operator : public Object {
 public:
  // The program's function: inout = in OP inout. The binding layer makes it, and it releases the
  // engine's gate while the program's code runs.
  using Function = std::function<void(const void* in, void* inout, Count count, const Datatype&)>;

  explicit Operator(BuiltinOp which);
  Operator(Function function, bool commutative);

  // If so, only a thread of the program may apply it.
  bool is_user_defined() const { return static_cast<bool>(function_); }
  bool is_commutative() const { return commutative_; }
  // Whether every order and grouping gives the same bits, as with a built-in on integers.
  bool is_exact_on(const Datatype& type) const;
  // Which one, unless is_user_defined().
  BuiltinOp builtin() const { return builtin_; }
  // Throws ErrorClass::op unless the operator is defined on `type` in a reduction, which
  // MPI_REPLACE and MPI_NO_OP never are.
  void check(const Datatype& type) const {
    if (!kernel_for(type) && !function_) check_without_kernel(type);
  }

  // Null unless `op` works on arrays of that named type.
  static Kernel kernel_for(BuiltinOp op, const Datatype& type) {
    return type.kernels_[static_cast<std::size_t>(op)];
  }

  // inout = in OP inout, on `count` elements laid out as `type` says.
  void apply(const void* in, void* inout, Count count, const Datatype& type) const {
    if (function_) return function_(in, inout, count, type);
    combine(in, inout, inout, count, type);
  }
  // result = left OP right, for built-in operators. `result` may be either operand. MPI_REPLACE
  // gives `left`, and MPI_NO_OP `right`.
  void combine(const void* left, const void* right, void* result, Count count,
               const Datatype& type) const {
    const Kernel kernel = kernel_for(type);
    if (!kernel) return combine_without_kernel(left, right, result, count, type);
    kernel(static_cast<const std::byte*>(left), static_cast<const std::byte*>(right),
           static_cast<std::byte*>(result), count);
  }

 private:
  Kernel kernel_for(const Datatype& type) const { return kernel_for(builtin_, type); }
  void check_without_kernel(const Datatype& type) const;
  void combine_without_kernel(const void* left, const void* right, void* result, Count count,
                              const Datatype& type) const;

  BuiltinOp builtin_ = BuiltinOp::no_op;
  Function function_;
  bool commutative_ = true;
};

}  // namespace shoal::datatype
