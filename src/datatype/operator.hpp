// Reduction operators.
#pragma once

#include <functional>

#include "datatype/datatype.hpp"

namespace shoal::datatype {

// clang-format off
enum class BuiltinOp { sum, prod, min, max, land, lor, lxor, band, bor, bxor, minloc, maxloc,
                       replace, no_op };
// clang-format on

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
  // Throws ErrorClass::op unless the operator is defined on `type`.
  void check(const Datatype& type) const;

  // inout = in OP inout, on `count` elements laid out as `type` says.
  void apply(const void* in, void* inout, Count count, const Datatype& type) const;
  // result = left OP right, for built-in operators. `result` may be either operand.
  void combine(const void* left, const void* right, void* result, Count count,
               const Datatype& type) const;

 private:
  BuiltinOp builtin_ = BuiltinOp::no_op;
  Function function_;
  bool commutative_ = true;
};

}  // namespace shoal::datatype
