#include "datatype/named_types.hpp"

namespace shoal::datatype {
namespace {

static_assert(sizeof(long) == 8 && sizeof(long double) == 16 && sizeof(wchar_t) == 4);

// Fortran's types have gfortran's default sizes. The standard gives the character types no
// operators, but other MPIs treat them as integers, and programs rely on it.
constexpr BasicFacts basics[] = {
    {Named::byte, "MPI_BYTE", Family::byte, Number::u8, 1},
    {Named::packed, "MPI_PACKED", Family::none, Number::none, 1},
    {Named::lb, "MPI_LB", Family::none, Number::none, 0},
    {Named::ub, "MPI_UB", Family::none, Number::none, 0},
    {Named::char_, "MPI_CHAR", Family::integer, Number::i8, 1},
    {Named::signed_char, "MPI_SIGNED_CHAR", Family::integer, Number::i8, 1},
    {Named::unsigned_char, "MPI_UNSIGNED_CHAR", Family::integer, Number::u8, 1},
    {Named::wchar, "MPI_WCHAR", Family::none, Number::none, 4, 2},
    {Named::short_, "MPI_SHORT", Family::integer, Number::i16, 2},
    {Named::unsigned_short, "MPI_UNSIGNED_SHORT", Family::integer, Number::u16, 2},
    {Named::int_, "MPI_INT", Family::integer, Number::i32, 4},
    {Named::unsigned_, "MPI_UNSIGNED", Family::integer, Number::u32, 4},
    {Named::long_, "MPI_LONG", Family::integer, Number::i64, 8, 4},
    {Named::unsigned_long, "MPI_UNSIGNED_LONG", Family::integer, Number::u64, 8, 4},
    {Named::long_long, "MPI_LONG_LONG_INT", Family::integer, Number::i64, 8},
    {Named::unsigned_long_long, "MPI_UNSIGNED_LONG_LONG", Family::integer, Number::u64, 8},
    {Named::int8_t, "MPI_INT8_T", Family::integer, Number::i8, 1},
    {Named::int16_t, "MPI_INT16_T", Family::integer, Number::i16, 2},
    {Named::int32_t, "MPI_INT32_T", Family::integer, Number::i32, 4},
    {Named::int64_t, "MPI_INT64_T", Family::integer, Number::i64, 8},
    {Named::uint8_t, "MPI_UINT8_T", Family::integer, Number::u8, 1},
    {Named::uint16_t, "MPI_UINT16_T", Family::integer, Number::u16, 2},
    {Named::uint32_t, "MPI_UINT32_T", Family::integer, Number::u32, 4},
    {Named::uint64_t, "MPI_UINT64_T", Family::integer, Number::u64, 8},
    {Named::aint, "MPI_AINT", Family::integer, Number::i64, 8},
    {Named::offset, "MPI_OFFSET", Family::integer, Number::i64, 8},
    {Named::count, "MPI_COUNT", Family::integer, Number::i64, 8},
    {Named::float_, "MPI_FLOAT", Family::real, Number::f32, 4},
    {Named::double_, "MPI_DOUBLE", Family::real, Number::f64, 8},
    {Named::long_double, "MPI_LONG_DOUBLE", Family::real, Number::long_double, 16},
    {Named::c_float16, "MPIX_C_FLOAT16", Family::real, Number::f16, 2},
    {Named::bfloat16, "MPIX_BFLOAT16", Family::real, Number::bf16, 2},
    {Named::c_bool, "MPI_C_BOOL", Family::logical, Number::u8, 1},
    {Named::c_float_complex, "MPI_C_COMPLEX", Family::complex, Number::complex_f32, 8},
    {Named::c_double_complex, "MPI_C_DOUBLE_COMPLEX", Family::complex, Number::complex_f64, 16},
    {Named::c_long_double_complex, "MPI_C_LONG_DOUBLE_COMPLEX", Family::complex,
     Number::complex_long_double, 32},
    {Named::cxx_bool, "MPI_CXX_BOOL", Family::logical, Number::u8, 1},
    {Named::cxx_float_complex, "MPI_CXX_FLOAT_COMPLEX", Family::complex, Number::complex_f32, 8},
    {Named::cxx_double_complex, "MPI_CXX_DOUBLE_COMPLEX", Family::complex, Number::complex_f64, 16},
    {Named::cxx_long_double_complex, "MPI_CXX_LONG_DOUBLE_COMPLEX", Family::complex,
     Number::complex_long_double, 32},
    {Named::character, "MPI_CHARACTER", Family::integer, Number::i8, 1},
    {Named::logical, "MPI_LOGICAL", Family::logical, Number::i32, 4},
    {Named::integer, "MPI_INTEGER", Family::integer, Number::i32, 4},
    {Named::real, "MPI_REAL", Family::real, Number::f32, 4},
    {Named::double_precision, "MPI_DOUBLE_PRECISION", Family::real, Number::f64, 8},
    {Named::complex, "MPI_COMPLEX", Family::complex, Number::complex_f32, 8},
    {Named::double_complex, "MPI_DOUBLE_COMPLEX", Family::complex, Number::complex_f64, 16},
    {Named::logical1, "MPI_LOGICAL1", Family::logical, Number::i8, 1},
    {Named::logical2, "MPI_LOGICAL2", Family::logical, Number::i16, 2},
    {Named::logical4, "MPI_LOGICAL4", Family::logical, Number::i32, 4},
    {Named::logical8, "MPI_LOGICAL8", Family::logical, Number::i64, 8},
    {Named::logical16, "MPI_LOGICAL16", Family::logical, Number::i128, 16},
    {Named::integer1, "MPI_INTEGER1", Family::integer, Number::i8, 1},
    {Named::integer2, "MPI_INTEGER2", Family::integer, Number::i16, 2},
    {Named::integer4, "MPI_INTEGER4", Family::integer, Number::i32, 4},
    {Named::integer8, "MPI_INTEGER8", Family::integer, Number::i64, 8},
    {Named::integer16, "MPI_INTEGER16", Family::integer, Number::i128, 16},
    {Named::real2, "MPI_REAL2", Family::real, Number::f16, 2},
    {Named::real4, "MPI_REAL4", Family::real, Number::f32, 4},
    {Named::real8, "MPI_REAL8", Family::real, Number::f64, 8},
    {Named::real16, "MPI_REAL16", Family::real, Number::f128, 16},
    {Named::complex4, "MPI_COMPLEX4", Family::complex, Number::complex_f16, 4},
    {Named::complex8, "MPI_COMPLEX8", Family::complex, Number::complex_f32, 8},
    {Named::complex16, "MPI_COMPLEX16", Family::complex, Number::complex_f64, 16},
    {Named::complex32, "MPI_COMPLEX32", Family::complex, Number::complex_f128, 32},
};

constexpr PairFacts pairs[] = {
    {Named::float_int, "MPI_FLOAT_INT", Named::float_, Named::int_, Number::f32_i32},
    {Named::double_int, "MPI_DOUBLE_INT", Named::double_, Named::int_, Number::f64_i32},
    {Named::long_int, "MPI_LONG_INT", Named::long_, Named::int_, Number::i64_i32},
    {Named::two_int, "MPI_2INT", Named::int_, Named::int_, Number::i32_i32},
    {Named::short_int, "MPI_SHORT_INT", Named::short_, Named::int_, Number::i16_i32},
    {Named::long_double_int, "MPI_LONG_DOUBLE_INT", Named::long_double, Named::int_,
     Number::long_double_i32},
    {Named::two_real, "MPI_2REAL", Named::real, Named::real, Number::f32_f32},
    {Named::two_double_precision, "MPI_2DOUBLE_PRECISION", Named::double_precision,
     Named::double_precision, Number::f64_f64},
    {Named::two_integer, "MPI_2INTEGER", Named::integer, Named::integer, Number::i32_i32},
};

static_assert(std::size(basics) + std::size(pairs) == named_count);

}  // namespace

std::span<const BasicFacts> basic_facts() { return basics; }
std::span<const PairFacts> pair_facts() { return pairs; }

}  // namespace shoal::datatype
