// Where a type's bytes lie, in the order of its packed stream, with the basic types forgotten.
//
// A layout is a graph without cycles whose leaves are runs of bytes. It is normalised as it is
// built: no node is empty, each has at least two children, runs that touch are one run, and nested
// strides that continue each other are one stride. Nodes never change, so a type shares those of
// the types that it was made from, which it keeps alive.
#pragma once

#include <forward_list>
#include <span>
#include <vector>

#include "base/ids.hpp"

namespace shoal::datatype {

struct Node;

// `size` bytes, laid out as `node` says, or as one run if that is null. `offset` locates the first
// byte of the stream, and the offsets within a node count from that byte.
struct Shape {
  Count offset = 0;
  Count size = 0;
  const Node* node = nullptr;
};

struct Node {
  enum class Kind : std::uint8_t {
    strided,   // `count` times `child`, `stride` apart
    indexed,   // `count` times `child`, at `offsets`
    sequence,  // `count` unlike `parts`
  };
  struct Part {
    Count offset;
    Count start;  // in the stream; the part ends where the next starts
    const Node* node;
  };

  Kind kind = Kind::strided;
  Count count = 0;
  Count runs = 0;  // the leaves under this node
  Shape child;
  Count stride = 0;
  std::vector<Count> offsets;
  std::vector<Part> parts;  // with one more, which only marks the end

  Shape child_at(Count index) const {
    const auto i = static_cast<std::size_t>(index);
    if (kind == Kind::strided) return {index * stride, child.size, child.node};
    if (kind == Kind::indexed) return {offsets[i], child.size, child.node};
    return {parts[i].offset, parts[i + 1].start - parts[i].start, parts[i].node};
  }
};

// Makes and owns the nodes that one type adds. The caller has checked that the result's size and
// true extent fit in 64 bits.
class Layout {
 public:
  Shape repeat(Shape shape, Count count, Count stride);
  // None of `shapes` may be empty.
  Shape concatenate(std::span<const Shape> shapes);

 private:
  Shape of_alike(std::span<const Shape> shapes);
  Shape of_unlike(std::span<const Shape> shapes);

  std::forward_list<Node> nodes_;
};

}  // namespace shoal::datatype
