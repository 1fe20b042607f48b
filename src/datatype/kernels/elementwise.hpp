// The built-in operators, each written once for scalars and for vectors, and the loop over vectors.
//
// This file is compiled once for each CPU level. All its code has internal linkage, or the linker
// could pick the AVX-512 copy of a function for a host without AVX-512.
#pragma once

#include <cstring>
#include <type_traits>

#include "datatype/kernels/table.hpp"

namespace shoal::datatype {
namespace {

// Given two NaNs, the hardware returns its first operand, and a compiler may swap the operands of +
// and *. So that the bits are always the same, a NaN on the left never meets one on the right.
template <class V>
V unless_after_nan(V left, V right) {
  return left == left ? right : V{};  // NOLINT(misc-redundant-expression): the test for NaN
}

// clang-format off
struct RealSum  { template <class V> static V of(V a, V b) { return a + unless_after_nan(a, b); } };
struct RealProd { template <class V> static V of(V a, V b) { return a * unless_after_nan(a, b); } };
// These give the right operand for a NaN on either side, and for zeros of different signs.
struct Min  { template <class V> static V of(V a, V b) { return a < b ? a : b; } };
struct Max  { template <class V> static V of(V a, V b) { return a > b ? a : b; } };
// The rest are only used on unsigned types, which wrap around, and serve the signed ones too.
struct Sum  { template <class V> static V of(V a, V b) { return a + b; } };
struct Land { template <class V> static V of(V a, V b) { return V((a != 0) & (b != 0)) & 1; } };
struct Lor  { template <class V> static V of(V a, V b) { return V((a | b) != 0) & 1; } };
struct Lxor { template <class V> static V of(V a, V b) { return V((a != 0) ^ (b != 0)) & 1; } };
struct Band { template <class V> static V of(V a, V b) { return a & b; } };
struct Bor  { template <class V> static V of(V a, V b) { return a | b; } };
struct Bxor { template <class V> static V of(V a, V b) { return a ^ b; } };
// clang-format on

struct Prod {
  template <class V>
  static V of(V a, V b) {
    // C++ would multiply these as signed ints, which can overflow.
    if constexpr (std::is_same_v<V, std::uint16_t>) return static_cast<V>(std::uint32_t{a} * b);
    return a * b;
  }
};

template <class Op, class V>
[[gnu::always_inline]] inline void step(const std::byte* left, const std::byte* right,
                                        std::byte* result, Count at) {
  V a;
  V b;
  std::memcpy(&a, left + at, sizeof a);
  std::memcpy(&b, right + at, sizeof b);
  const V c = Op::of(a, b);
  std::memcpy(result + at, &c, sizeof c);
}

// Kernels on vectors of `width` bytes.
template <Count width>
struct VectorLoops {
  // An element is `parts` values of type T.
  template <class Op, class T, Count parts = 1>
  static void run(const std::byte* left, const std::byte* right, std::byte* result, Count count) {
    using Vector [[gnu::vector_size(width)]] = T;
    constexpr Count size = sizeof(T);
    const Count bytes = count * parts * size;
    Count at = 0;
    for (; at + 2 * width <= bytes; at += 2 * width) {
      step<Op, Vector>(left, right, result, at);
      step<Op, Vector>(left, right, result, at + width);
    }
    if (at + width <= bytes) {
      step<Op, Vector>(left, right, result, at);
      at += width;
    }
    for (; at < bytes; at += size) step<Op, T>(left, right, result, at);
  }
};

// `Loops` has a member template run<Op, T, parts>, which is a Kernel.
template <class Loops, class T, class Unsigned = T>
consteval void add_integer(KernelTable& table, Number number) {
  table.set(number, BuiltinOp::min, Loops::template run<Min, T>);
  table.set(number, BuiltinOp::max, Loops::template run<Max, T>);
  table.set(number, BuiltinOp::sum, Loops::template run<Sum, Unsigned>);
  table.set(number, BuiltinOp::prod, Loops::template run<Prod, Unsigned>);
  table.set(number, BuiltinOp::land, Loops::template run<Land, Unsigned>);
  table.set(number, BuiltinOp::lor, Loops::template run<Lor, Unsigned>);
  table.set(number, BuiltinOp::lxor, Loops::template run<Lxor, Unsigned>);
  table.set(number, BuiltinOp::band, Loops::template run<Band, Unsigned>);
  table.set(number, BuiltinOp::bor, Loops::template run<Bor, Unsigned>);
  table.set(number, BuiltinOp::bxor, Loops::template run<Bxor, Unsigned>);
}

template <class Loops, class T>
consteval void add_real(KernelTable& table, Number number) {
  table.set(number, BuiltinOp::min, Loops::template run<Min, T>);
  table.set(number, BuiltinOp::max, Loops::template run<Max, T>);
  table.set(number, BuiltinOp::sum, Loops::template run<RealSum, T>);
  table.set(number, BuiltinOp::prod, Loops::template run<RealProd, T>);
}

template <Count width>
consteval KernelTable vector_table() {
  using Loops = VectorLoops<width>;
  KernelTable table;
  add_integer<Loops, std::int8_t, std::uint8_t>(table, Number::i8);
  add_integer<Loops, std::int16_t, std::uint16_t>(table, Number::i16);
  add_integer<Loops, std::int32_t, std::uint32_t>(table, Number::i32);
  add_integer<Loops, std::int64_t, std::uint64_t>(table, Number::i64);
  add_integer<Loops, std::uint8_t>(table, Number::u8);
  add_integer<Loops, std::uint16_t>(table, Number::u16);
  add_integer<Loops, std::uint32_t>(table, Number::u32);
  add_integer<Loops, std::uint64_t>(table, Number::u64);
  add_real<Loops, float>(table, Number::f32);
  add_real<Loops, double>(table, Number::f64);
  table.set(Number::complex_f32, BuiltinOp::sum, Loops::template run<RealSum, float, 2>);
  table.set(Number::complex_f64, BuiltinOp::sum, Loops::template run<RealSum, double, 2>);
  return table;
}

}  // namespace
}  // namespace shoal::datatype
