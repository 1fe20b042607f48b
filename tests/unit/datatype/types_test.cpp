// Cases that random types do not reach: limits, errors, decoding and exact bytes.
#include <climits>
#include <cstring>

#include "datatype/counting.hpp"
#include "datatype/definition.hpp"
#include "datatype/explicit_pack.hpp"
#include "model.hpp"

namespace shoal::datatype::test {
namespace {

const Datatype& int_type() { return types()[Named::int_]; }
const Datatype& byte_type() { return types()[Named::byte]; }
const Node* root_of(const Ref<Datatype>& type) { return type->definition().map.shape.node; }

Bytes counting_bytes(Count size) {
  Bytes bytes(size);
  for (Count i = 0; i < size; ++i) bytes[i] = static_cast<std::byte>(i % 251);
  return bytes;
}

TEST(Layouts, AreNormalised) {
  const Ref<Datatype> row = resized(*vector(5, 1, 2, int_type()), 0, 40);
  const Ref<Datatype> rows = contiguous(7, *row);
  EXPECT_EQ(root_of(rows)->count, 35);
  EXPECT_EQ(root_of(rows)->child.node, nullptr);

  const Ref<Datatype> regular = indexed(view({1, 1, 2, 2}), view({3, 4, 8, 13}), int_type());
  EXPECT_EQ(root_of(regular)->kind, Node::Kind::strided);
  EXPECT_EQ(root_of(regular)->child.size, 8);

  const Ref<Datatype> scattered = indexed_block(1, view({0, 1, 5, 9, 11}), int_type());
  EXPECT_EQ(root_of(scattered)->kind, Node::Kind::indexed);
}

TEST(Pack, MovesBlocksOfEverySize) {
  constexpr Count count = 21;
  for (Count size = 1; size <= 140; ++size) {
    Counts places(count);
    for (Count i = 0; i < count; ++i) places[i] = i * (size + 3);
    for (const bool regular : {true, false}) {
      if (!regular) ++places[1];
      const Ref<Datatype> type = hindexed_block(size, view(places), byte_type());
      Bytes memory = counting_bytes(type->true_extent());
      Bytes expected_stream;
      Bytes expected_memory(memory.size());
      for (const Count at : places) {
        expected_stream.insert(expected_stream.end(), &memory[at], &memory[at] + size);
        std::memcpy(&expected_memory[at], &memory[at], size);
      }
      Bytes stream(type->size());
      pack({memory.data(), 1, type.get()}, 0, stream.data(), type->size());
      EXPECT_EQ(stream, expected_stream) << size;
      Bytes back(memory.size());
      unpack({back.data(), 1, type.get()}, 0, stream.data(), type->size());
      EXPECT_EQ(back, expected_memory) << size;
    }
  }
}

TEST(Pack, TransposesAMatrixWhoseRowsAreAPowerOfTwo) {
  constexpr int rows = 37;
  constexpr int columns = 256;
  std::vector<int> matrix(rows * columns);
  std::vector<int> expected(matrix.size());
  for (int i = 0; i < rows * columns; ++i)
    matrix[i] = expected[i % columns * rows + i / columns] = i;
  const Ref<Datatype> column = resized(*vector(rows, 1, columns, int_type()), 0, sizeof(int));
  // Strided on this side too, so that the copy goes in pieces that end inside a column.
  const Ref<Datatype> spread = resized(int_type(), 0, 2 * sizeof(int));
  std::vector<int> wide(2 * matrix.size());
  copy({wide.data(), rows * columns, spread.get()}, {matrix.data(), columns, column.get()});
  for (std::size_t i = 0; i < matrix.size(); ++i) ASSERT_EQ(wide[2 * i], expected[i]);
  std::vector<int> back(matrix.size());
  copy({back.data(), columns, column.get()}, {expected.data(), rows * columns, &int_type()});
  EXPECT_EQ(back, matrix);
}

TEST(Pack, SeeksInAHugeType) {
  constexpr Count many = Count{1} << 28;
  Bytes memory = counting_bytes(3);
  const Ref<Datatype> type =
      hvector(many, 1, 0, *hvector(many, 1, 0, *vector(2, 1, 2, byte_type())));
  EXPECT_EQ(type->size(), 2 * many * many);
  Bytes last(3);
  pack({memory.data(), 1, type.get()}, type->size() - 3, last.data(), 3);
  EXPECT_EQ(last, (Bytes{memory[2], memory[0], memory[2]}));
}

TEST(Types, NestToAnyDepth) {
  constexpr Count depth = 100'000;
  for (const bool append : {true, false}) {
    Ref<Datatype> type = dup(byte_type());
    for (Count i = 1; i < depth; ++i) {
      const Datatype* other = &types()[i % 2 ? Named::char_ : Named::byte];
      const Datatype* fields[] = {append ? type.get() : other, append ? other : type.get()};
      type = structure(view({1, 1}), view({0, append ? 2 * i : 2}), fields);
    }
    Bytes memory = counting_bytes(2 * depth - 1);
    Bytes expected(depth);
    for (Count i = 0; i < depth; ++i) expected[i] = memory[2 * i];
    const Buffer buffer{memory.data(), 1, type.get()};
    Bytes stream(depth);
    pack(buffer, 0, stream.data(), depth);
    EXPECT_TRUE(stream == expected);
    Bytes external(depth);
    pack_external_at("external32", buffer, external.data(), depth, 0);
    EXPECT_TRUE(external == expected);
    EXPECT_EQ(basic_elements(depth / 2, *type), depth / 2);
  }
}

TEST(Types, RefuseSizesThatOverflow) {
  const Ref<Datatype> huge = contiguous(INT64_MAX / 8, int_type());
  EXPECT_ERROR(count, contiguous(3, *huge));
  EXPECT_ERROR(count, hvector(3, 1, 0, *huge));
  EXPECT_ERROR(count, vector(2, 1, INT64_MAX / 2, int_type()));
  EXPECT_ERROR(count, hvector(2, 1, INT64_MIN, int_type()));
  EXPECT_ERROR(count, hindexed_block(1, view({INT64_MIN, INT64_MAX - 4}), int_type()));
  EXPECT_ERROR(count, hindexed_block(1, view({INT64_MAX}), int_type()));
  EXPECT_ERROR(count, resized(int_type(), INT64_MAX, 1));
  EXPECT_ERROR(count, subarray(view({INT_MAX, INT_MAX}), view({1, 1}), view({0, 0}),
                               constants.order_c, int_type(), constants));
  EXPECT_ERROR(count, packed_size(3, *huge));
  EXPECT_ERROR(count, bytes_of_basic_elements(INT64_MAX, int_type()));
  // A stride that is never taken does no harm.
  EXPECT_EQ(vector(1, 1, INT64_MAX, int_type())->extent(), 4);
}

TEST(Types, RefuseBadArguments) {
  EXPECT_ERROR(count, contiguous(-1, int_type()));
  EXPECT_ERROR(count, vector(-1, 1, 1, int_type()));
  EXPECT_ERROR(arg, vector(1, -1, 1, int_type()));
  EXPECT_ERROR(arg, indexed(view({1, -1}), view({0, 1}), int_type()));
  const int order = constants.order_c;
  EXPECT_ERROR(arg, subarray(view({4}), view({2}), view({3}), order, int_type(), constants));
  EXPECT_ERROR(arg, subarray(view({4}), view({2}), view({-1}), order, int_type(), constants));
  EXPECT_ERROR(arg, subarray(view({4}), view({2}), view({0}), 0, int_type(), constants));
  const auto distributed = [&](int rank, Count kind, Count argument, Count processes) {
    darray(2, rank, view({10}), view({kind}), view({argument}), view({processes}), order,
           int_type(), constants);
  };
  EXPECT_ERROR(success, distributed(1, constants.distribute_block, 5, 2));
  EXPECT_ERROR(rank, distributed(2, constants.distribute_block, 5, 2));
  EXPECT_ERROR(arg, distributed(1, constants.distribute_block, 4, 2));
  EXPECT_ERROR(arg, distributed(1, constants.distribute_block, 5, 3));
  EXPECT_ERROR(arg, distributed(1, constants.distribute_cyclic, 0, 2));
  EXPECT_ERROR(arg, distributed(1, 0, 5, 2));
}

struct Decoded {
  std::vector<int> integers;
  Counts addresses;
  Counts large_counts;
  bool operator==(const Decoded&) const = default;
};

Decoded decoded(const Ref<Datatype>& type) {
  const Envelope sizes = envelope(*type, Form::large);
  Decoded result{std::vector<int>(sizes.integers), Counts(sizes.addresses),
                 Counts(sizes.large_counts)};
  contents(*type,
           {result.integers.data(), sizes.integers, result.addresses.data(), sizes.addresses,
            result.large_counts.data(), sizes.large_counts, sizes.datatypes},
           Form::large);
  return result;
}

TEST(Decoding, SortsArgumentsByTheConstructorsForm) {
  using enum Form;
  EXPECT_EQ(decoded(hvector(2, 3, 40, int_type())), (Decoded{{2, 3}, {40}, {}}));
  EXPECT_EQ(decoded(hvector(2, 3, 40, int_type(), large)), (Decoded{{}, {}, {2, 3, 40}}));
  EXPECT_EQ(decoded(hindexed(view({1, 2}), view({8, 16}), int_type())),
            (Decoded{{2, 1, 2}, {8, 16}, {}}));
  EXPECT_EQ(decoded(resized(int_type(), -1, 9, large)), (Decoded{{}, {}, {-1, 9}}));
  EXPECT_EQ(decoded(subarray(view({9}), view({4}), view({2}), 15, int_type(), constants, large)),
            (Decoded{{1, 15}, {}, {9, 4, 2}}));
  const auto distributed = [](Form form) {
    return darray(2, 1, view({9}), view({18}), view({-19}), view({2}), 12, int_type(), constants,
                  form);
  };
  EXPECT_EQ(decoded(distributed(classic)), (Decoded{{2, 1, 1, 9, 18, -19, 2, 12}, {}, {}}));
  EXPECT_EQ(decoded(distributed(large)), (Decoded{{2, 1, 1, 18, -19, 2, 12}, {}, {9}}));

  EXPECT_ERROR(type, envelope(*distributed(large), classic));
  EXPECT_ERROR(type, contents(int_type(), {}, classic));
  EXPECT_ERROR(arg, contents(*distributed(classic), {}, classic));
}

TEST(Predefined, GivesFortranKinds) {
  constexpr int unspecified = Predefined::unspecified;
  EXPECT_EQ(types().f90_integer(9).size(), 4);
  EXPECT_EQ(types().f90_integer(10).size(), 8);
  EXPECT_EQ(types().f90_real(6, unspecified).size(), 4);
  EXPECT_EQ(types().f90_real(unspecified, 38).size(), 8);
  EXPECT_EQ(types().f90_complex(33, 1).size(), 32);
  EXPECT_EQ(&types().f90_real(7, 3), &types().f90_real(7, 3));
  EXPECT_EQ(decoded(&types().f90_complex(7, unspecified)), (Decoded{{7, unspecified}, {}, {}}));
  EXPECT_TRUE(types().f90_integer(2).is_predefined());
  EXPECT_ERROR(arg, types().f90_integer(39));
  EXPECT_ERROR(arg, types().f90_real(34, 1));
  EXPECT_ERROR(arg, types().f90_real(unspecified, unspecified));

  EXPECT_EQ(&types().match_size(TypeClass::real, 8), &types()[Named::real8]);
  EXPECT_EQ(&types().match_size(TypeClass::complex, 32), &types()[Named::complex32]);
  EXPECT_ERROR(arg, types().match_size(TypeClass::integer, 3));
}

TEST(Names, LoseTrailingSpacesAndAreNotInherited) {
  const Ref<Datatype> type = dup(types()[Named::two_int]);
  EXPECT_EQ(types()[Named::two_int].name(), "MPI_2INT");
  EXPECT_EQ(type->name(), "");
  type->set_name(" a b  ");
  EXPECT_EQ(type->name(), " a b");
  type->set_name("  ");
  EXPECT_EQ(type->name(), "");
}

TEST(ExplicitPack, ChecksTheBoundsOfThePackedBuffer) {
  int values[2] = {1, 2};
  const Buffer buffer{values, 2, &int_type()};
  Bytes packed(10);
  EXPECT_ERROR(truncate, pack_at(buffer, packed.data(), 10, 3));
  EXPECT_EQ(packed, Bytes(10));
  EXPECT_ERROR(truncate, unpack_at(packed.data(), 10, 3, buffer));
  EXPECT_ERROR(truncate, pack_external_at("external32", buffer, packed.data(), 10, 3));
  EXPECT_ERROR(arg, pack_at(buffer, packed.data(), 10, -1));
  EXPECT_ERROR(arg, pack_at(buffer, packed.data(), 10, 11));
  EXPECT_ERROR(unsupported_datarep, external_size("native", 1, int_type()));
  EXPECT_EQ(pack_at(buffer, packed.data(), 10, 2), 10);
}

template <class T>
void expect_external(Named type, T value, const std::vector<unsigned char>& expected) {
  std::vector<unsigned char> external(external_size("external32", 1, types()[type]));
  pack_external_at("external32", {&value, 1, &types()[type]}, external.data(), std::ssize(external),
                   0);
  EXPECT_EQ(external, expected);
  T back{};
  unpack_external_at("external32", external.data(), std::ssize(external), 0,
                     {&back, 1, &types()[type]});
  EXPECT_TRUE(back == value);
}

TEST(External32, HasTheStandardsSizes) {
  expect_external(Named::long_, -2L, {0xff, 0xff, 0xff, 0xfe});
  expect_external(Named::unsigned_long, 0x80000001UL, {0x80, 0, 0, 1});
  expect_external(Named::wchar, wchar_t{0xfeff}, {0xfe, 0xff});
  expect_external(Named::c_float_complex, std::array{1.0F, 2.0F},
                  {0x3f, 0x80, 0, 0, 0x40, 0, 0, 0});
  expect_external(Named::long_double, -1.5L,
                  {0xbf, 0xff, 0x80, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0});
}

}  // namespace
}  // namespace shoal::datatype::test
