// Every kernel, at each CPU level that this host has, against plain scalar code.
#include "datatype/operator.hpp"

#include <cmath>
#include <cstring>
#include <random>

#include "datatype/numbers.hpp"
#include "model.hpp"

namespace shoal::datatype::test {
namespace {

using enum BuiltinOp;
using Random = std::mt19937_64;

// Around every boundary between the unrolled loop, one more vector and the scalar tail.
constexpr Count counts[] = {0, 1, 2, 3, 5, 8, 13, 16, 31, 33, 64, 127, 259};

std::vector<CpuLevel> host_levels() {
  std::vector<CpuLevel> levels;
  for (const CpuLevel level : {CpuLevel::baseline, CpuLevel::avx2, CpuLevel::avx512}) {
    if (level <= host_cpu_level()) levels.push_back(level);
  }
  return levels;
}

using Fill = std::function<void(std::byte*, Random&)>;
using Reference = std::function<void(const std::byte*, const std::byte*, std::byte*)>;

// Buffers start at an odd address, and end with their last element's data.
void check_kernel(BuiltinOp which, const Datatype& type, const Fill& fill,
                  const Reference& reference) {
  const Operator op(which);
  op.check(type);
  Random random(1);
  for (const Count count : counts) {
    const Count size = count == 0 ? 1 : 1 + (count - 1) * type.extent() + type.true_extent();
    Bytes left(size);
    Bytes right(size);
    Bytes expected(size);
    for (Count at = 1; at < size; at += type.extent()) {
      fill(&left[at], random);
      fill(&right[at], random);
      reference(&left[at], &right[at], &expected[at]);
    }
    for (const CpuLevel level : host_levels()) {
      types().use_cpu_level(level);
      Bytes apart(size);
      Bytes over_left = left;
      Bytes over_right = right;
      op.combine(left.data() + 1, right.data() + 1, apart.data() + 1, count, type);
      op.combine(over_left.data() + 1, right.data() + 1, over_left.data() + 1, count, type);
      op.apply(left.data() + 1, over_right.data() + 1, count, type);
      ASSERT_TRUE(apart == expected && over_left == expected && over_right == expected)
          << count << " of " << type.name() << ", operator " << static_cast<int>(which)
          << ", level " << static_cast<int>(level);
    }
  }
}

Uint128 integer_result(BuiltinOp op, Uint128 a, Uint128 b, bool a_is_less) {
  switch (op) {
    case sum: return a + b;
    case prod: return a * b;
    case min: return a_is_less ? a : b;
    case max: return a_is_less ? b : a;
    case land: return a != 0 && b != 0;
    case lor: return a != 0 || b != 0;
    case lxor: return (a != 0) != (b != 0);
    case band: return a & b;
    case bor: return a | b;
    default: return a ^ b;
  }
}

template <class T>
void check_integers(std::initializer_list<Named> names,
                    std::initializer_list<BuiltinOp> ops = {sum, prod, min, max, land, lor, lxor,
                                                            band, bor, bxor}) {
  const Fill fill = [](std::byte* to, Random& random) {
    const Uint128 bits = Uint128{random()} << 64 | random();
    const Uint128 choices[] = {0, Uint128{1} << (8 * sizeof(T) - 1), bits, bits};
    store<T>(to, static_cast<T>(choices[random() % 4]));
  };
  for (const Named name : names) {
    ASSERT_EQ(types()[name].size(), sizeof(T));
    for (const BuiltinOp op : ops) {
      check_kernel(op, types()[name], fill, [&](auto* left, auto* right, std::byte* result) {
        const T a = load<T>(left);
        const T b = load<T>(right);
        store<T>(result, static_cast<T>(integer_result(op, static_cast<Uint128>(a),
                                                       static_cast<Uint128>(b), a < b)));
      });
    }
  }
}

TEST(Kernels, OnIntegersWrapAround) {
  using enum Named;
  check_integers<std::int8_t>({char_, signed_char, int8_t, integer1, character});
  check_integers<std::int16_t>({short_, int16_t, integer2});
  check_integers<std::int32_t>({int_, int32_t, integer, integer4});
  check_integers<std::int64_t>({long_, long_long, int64_t, aint, offset, count, integer8});
  check_integers<Int128>({integer16});
  check_integers<std::uint8_t>({unsigned_char, uint8_t});
  check_integers<std::uint16_t>({unsigned_short, uint16_t});
  check_integers<std::uint32_t>({unsigned_, uint32_t});
  check_integers<std::uint64_t>({unsigned_long, unsigned_long_long, uint64_t});
  check_integers<std::uint8_t>({byte}, {band, bor, bxor});
  check_integers<std::uint8_t>({c_bool, cxx_bool, logical1}, {land, lor, lxor});
  check_integers<std::uint16_t>({logical2}, {land, lor, lxor});
  check_integers<std::uint32_t>({logical, logical4}, {land, lor, lxor});
  check_integers<std::uint64_t>({logical8}, {land, lor, lxor});
  check_integers<Uint128>({logical16}, {land, lor, lxor});
}

// Has NaNs that differ in sign and payload, and both zeros.
double awkward_real(Random& random) {
  const double choices[] = {0.0,          -0.0, HUGE_VAL, -HUGE_VAL, std::nan("0x4000000000000"),
                            -std::nan("")};
  const std::size_t choice = random() % 12;
  return choice < 6 ? choices[choice] : std::uniform_real_distribution(-9.0, 9.0)(random);
}

template <class V>
V real_result(BuiltinOp op, V a, V b) {
  if (op == min) return a < b ? a : b;
  if (op == max) return a > b ? a : b;
  if (std::isnan(static_cast<double>(a))) return a;
  return op == sum ? a + b : a * b;
}

template <class T>
void check_reals(std::initializer_list<Named> names) {
  const Fill fill = [](std::byte* to, Random& random) {
    store<T>(to, static_cast<Loaded<T>>(awkward_real(random)));
  };
  for (const Named name : names) {
    ASSERT_EQ(types()[name].size(), sizeof(T));
    for (const BuiltinOp op : {sum, prod, min, max}) {
      check_kernel(op, types()[name], fill, [&](auto* left, auto* right, std::byte* result) {
        store<T>(result, real_result(op, load<T>(left), load<T>(right)));
      });
    }
  }
}

TEST(Kernels, OnRealsGiveTheSameBitsForNansAndZeros) {
  using enum Named;
  check_reals<float>({float_, real, real4});
  check_reals<double>({double_, double_precision, real8});
  check_reals<long double>({long_double});
  check_reals<Quad>({real16});
  check_reals<Half>({real2, c_float16});
  check_reals<Bfloat16>({bfloat16});
}

TEST(Kernels, RoundBfloat16ToEven) {
  const std::uint16_t left[] = {0x4380, 0x4381};  // 256 and 258, where the step is 2
  std::uint16_t ones[] = {0x3f80, 0x3f80};
  Operator(sum).apply(left, ones, 2, types()[Named::bfloat16]);
  EXPECT_EQ(ones[0], 0x4380);
  EXPECT_EQ(ones[1], 0x4382);
}

// The products are inexact, so that a fused multiply and add would show.
template <class T>
void check_complex(std::initializer_list<Named> names) {
  const Fill fill = [](std::byte* to, Random& random) {
    for (std::byte* part : {to, to + sizeof(T)}) {
      store<T>(part, static_cast<Loaded<T>>(std::uniform_real_distribution(-9.0, 9.0)(random)));
    }
  };
  for (const Named name : names) {
    ASSERT_EQ(types()[name].size(), 2 * sizeof(T));
    for (const BuiltinOp op : {sum, prod}) {
      check_kernel(op, types()[name], fill, [&](auto* left, auto* right, std::byte* result) {
        const auto a = load<T>(left);
        const auto b = load<T>(left + sizeof(T));
        const auto c = load<T>(right);
        const auto d = load<T>(right + sizeof(T));
        store<T>(result, op == sum ? a + c : a * c - b * d);
        store<T>(result + sizeof(T), op == sum ? b + d : a * d + b * c);
      });
    }
  }
}

TEST(Kernels, OnComplexNumbersFuseNothing) {
  using enum Named;
  check_complex<float>({c_float_complex, cxx_float_complex, complex, complex8});
  check_complex<double>({c_double_complex, cxx_double_complex, double_complex, complex16});
  check_complex<long double>({c_long_double_complex, cxx_long_double_complex});
  check_complex<Quad>({complex32});
  check_complex<Half>({complex4});
}

template <class Value, class Index>
void check_pair(const Datatype& type) {
  struct Pair {
    Value value;
    Index index;
  };
  constexpr std::size_t index_at = offsetof(Pair, index);
  ASSERT_EQ(type.extent(), sizeof(Pair));
  const Fill fill = [](std::byte* to, Random& random) {
    store<Value>(to, static_cast<Value>(static_cast<int>(random() % 3) - 1));
    store<Index>(to + index_at, static_cast<Index>(static_cast<int>(random() % 9) - 4));
  };
  for (const BuiltinOp op : {minloc, maxloc}) {
    check_kernel(op, type, fill, [&](auto* left, auto* right, std::byte* result) {
      const Value u = load<Value>(left);
      const Value v = load<Value>(right);
      const Index i = load<Index>(left + index_at);
      const Index j = load<Index>(right + index_at);
      const Value w = op == minloc ? std::min(u, v) : std::max(u, v);
      store<Value>(result, w);
      store<Index>(result + index_at, u == v ? std::min(i, j) : w == u ? i : j);
    });
  }
}

TEST(Kernels, OnPairsPreferTheLowerIndex) {
  using enum Named;
  check_pair<float, int>(types()[float_int]);
  check_pair<double, int>(types()[double_int]);
  check_pair<long, int>(types()[long_int]);
  check_pair<int, int>(types()[two_int]);
  check_pair<short, int>(types()[short_int]);
  check_pair<long double, int>(types()[long_double_int]);
  check_pair<float, float>(types()[two_real]);
  check_pair<double, double>(types()[two_double_precision]);
  check_pair<int, int>(types()[two_integer]);
  check_pair<double, long>(*types().value_index(types()[double_], types()[long_]));
  check_pair<std::uint8_t, long>(*types().value_index(types()[uint8_t], types()[count]));
  check_pair<float, unsigned short>(*types().value_index(types()[real], types()[unsigned_short]));

  EXPECT_EQ(types().value_index(types()[float_], types()[int_]), &types()[float_int]);
  EXPECT_EQ(types().value_index(types()[complex], types()[int_]), nullptr);
  EXPECT_EQ(types().value_index(types()[int_], types()[float_]), nullptr);
}

TEST(Kernels, KeepToTheCpuBaseline) {
  EXPECT_EQ(usable_cpu_level(0), host_cpu_level());
  EXPECT_EQ(usable_cpu_level(1), CpuLevel::baseline);
  EXPECT_EQ(usable_cpu_level(2), CpuLevel::baseline);
  EXPECT_EQ(usable_cpu_level(3), std::min(CpuLevel::avx2, host_cpu_level()));
  EXPECT_EQ(usable_cpu_level(4), host_cpu_level());
}

TEST(Operators, RefuseTypesOnWhichTheyAreNotDefined) {
  using enum Named;
  EXPECT_ERROR(op, Operator(band).check(types()[double_]));
  EXPECT_ERROR(op, Operator(min).check(types()[complex]));
  EXPECT_ERROR(op, Operator(sum).check(types()[c_bool]));
  EXPECT_ERROR(op, Operator(sum).check(types()[two_int]));
  EXPECT_ERROR(op, Operator(sum).check(types()[packed]));
  EXPECT_ERROR(op, Operator(minloc).check(*contiguous(2, types()[int_])));
  EXPECT_ERROR(op, Operator(replace).check(types()[int_]));
  const Datatype* mixed[] = {&types()[int_], &types()[float_]};
  EXPECT_ERROR(op, Operator(sum).check(*structure(view({1, 1}), view({0, 4}), mixed)));
  EXPECT_ERROR(success, Operator(sum).check(types().f90_real(7, 3)));
}

TEST(Operators, AreExactOnlyOnIntegers) {
  using enum Named;
  EXPECT_TRUE(Operator(sum).is_exact_on(*vector(2, 1, 2, types()[int_])));
  EXPECT_TRUE(Operator(maxloc).is_exact_on(types()[two_int]));
  EXPECT_FALSE(Operator(max).is_exact_on(types()[double_]));
  EXPECT_FALSE(Operator(maxloc).is_exact_on(types()[double_int]));
  EXPECT_FALSE(Operator([](auto&&...) {}, true).is_exact_on(types()[int_]));
}

TEST(Operators, ReplaceTakesTheInputAndNoOpLeavesIt) {
  const int in = 1;
  int inout = 2;
  Operator(no_op).apply(&in, &inout, 1, types()[Named::int_]);
  EXPECT_EQ(inout, 2);
  Operator(replace).apply(&in, &inout, 1, types()[Named::int_]);
  EXPECT_EQ(inout, 1);
}

}  // namespace
}  // namespace shoal::datatype::test
