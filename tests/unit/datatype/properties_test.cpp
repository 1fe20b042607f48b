// Random nested types against the reference model.
#include "model.hpp"
// GoogleTest, which the model includes, must come first.
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <cstring>

#include "datatype/counting.hpp"
#include "datatype/explicit_pack.hpp"
#include "datatype/operator.hpp"

namespace shoal::datatype::test {
namespace {

constexpr int types_per_case = 10;

// A buffer's type and count, with the model of all its elements.
struct Array {
  explicit Array(Sample element) : sample(std::move(element)) {
    count = pick(0, sample.model.size() > 200 ? 3 : 80);
    whole.place(sample.model, 0, count);
    places = whole.byte_places();
    RC_LOG() << count << " of " << sample.description << "\n";
  }

  Buffer in(Memory& memory) const { return {memory.base(), count, sample.type.get()}; }
  Count bytes() const { return std::ssize(places); }
  Bytes gather(Memory& memory) const {
    Bytes stream;
    for (const Count at : places) stream.push_back(memory[at]);
    return stream;
  }
  bool overlaps() const {
    const Count begin = whole.data_begin();
    std::vector<char> taken(whole.data_end() - begin);
    return std::ranges::any_of(places,
                               [&](Count at) { return std::exchange(taken[at - begin], 1); });
  }

