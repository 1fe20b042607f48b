// Arithmetic on a program's sizes and displacements, where overflow is the program's error.
#pragma once

#include "base/error.hpp"
#include "base/ids.hpp"

namespace shoal::datatype {

[[noreturn, gnu::cold]] inline void fail_overflow() {
  fail(ErrorClass::count, "the size or extent of the data does not fit in 64 bits");
}

inline Count checked_add(Count a, Count b) {
  Count sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) fail_overflow();
  return sum;
}

inline Count checked_subtract(Count a, Count b) {
  Count difference = 0;
  if (__builtin_sub_overflow(a, b, &difference)) fail_overflow();
  return difference;
}

inline Count checked_multiply(Count a, Count b) {
  Count product = 0;
  if (__builtin_mul_overflow(a, b, &product)) fail_overflow();
  return product;
}

inline void check_count(Count count) {
  if (count < 0) fail(ErrorClass::count, "the count is negative: {}", count);
}

}  // namespace shoal::datatype
