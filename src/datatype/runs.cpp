#include "datatype/runs.hpp"

#include <algorithm>

#include "datatype/block_copy.hpp"
#include "datatype/definition.hpp"

namespace shoal::datatype {
namespace {

template <Direction direction>
void move_runs(const std::byte* base, const Runs& runs, const std::byte* stream) {
  // `base` may be null, and the offset an address.
  auto* first = reinterpret_cast<std::byte*>(reinterpret_cast<Count>(base) + runs.offset);
  BlockMover<direction, StridedPlaces>::move(
      {first, runs.stride}, {const_cast<std::byte*>(stream), runs.bytes}, runs.bytes, runs.count);
}

}  // namespace

Runs runs_at(const Datatype& type, Count position, Count bytes_max) {
  Shape shape = type.definition().map.shape;
  if (type.is_contiguous(2)) return {shape.offset + position, bytes_max};

  Count offset = shape.offset + position / shape.size * type.extent();
  position %= shape.size;
  Count alike = bytes_max;  // runs, from this one on
  Count stride = type.extent();
  while (const Node* node = shape.node) {
    Count index = 0;
    if (node->kind == Node::Kind::sequence) {
      index = std::ranges::upper_bound(node->parts, position, {}, &Node::Part::start) -
              node->parts.begin() - 1;
      position -= node->parts[index].start;
    } else {
      index = position / node->child.size;
      position %= node->child.size;
    }
    shape = node->child_at(index);
    offset += shape.offset;
    alike = node->kind == Node::Kind::strided ? node->count - index : 1;
    stride = node->stride;
  }
  if (position != 0 || bytes_max < shape.size) {
    return {offset + position, std::min(shape.size - position, bytes_max)};
  }
  return {offset, shape.size, std::min(alike, bytes_max / shape.size), stride};
}

void gather_runs(const std::byte* base, const Runs& runs, std::byte* stream) {
  move_runs<Direction::pack>(base, runs, stream);
}

void scatter_runs(std::byte* base, const Runs& runs, const std::byte* stream) {
  move_runs<Direction::unpack>(base, runs, stream);
}

const Datatype* element_of(const Datatype& type) { return type.definition().uniform; }

}  // namespace shoal::datatype
