// The predefined types and operators, by name.
#pragma once

#include <cstddef>
#include <cstdint>

namespace shoal::datatype {

// Each is its MPI_ constant in lower case; a C++ keyword has `_` after it, and MPI_2X is two_x.
// Synonyms (MPI_LONG_LONG_INT, MPI_C_COMPLEX) have no entry of their own.
// clang-format off
enum class Named : std::uint8_t {
  byte, packed, lb, ub,
  char_, signed_char, unsigned_char, wchar, short_, unsigned_short, int_, unsigned_, long_,
  unsigned_long, long_long, unsigned_long_long,
  int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t, aint, offset, count,
  float_, double_, long_double, c_float16, bfloat16,
  c_bool, c_float_complex, c_double_complex, c_long_double_complex,
  cxx_bool, cxx_float_complex, cxx_double_complex, cxx_long_double_complex,
  character, logical, integer, real, double_precision, complex, double_complex,
  logical1, logical2, logical4, logical8, logical16,
  integer1, integer2, integer4, integer8, integer16,
  real2, real4, real8, real16, complex4, complex8, complex16, complex32,
  float_int, double_int, long_int, two_int, short_int, long_double_int,
  two_real, two_double_precision, two_integer,
};

enum class BuiltinOp { sum, prod, min, max, land, lor, lxor, band, bor, bxor, minloc, maxloc,
                       replace, no_op };

// How a predefined type's value is held in memory. Many types share one.
enum class Number : std::uint8_t {
  none, i8, i16, i32, i64, i128, u8, u16, u32, u64,
  f16, bf16, f32, f64, long_double, f128,
  complex_f16, complex_f32, complex_f64, complex_long_double, complex_f128,
  f32_i32, f64_i32, i64_i32, i32_i32, i16_i32, long_double_i32, f32_f32, f64_f64,
};
// clang-format on

// Which operators a predefined type takes.
enum class Family : std::uint8_t { none, byte, logical, integer, real, complex, pair };

// The vector instructions that reductions may use. Every level gives the same bits.
enum class CpuLevel : std::uint8_t { baseline, avx2, avx512 };

// Asks the CPU on each call, so the answer is right after a move too.
CpuLevel host_cpu_level();
// The same, but no more than Settings::cpu_baseline allows.
CpuLevel usable_cpu_level(int baseline);

inline constexpr std::size_t named_count = static_cast<std::size_t>(Named::two_integer) + 1;
inline constexpr std::size_t number_count = static_cast<std::size_t>(Number::f64_f64) + 1;
inline constexpr std::size_t builtin_op_count = static_cast<std::size_t>(BuiltinOp::no_op) + 1;

}  // namespace shoal::datatype
