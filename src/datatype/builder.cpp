#include "datatype/builder.hpp"

#include <algorithm>

#include "datatype/checked.hpp"

namespace shoal::datatype {
namespace {

// A layout's offsets are differences within the data, so they fit if its span does.
void check_span(const Bounds& bounds) { checked_subtract(bounds.data_end, bounds.data_begin); }

const Datatype* uniform_type(const std::vector<Member>& signature) {
  if (signature.empty()) return nullptr;
  const Datatype* first = signature[0].type->definition().uniform;
  const bool uniform = std::all_of(signature.begin(), signature.end(), [&](const Member& member) {
    return member.type->definition().uniform == first;
  });
  return uniform ? first : nullptr;
}

}  // namespace

TypeMap shifted(const TypeMap& map, Count bytes) {
  TypeMap result{map.bounds.shifted(bytes), map.shape};
  if (map.shape.size > 0) result.shape.offset += bytes;
  return result;
}

TypeMap with_markers(TypeMap map, Count lower_bound, Count extent) {
  map.bounds.lower_marker = lower_bound;
  map.bounds.upper_marker = checked_add(lower_bound, extent);
  return map;
}

void Blocks::append(const TypeMap& block) {
  bounds_.append(block.bounds);
  if (block.shape.size > 0) shapes_.push_back(block.shape);
}

Builder::Builder(Combiner combiner, Form form) {
  recipe().combiner = combiner;
  recipe().form = form;
}

TypeMap Builder::repeat(const TypeMap& map, Count count, Count stride) {
  const Bounds bounds = map.bounds.repeated(count, stride);
  check_span(bounds);
  return {bounds, definition_->layout.repeat(map.shape, count, stride)};
}

TypeMap Builder::array_of(const Datatype& old, Count count) {
  if (last_array_.type != &old || last_array_.count != count) {
    const TypeMap& map = old.definition().map;
    last_array_map_ = repeat({map.bounds.padded(), map.shape}, count, old.extent());
    last_array_ = {&old, count};
  }
  return last_array_map_;
}

TypeMap Builder::concatenate(const Blocks& blocks) {
  check_span(blocks.bounds_);
  return {blocks.bounds_, definition_->layout.concatenate(blocks.shapes_)};
}

void Builder::add_member(const Datatype& type, Count count) {
  if (type.size() == 0 || count == 0) return;
  // Looking through a type that only repeats another keeps chains of such types shallow.
  const std::vector<Member>& inner = type.definition().signature;
  const Member member =
      inner.size() == 1 ? Member{inner[0].type, inner[0].count * count} : Member{&type, count};
  std::vector<Member>& signature = definition_->signature;
  if (!signature.empty() && signature.back().type == member.type) {
    signature.back().count += member.count;
  } else {
    signature.push_back(member);
  }
}

std::unique_ptr<Definition> Builder::take_definition(const TypeMap& map) {
  definition_->map = map;
  definition_->uniform = uniform_type(definition_->signature);
  return std::move(definition_);
}

Ref<Datatype> Builder::finish(const TypeMap& map, const Datatype& old) {
  recipe().add_type(old);
  if (old.size() > 0) add_member(old, map.bounds.size / old.size());
  return make_ref<Datatype>(take_definition(map));
}

}  // namespace shoal::datatype
