#include "mpi/coll/combiner.hpp"

#include <gtest/gtest.h>

#include <random>
#include <vector>

#include "datatype/predefined.hpp"

namespace shoal::mpi::coll {
namespace {

using datatype::BuiltinOp;
using datatype::Named;
using Doubles = std::vector<double>;

// The maximum of two zeros with different signs shows which one was on the left.
Doubles operand(std::mt19937& random) {
  Doubles values(100);
  for (double& value : values)
    value = static_cast<double>(random() % 3) * (random() % 2 ? 1.5 : -1.5);
  return values;
}

void check_cut_anywhere(const datatype::Operator& op, const datatype::Datatype& type) {
  ASSERT_TRUE(Combiner::can_do(op, type));
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    const bool own_on_left = round % 2 == 0;
    const bool in_place = round % 4 < 2;
    Doubles own = operand(random);
    const Doubles theirs = operand(random);
    Doubles expected(own.size());
    Doubles apart(own.size());
    std::span<const std::byte> rest = std::as_bytes(std::span(theirs));
    const std::size_t bytes = rest.size();
    op.combine(own_on_left ? own.data() : theirs.data(), own_on_left ? theirs.data() : own.data(),
               expected.data(), static_cast<Count>(bytes) / type.size(), type);

    double* const result = in_place ? own.data() : apart.data();
    Combiner combiner(op, type, own_on_left, own.data(), result);
    while (!rest.empty()) {
      const std::size_t piece = std::min<std::size_t>(1 + random() % (round + 1), rest.size());
      combiner.take(rest.first(piece));
      rest = rest.subspan(piece);
    }
    ASSERT_EQ(std::memcmp(static_cast<void*>(result), expected.data(), bytes), 0) << round;
  }
}

TEST(Combiner, PiecesMayBeCutAnywhere) {
  const datatype::Predefined types;
  check_cut_anywhere(datatype::Operator(BuiltinOp::max), types[Named::double_]);
  check_cut_anywhere(datatype::Operator(BuiltinOp::prod), types[Named::c_double_complex]);
}

TEST(Combiner, LeavesTypesWithHolesAlone) {
  const datatype::Predefined types;
  EXPECT_FALSE(Combiner::can_do(datatype::Operator(BuiltinOp::maxloc), types[Named::double_int]));
}

}  // namespace
}  // namespace shoal::mpi::coll
