#include "datatype/constructors.hpp"

#include "datatype/builder.hpp"
#include "datatype/checked.hpp"

namespace shoal::datatype {
namespace {

Count count_of(IntView values) { return static_cast<Count>(values.size()); }

void check_length(Count length) {
  if (length < 0) fail(ErrorClass::arg, "the block length is negative: {}", length);
}

Count length_at(IntView lengths, std::size_t i) {
  if (lengths[i] < 0)
    fail(ErrorClass::arg, "the length of block {} is negative: {}", i, lengths[i]);
  return lengths[i];
}

// In the two functions below, `unit` is the bytes in which strides and displacements count.
Ref<Datatype> strided_blocks(Builder& builder, Count count, Count length, Count stride, Count unit,
                             const Datatype& old) {
  check_count(count);
  check_length(length);
  if (count == 0 || length == 0) return builder.finish({}, old);
  const Count stride_bytes = count > 1 ? checked_multiply(stride, unit) : 0;
  return builder.finish(builder.repeat(builder.array_of(old, length), count, stride_bytes), old);
}

template <class LengthOf>
Ref<Datatype> listed_blocks(Builder& builder, LengthOf length_of, IntView displacements, Count unit,
                            const Datatype& old) {
  Blocks blocks;
  for (std::size_t i = 0; i < displacements.size(); ++i) {
    const Count length = length_of(i);
    if (length == 0) continue;
    blocks.append(shifted(builder.array_of(old, length), checked_multiply(displacements[i], unit)));
  }
  return builder.finish(builder.concatenate(blocks), old);
}

Ref<Datatype> varying_blocks(Builder& builder, IntView lengths, IntView displacements, Count unit,
                             const Datatype& old) {
  const auto length_of = [&](std::size_t i) { return length_at(lengths, i); };
  return listed_blocks(builder, length_of, displacements, unit, old);
}

Ref<Datatype> equal_blocks(Builder& builder, Count length, IntView displacements, Count unit,
                           const Datatype& old) {
  check_length(length);
  const auto length_of = [&](std::size_t) { return length; };
  return listed_blocks(builder, length_of, displacements, unit, old);
}

}  // namespace

Ref<Datatype> contiguous(Count count, const Datatype& old, Form form) {
  check_count(count);
  Builder builder(Combiner::contiguous, form);
  builder.recipe().add_count(count);
  return builder.finish(builder.array_of(old, count), old);
}

Ref<Datatype> vector(Count count, Count length, Count stride, const Datatype& old, Form form) {
  Builder builder(Combiner::vector, form);
  builder.recipe().add_count(count);
  builder.recipe().add_count(length);
  builder.recipe().add_count(stride);
  return strided_blocks(builder, count, length, stride, old.extent(), old);
}

Ref<Datatype> hvector(Count count, Count length, Count stride_bytes, const Datatype& old,
                      Form form) {
  Builder builder(Combiner::hvector, form);
  builder.recipe().add_count(count);
  builder.recipe().add_count(length);
  builder.recipe().add_address(stride_bytes);
  return strided_blocks(builder, count, length, stride_bytes, 1, old);
}

Ref<Datatype> indexed(IntView lengths, IntView displacements, const Datatype& old, Form form) {
  Builder builder(Combiner::indexed, form);
  builder.recipe().add_count(count_of(lengths));
  builder.recipe().add_counts(lengths);
  builder.recipe().add_counts(displacements);
  return varying_blocks(builder, lengths, displacements, old.extent(), old);
}

Ref<Datatype> hindexed(IntView lengths, IntView displacements_bytes, const Datatype& old,
                       Form form) {
  Builder builder(Combiner::hindexed, form);
  builder.recipe().add_count(count_of(lengths));
  builder.recipe().add_counts(lengths);
  builder.recipe().add_addresses(displacements_bytes);
  return varying_blocks(builder, lengths, displacements_bytes, 1, old);
}

Ref<Datatype> indexed_block(Count length, IntView displacements, const Datatype& old, Form form) {
  Builder builder(Combiner::indexed_block, form);
  builder.recipe().add_count(count_of(displacements));
  builder.recipe().add_count(length);
  builder.recipe().add_counts(displacements);
  return equal_blocks(builder, length, displacements, old.extent(), old);
}

Ref<Datatype> hindexed_block(Count length, IntView displacements_bytes, const Datatype& old,
                             Form form) {
  Builder builder(Combiner::hindexed_block, form);
  builder.recipe().add_count(count_of(displacements_bytes));
  builder.recipe().add_count(length);
  builder.recipe().add_addresses(displacements_bytes);
  return equal_blocks(builder, length, displacements_bytes, 1, old);
}

Ref<Datatype> structure(IntView lengths, IntView displacements_bytes,
                        std::span<const Datatype* const> types, Form form) {
  Builder builder(Combiner::struct_, form);
  builder.recipe().add_count(count_of(lengths));
  builder.recipe().add_counts(lengths);
  builder.recipe().add_addresses(displacements_bytes);
  Blocks blocks;
  for (std::size_t i = 0; i < types.size(); ++i) {
    const Count length = length_at(lengths, i);
    blocks.append(shifted(builder.array_of(*types[i], length), displacements_bytes[i]));
    builder.add_member(*types[i], length);
    builder.recipe().add_type(*types[i]);
  }
  return make_ref<Datatype>(builder.take_definition(builder.concatenate(blocks)));
}

Ref<Datatype> resized(const Datatype& old, Count lower_bound, Count extent, Form form) {
  Builder builder(Combiner::resized, form);
  builder.recipe().add_address(lower_bound);
  builder.recipe().add_address(extent);
  return builder.finish(with_markers(old.definition().map, lower_bound, extent), old);
}

Ref<Datatype> dup(const Datatype& old) {
  Ref<Datatype> type = Builder(Combiner::dup, Form::classic).finish(old.definition().map, old);
  if (old.committed()) type->commit();
  return type;
}

}  // namespace shoal::datatype
