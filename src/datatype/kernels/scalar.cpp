// The kernels that use no vectors, and so exist once for all CPU levels.
#include <complex>

#include "datatype/definition.hpp"
#include "datatype/kernels/elementwise.hpp"
#include "datatype/numbers.hpp"

namespace shoal::datatype {
namespace {

struct ScalarLoops {
  template <class Op, class T, Count parts = 1>
  static void run(const std::byte* left, const std::byte* right, std::byte* result, Count count) {
    constexpr Count size = sizeof(T);
    for (Count at = 0; at < count * parts * size; at += size) {
      store<T>(result + at, Op::of(load<T>(left + at), load<T>(right + at)));
    }
  }
};

template <class T>
void complex_product(const std::byte* left, const std::byte* right, std::byte* result,
                     Count count) {
  using Complex = std::complex<Loaded<T>>;
  constexpr Count size = sizeof(T);
  for (Count at = 0; at < count * 2 * size; at += 2 * size) {
    const Complex product = Complex(load<T>(left + at), load<T>(left + at + size)) *
                            Complex(load<T>(right + at), load<T>(right + at + size));
    store<T>(result + at, product.real());
    store<T>(result + at + size, product.imag());
  }
}

// A tie goes to the lower index, and a NaN on either side leaves the right operand, as MPI_MIN
// does.
template <BuiltinOp op, class Value, class Index>
void locate(const std::byte* left, const std::byte* right, std::byte* result, Count count) {
  struct Pair {
    Value value;
    Index index;
  };
  constexpr Count extent = sizeof(Pair);
  constexpr Count index_at = offsetof(Pair, index);
  for (Count at = 0; at < count * extent; at += extent) {
    const Value a = load<Value>(left + at);
    const Value b = load<Value>(right + at);
    const bool better = op == BuiltinOp::minloc ? a < b : a > b;
    const bool lower = load<Index>(left + at + index_at) < load<Index>(right + at + index_at);
    const std::byte* winner = (better | ((a == b) & lower)) ? left + at : right + at;
    // Field by field, because the padding is not part of the type.
    std::memmove(result + at, winner, sizeof(Value));
    std::memmove(result + at + index_at, winner + index_at, sizeof(Index));
  }
}

template <class T>
consteval void add_complex(KernelTable& table, Number number) {
  table.set(number, BuiltinOp::sum, ScalarLoops::run<RealSum, T, 2>);
  table.set(number, BuiltinOp::prod, complex_product<T>);
}

template <class Value, class Index>
consteval void add_pair(KernelTable& table, Number number) {
  table.set(number, BuiltinOp::minloc, locate<BuiltinOp::minloc, Value, Index>);
  table.set(number, BuiltinOp::maxloc, locate<BuiltinOp::maxloc, Value, Index>);
}

consteval KernelTable scalar_table() {
  KernelTable table;
  add_integer<ScalarLoops, Int128, Uint128>(table, Number::i128);
  add_real<ScalarLoops, Half>(table, Number::f16);
  add_real<ScalarLoops, Bfloat16>(table, Number::bf16);
  add_real<ScalarLoops, long double>(table, Number::long_double);
  add_real<ScalarLoops, Quad>(table, Number::f128);
  add_complex<Half>(table, Number::complex_f16);
  table.set(Number::complex_f32, BuiltinOp::prod, complex_product<float>);
  table.set(Number::complex_f64, BuiltinOp::prod, complex_product<double>);
  add_complex<long double>(table, Number::complex_long_double);
  add_complex<Quad>(table, Number::complex_f128);
  add_pair<float, std::int32_t>(table, Number::f32_i32);
  add_pair<double, std::int32_t>(table, Number::f64_i32);
  add_pair<std::int64_t, std::int32_t>(table, Number::i64_i32);
  add_pair<std::int32_t, std::int32_t>(table, Number::i32_i32);
  add_pair<std::int16_t, std::int32_t>(table, Number::i16_i32);
  add_pair<long double, std::int32_t>(table, Number::long_double_i32);
  add_pair<float, float>(table, Number::f32_f32);
  add_pair<double, double>(table, Number::f64_f64);
  return table;
}

constexpr KernelTable scalar_kernels = scalar_table();

template <class T>
std::partial_ordering compare_as(const std::byte* a, const std::byte* b) {
  return load<T>(a) <=> load<T>(b);
}

std::partial_ordering compare(const Datatype& basic, const std::byte* a, const std::byte* b) {
  switch (basic.definition().number) {
    case Number::i8: return compare_as<std::int8_t>(a, b);
    case Number::i16: return compare_as<std::int16_t>(a, b);
    case Number::i32: return compare_as<std::int32_t>(a, b);
    case Number::i64: return compare_as<std::int64_t>(a, b);
    case Number::i128: return compare_as<Int128>(a, b);
    case Number::u8: return compare_as<std::uint8_t>(a, b);
    case Number::u16: return compare_as<std::uint16_t>(a, b);
    case Number::u32: return compare_as<std::uint32_t>(a, b);
    case Number::u64: return compare_as<std::uint64_t>(a, b);
    case Number::f16: return compare_as<Half>(a, b);
    case Number::bf16: return compare_as<Bfloat16>(a, b);
    case Number::f32: return compare_as<float>(a, b);
    case Number::f64: return compare_as<double>(a, b);
    case Number::long_double: return compare_as<long double>(a, b);
    case Number::f128: return compare_as<Quad>(a, b);
    default: return std::partial_ordering::unordered;
  }
}

}  // namespace

Kernel find_kernel(CpuLevel level, Number number, BuiltinOp op) {
  const auto row = static_cast<std::size_t>(number);
  const auto column = static_cast<std::size_t>(op);
  const Kernel vectorised = vector_kernels(level).entries[row][column];
  return vectorised ? vectorised : scalar_kernels.entries[row][column];
}

void locate_in_any_pair(BuiltinOp op, const std::byte* left, const std::byte* right,
                        std::byte* result, Count count, const Datatype& pair) {
  const Datatype& value = *pair.definition().signature[0].type;
  const Datatype& index = *pair.definition().signature[1].type;
  const Count index_at = pair.true_extent() - index.size();
  for (Count at = 0; at < count * pair.extent(); at += pair.extent()) {
    const std::partial_ordering order = compare(value, left + at, right + at);
    const bool better = op == BuiltinOp::minloc ? std::is_lt(order) : std::is_gt(order);
    const bool lower = std::is_lt(compare(index, left + at + index_at, right + at + index_at));
    const std::byte* winner = better || (std::is_eq(order) && lower) ? left + at : right + at;
    std::memmove(result + at, winner, static_cast<std::size_t>(value.size()));
    std::memmove(result + at + index_at, winner + index_at, static_cast<std::size_t>(index.size()));
  }
}

}  // namespace shoal::datatype
