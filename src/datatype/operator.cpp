#include "datatype/operator.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "datatype/batch.hpp"
#include "datatype/definition.hpp"
#include "datatype/kernels/table.hpp"

namespace shoal::datatype {
namespace {

const char* name_of(BuiltinOp op) {
  static constexpr const char* names[builtin_op_count] = {
      "MPI_SUM",  "MPI_PROD", "MPI_MIN",  "MPI_MAX",    "MPI_LAND",   "MPI_LOR",     "MPI_LXOR",
      "MPI_BAND", "MPI_BOR",  "MPI_BXOR", "MPI_MINLOC", "MPI_MAXLOC", "MPI_REPLACE", "MPI_NO_OP"};
  return names[static_cast<std::size_t>(op)];
}

Buffer buffer_of(const void* base, Count count, const Datatype& type) {
  return {const_cast<void*>(base), count, &type};
}

}  // namespace

Operator::Operator(BuiltinOp which)
    : builtin_(which), commutative_(which != BuiltinOp::replace && which != BuiltinOp::no_op) {}

Operator::Operator(Function function, bool commutative)
    : function_(std::move(function)), commutative_(commutative) {}

bool Operator::is_exact_on(const Datatype& type) const {
  const Datatype* uniform = type.definition().uniform;
  if (is_user_defined() || !commutative_ || !uniform) return false;
  const Definition& definition = uniform->definition();
  const Family family = definition.family == Family::pair
                            ? definition.signature[0].type->definition().family
                            : definition.family;
  return family != Family::real && family != Family::complex;
}

void Operator::check_without_kernel(const Datatype& type) const {
  if (builtin_ == BuiltinOp::replace || builtin_ == BuiltinOp::no_op) {
    fail(ErrorClass::op, "{} is only for one-sided accumulation", name_of(builtin_));
  }
  if (type.size() == 0) return;
  const Datatype* uniform = type.definition().uniform;
  if (!uniform) {
    fail(ErrorClass::op, "{} is not defined on a datatype that mixes predefined types",
         name_of(builtin_));
  }
  const bool locates = builtin_ == BuiltinOp::minloc || builtin_ == BuiltinOp::maxloc;
  if (kernel_for(*uniform) || (locates && uniform->definition().family == Family::pair)) return;
  fail(ErrorClass::op, "{} is not defined on {}", name_of(builtin_),
       uniform->is_named() ? printable(uniform->name()) : "a pair of a value and an index");
}

void Operator::combine_without_kernel(const void* left, const void* right, void* result,
                                      Count count, const Datatype& type) const {
  const Buffer lefts = buffer_of(left, count, type);
  const Buffer rights = buffer_of(right, count, type);
  const Buffer results = buffer_of(result, count, type);
  if (builtin_ == BuiltinOp::replace || builtin_ == BuiltinOp::no_op) {
    const Buffer& kept = builtin_ == BuiltinOp::replace ? lefts : rights;
    if (kept.base != result) copy(results, kept);
    return;
  }
  check_without_kernel(type);
  if (results.bytes() == 0) return;

  const Datatype& uniform = *type.definition().uniform;
  const auto combine_arrays = [&](const std::byte* a, const std::byte* b, std::byte* c, Count n) {
    const Kernel kernel = kernel_for(uniform);
    kernel ? kernel(a, b, c, n) : locate_in_any_pair(builtin_, a, b, c, n, uniform);
  };
  const Count elements = results.bytes() / uniform.size();
  if (&type == &uniform || (results.is_contiguous() && uniform.is_contiguous(elements))) {
    return combine_arrays(lefts.first_byte(), rights.first_byte(), results.first_byte(), elements);
  }
  const Count batch = Batch::count_max(uniform);
  for (Count first = 0; first < elements; first += batch) {
    const Count staged = std::min(batch, elements - first);
    Batch a(lefts, uniform, first, staged);
    Batch b(rights, uniform, first, staged);
    combine_arrays(a.data(), b.data(), b.data(), staged);
    b.write(results);
  }
}

}  // namespace shoal::datatype