  Sample sample;
  Count count;
  Model whole;
  Counts places;
};

Array disjoint_array(const std::vector<Named>& leaves) {
  while (true) {
    Array array(random_sample(leaves));
    if (!array.overlaps()) return array;
  }
}

Count piece_of(Count bytes, Count offset) {
  return std::min(pick(1, bytes / 2 + 1), bytes - offset);
}

RC_GTEST_PROP(Types, HaveTheBoundsOfTheirTypeMaps, ()) {
  for (int i = 0; i < 3 * types_per_case; ++i) {
    const auto [type, model, description] = random_sample();
    RC_LOG() << description << "\n";
    RC_ASSERT(type->size() == model.size());
    RC_ASSERT(type->lower_bound() == model.lower_bound());
    RC_ASSERT(type->extent() == model.extent());
    RC_ASSERT(type->true_lower_bound() == model.data_begin());
    RC_ASSERT(type->true_extent() == model.data_end() - model.data_begin());
  }
}

RC_GTEST_PROP(Types, AreContiguousExactlyWhenTheirBytesAreOneRun, ()) {
  for (int i = 0; i < types_per_case; ++i) {
    const Array array(random_sample());
    if (array.bytes() == 0) continue;
    const auto breaks = [](Count a, Count b) { return b != a + 1; };
    const bool one_run = std::ranges::adjacent_find(array.places, breaks) == array.places.end();
    RC_ASSERT(array.sample.type->is_contiguous(array.count) == one_run);
  }
}

RC_GTEST_PROP(Pack, GivesAnyRangeOfTheStream, ()) {
  for (int i = 0; i < types_per_case; ++i) {
    const Array array(random_sample());
    Memory memory(array.whole);
    const Bytes stream = array.gather(memory);
    Bytes all(array.bytes());
    pack(array.in(memory), 0, all.data(), array.bytes());
    RC_ASSERT(std::ranges::equal(all, stream));
    for (Count offset = 0; offset < array.bytes();) {
      Bytes piece(piece_of(array.bytes(), offset));
      pack(array.in(memory), offset, piece.data(), std::ssize(piece));
      RC_ASSERT(std::memcmp(piece.data(), &stream[offset], piece.size()) == 0);
      offset += std::ssize(piece);
    }
  }
}

RC_GTEST_PROP(Unpack, WritesTheRangeAndNothingElse, ()) {
  for (int i = 0; i < types_per_case; ++i) {
    const Array array(random_sample());
    // A stream that came from memory has one value for each place, even if the type overlaps.
    Memory source(array.whole);
    const Bytes stream = array.gather(source);
    Memory memory(array.whole);
    Memory expected = memory;
    for (Count offset = 0; offset < array.bytes();) {
      const Count bytes = piece_of(array.bytes(), offset);
      const Bytes piece(stream.begin() + offset, stream.begin() + offset + bytes);
      unpack(array.in(memory), offset, piece.data(), bytes);
      for (const std::byte byte : piece) expected[array.places[offset++]] = byte;
      RC_ASSERT(std::memcmp(memory.bytes.data(), expected.bytes.data(), memory.bytes.size()) == 0);
    }
  }
}

RC_GTEST_PROP(Copy, MovesTheStreamBetweenAnyTwoTypes, ()) {
  for (int i = 0; i < types_per_case / 2; ++i) {
    const Array from(random_sample());
    const Array to = disjoint_array({Named::char_, Named::double_, Named::short_int});
    const Array& smaller = from.bytes() <= to.bytes() ? from : to;
    Memory source(smaller.whole);
    Memory target(to.whole);
    Memory expected = target;
    for (Count k = 0; k < smaller.bytes(); ++k) expected[to.places[k]] = source[smaller.places[k]];
    copy(to.in(target), smaller.in(source));
    RC_ASSERT(std::ranges::equal(target.bytes, expected.bytes));
  }
}

RC_GTEST_PROP(Counting, FollowsTheSignature, ()) {
  for (int i = 0; i < types_per_case; ++i) {
    const Sample sample = random_sample();
    RC_LOG() << sample.description << "\n";
    Model three;
    three.place(sample.model, 0, 3);
    Count bytes = 0;
    for (Count elements = 0; elements < std::ssize(three.entries); ++elements) {
      const Count size = types()[three.entries[elements].basic].size();
      const auto per_type = std::ssize(sample.model.entries);
      const bool right = basic_elements(bytes, *sample.type) == elements &&
                         bytes_of_basic_elements(elements, *sample.type) == bytes &&
                         (size == 1 || !basic_elements(bytes + size - 1, *sample.type)) &&
                         whole_elements(bytes, *sample.type).value_or(-1) ==
                             (elements % per_type == 0 ? elements / per_type : -1);
      if (!right) RC_FAIL(text("wrong after {} elements", elements));
      bytes += size;
    }
  }
}

RC_GTEST_PROP(External32, IsEachElementBigEndian, ()) {
  using enum Named;
  for (int i = 0; i < types_per_case / 2; ++i) {
    const Array array = disjoint_array({char_, short_, int_, double_, short_int, double_int});
    Memory memory(array.whole);
    Bytes expected;
    for (const Entry& entry : array.whole.entries) {
      for (Count k = types()[entry.basic].size(); k-- > 0;)
        expected.push_back(memory[entry.at + k]);
    }
    Bytes external(external_size("external32", array.count, *array.sample.type));
    pack_external_at("external32", array.in(memory), external.data(), std::ssize(external), 0);
    RC_ASSERT(std::ranges::equal(external, expected));

    Memory back(array.whole);
    unpack_external_at("external32", external.data(), std::ssize(external), 0, array.in(back));
    RC_ASSERT(std::ranges::equal(array.gather(back), array.gather(memory)));
  }
}

// The operator on a derived type does what it does on each predefined element alone.
void check_derived_reduction(BuiltinOp which, Named leaf) {
  const Operator op(which);
  const Array array = disjoint_array({leaf});
  Memory left(array.whole);
  Memory right(array.whole);
  Memory result(array.whole);
  Memory expected = result;
  const std::size_t step = named_sample(leaf).model.entries.size();
  for (std::size_t k = 0; k < array.whole.entries.size(); k += step) {
    const Count at = array.whole.entries[k].at;
    op.combine(&left[at], &right[at], &expected[at], 1, types()[leaf]);
  }
  op.check(*array.sample.type);
  op.combine(left.base(), right.base(), result.base(), array.count, *array.sample.type);
  RC_ASSERT(std::ranges::equal(result.bytes, expected.bytes));
  op.apply(left.base(), right.base(), array.count, *array.sample.type);
  RC_ASSERT(std::ranges::equal(array.gather(right), array.gather(expected)));
}

RC_GTEST_PROP(Operators, WorkOnTypesMadeOfOnePredefinedType, ()) {
  check_derived_reduction(BuiltinOp::sum, Named::int_);
  check_derived_reduction(BuiltinOp::prod, Named::c_double_complex);
  check_derived_reduction(BuiltinOp::minloc, Named::short_int);
  check_derived_reduction(BuiltinOp::maxloc, Named::double_int);
  check_derived_reduction(BuiltinOp::maxloc, Named::two_int);
}

}  // namespace
}  // namespace shoal::datatype::test
