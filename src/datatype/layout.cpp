#include "datatype/layout.hpp"

#include <algorithm>

namespace shoal::datatype {
namespace {

// A loop over blocks of one size costs about a quarter as much per block as one over mixed sizes,
// whose branches cannot be predicted.
constexpr std::size_t unlike_block_cost = 4;

Count runs_of(const Shape& shape) { return shape.node ? shape.node->runs : 1; }

bool all_alike(std::span<const Shape> shapes) {
  return std::all_of(shapes.begin(), shapes.end(), [&](const Shape& shape) {
    return shape.size == shapes[0].size && shape.node == shapes[0].node;
  });
}

bool evenly_spaced(std::span<const Shape> shapes) {
  for (std::size_t i = 2; i < shapes.size(); ++i) {
    if (shapes[i].offset - shapes[i - 1].offset != shapes[1].offset - shapes[0].offset)
      return false;
  }
  return true;
}

std::vector<Shape> with_touching_runs_merged(std::span<const Shape> shapes) {
  std::vector<Shape> merged;
  for (const Shape& shape : shapes) {
    Shape* last = merged.empty() ? nullptr : &merged.back();
    if (last && !last->node && !shape.node && last->offset + last->size == shape.offset) {
      last->size += shape.size;
    } else {
      merged.push_back(shape);
    }
  }
  return merged;
}

// Whether steps of `stride` carry on where the node's own steps end.
bool continues(const Node& node, Count stride) {
  return node.kind == Node::Kind::strided && stride % node.count == 0 &&
         stride / node.count == node.stride;
}

}  // namespace

Shape Layout::repeat(Shape shape, Count count, Count stride) {
  if (count == 0 || shape.size == 0) return {};
  if (count == 1) return shape;
  const Count size = shape.size * count;
  if (!shape.node && stride == shape.size) return {shape.offset, size, nullptr};

  Node& node = nodes_.emplace_front();
  node.runs = runs_of(shape) * count;
  if (shape.node && continues(*shape.node, stride)) {
    node.count = count * shape.node->count;
    node.child = shape.node->child;
    node.stride = shape.node->stride;
  } else {
    node.count = count;
    node.child = {0, shape.size, shape.node};
    node.stride = stride;
  }
  return {shape.offset, size, &node};
}

Shape Layout::concatenate(std::span<const Shape> shapes) {
  if (shapes.empty()) return {};
  const std::vector<Shape> merged = with_touching_runs_merged(shapes);
  if (all_alike(merged)) return of_alike(merged);
  const bool merging_pays = merged.size() * unlike_block_cost <= shapes.size();
  return !merging_pays && all_alike(shapes) ? of_alike(shapes) : of_unlike(merged);
}

Shape Layout::of_alike(std::span<const Shape> shapes) {
  const Shape& first = shapes[0];
  const auto count = static_cast<Count>(shapes.size());
  if (count == 1) return first;
  if (evenly_spaced(shapes)) return repeat(first, count, shapes[1].offset - first.offset);

  Node& node = nodes_.emplace_front();
  node.kind = Node::Kind::indexed;
  node.count = count;
  node.runs = runs_of(first) * count;
  node.child = {0, first.size, first.node};
  node.offsets.reserve(shapes.size());
  for (const Shape& shape : shapes) node.offsets.push_back(shape.offset - first.offset);
  return {first.offset, first.size * count, &node};
}

Shape Layout::of_unlike(std::span<const Shape> shapes) {
  Node& node = nodes_.emplace_front();
  node.kind = Node::Kind::sequence;
  node.count = static_cast<Count>(shapes.size());
  node.parts.reserve(shapes.size() + 1);
  Count size = 0;
  for (const Shape& shape : shapes) {
    node.parts.push_back({shape.offset - shapes[0].offset, size, shape.node});
    node.runs += runs_of(shape);
    size += shape.size;
  }
  node.parts.push_back({0, size, nullptr});
  return {shapes[0].offset, size, &node};
}

}  // namespace shoal::datatype
