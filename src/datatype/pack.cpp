// Walks a byte range of a layout. Seeking is a division at a repeating node, and a binary search
// at a sequence.
#include <algorithm>

#include "base/copier.hpp"
#include "datatype/block_copy.hpp"
#include "datatype/definition.hpp"

namespace shoal::datatype {
namespace {

// Many elements of at most this many runs are moved field by field, so that the inner loop has one
// block size. That is done for a batch at a time, which stays in the first-level cache.
constexpr Count by_field_runs_max = 16;
constexpr Count by_field_count_min = 4;
constexpr Count batch_bytes = 2048;
constexpr Count batch_count_min = 8;
constexpr Count clashing_stride_bytes = 1024;

constexpr Count staging_bytes = 8192;

// Bytes [skip, skip + bytes) of a shape's stream, and where they are or go in packed form.
struct Range {
  Count skip;
  Count bytes;
  std::byte* stream;
};

// Whether the elements are neighbouring columns of a matrix whose rows all fall into a few cache
// sets. Column by column, each line would be fetched again for every column that it holds.
bool are_clashing_columns(StridedPlaces places, const Node& column) {
  return column.kind == Node::Kind::strided && !column.child.node &&
         column.stride % clashing_stride_bytes == 0 && std::abs(places.stride) <= 16;
}

bool are_clashing_columns(IndexedPlaces, const Node&) { return false; }

template <Direction direction>
class Walker {
 public:
  // `memory` is the address of the shape's first byte, so the shape's offset plays no part.
  static void walk(std::byte* memory, Shape shape, Range range) {
    while (shape.node && shape.node->kind == Node::Kind::sequence) {
      if (!walk_all_but_largest(memory, shape, range)) return;
    }
    const Node* node = shape.node;
    if (!node) return move_run<direction>(memory + range.skip, range.stream, range.bytes);
    if (node->kind == Node::Kind::strided) {
      walk_repeated(StridedPlaces{memory, node->stride}, node->child, node->count, range);
    } else {
      walk_repeated(IndexedPlaces{memory, node->offsets.data()}, node->child, node->count, range);
    }
  }

  template <class Places>
  static void walk_repeated(Places places, const Shape& child, Count count, Range range) {
    if (range.bytes == count * child.size) return walk_whole(places, child, count, range.stream);
    Count index = range.skip / child.size;
    if (const Count skip = range.skip % child.size) {
      const Count head = std::min(child.size - skip, range.bytes);
      walk(places[index++], child, {skip, head, range.stream});
      range.stream += head;
      range.bytes -= head;
    }
    const Count whole = range.bytes / child.size;
    if (whole > 0) walk_whole(places.skipping(index), child, whole, range.stream);
    if (const Count tail = range.bytes % child.size) {
      walk(places[index + whole], child, {0, tail, range.stream + whole * child.size});
    }
  }

 private:
  // Walks a sequence. If a part holds most of its bytes, that part is left to the caller, in the
  // arguments. Every recursive call is thus for half the bytes or fewer, and so they nest at most
  // 63 deep, however deep the type is.
  static bool walk_all_but_largest(std::byte*& memory, Shape& shape, Range& range) {
    std::byte* const base = memory;
    const Node::Part* part = part_holding(*shape.node, range.skip);
    const Count half = shape.size / 2;
    Count skip = range.skip - part->start;
    std::byte* stream = range.stream;
    bool one_is_left = false;
    for (Count left = range.bytes; left > 0; ++part, skip = 0) {
      const Count size = part[1].start - part->start;
      const Count bytes = std::min(size - skip, left);
      if (!part->node) {
        move_run<direction>(base + part->offset + skip, stream, bytes);
      } else if (size <= half) {
        walk(base + part->offset, {0, size, part->node}, {skip, bytes, stream});
      } else {
        memory = base + part->offset;
        shape = {0, size, part->node};
        range = {skip, bytes, stream};
        one_is_left = true;
      }
      stream += bytes;
      left -= bytes;
    }
    return one_is_left;
  }

  static const Node::Part* part_holding(const Node& node, Count position) {
    if (position == 0) return node.parts.data();
    return &std::ranges::upper_bound(node.parts, position, {}, &Node::Part::start)[-1];
  }

  template <class Places>
  static void walk_whole(Places places, const Shape& child, Count count, std::byte* stream) {
    const StridedPlaces packed{stream, child.size};
    if (!child.node) return BlockMover<direction, Places>::move(places, packed, child.size, count);
    const bool by_field =
        child.node->runs <= by_field_runs_max || are_clashing_columns(places, *child.node);
    if (!by_field || count < by_field_count_min) {
      for (Count i = 0; i < count; ++i) walk(places[i], child, {0, child.size, packed[i]});
      return;
    }
    const Count batch = std::max(batch_bytes / child.size, batch_count_min);
    for (Count i = 0; i < count; i += batch) {
      walk_by_field(places.skipping(i), packed.skipping(i), child, std::min(batch, count - i));
    }
  }

  template <class Places>
  static void walk_by_field(Places places, StridedPlaces packed, const Shape& shape, Count count) {
    if (!shape.node) return BlockMover<direction, Places>::move(places, packed, shape.size, count);
    for (Count i = 0; i < shape.node->count; ++i) {
      const Shape field = shape.node->child_at(i);
      walk_by_field(places.moved(field.offset), packed, field, count);
      packed = packed.moved(field.size);
    }
  }
};

template <Direction direction>
void move_range(const Buffer& buffer, Count offset, std::byte* stream, Count bytes) {
  if (bytes == 0) return;
  if (buffer.is_contiguous()) {
    return move_bytes<direction>(buffer.first_byte() + offset, stream, bytes);
  }
  const Shape& shape = buffer.type->definition().map.shape;
  // With MPI_BOTTOM the base is null and the offset an address, so they are added as integers.
  auto* memory = reinterpret_cast<std::byte*>(reinterpret_cast<Count>(buffer.base) + shape.offset);
  const Range range{offset, bytes, stream};
  if (buffer.count == 1) return Walker<direction>::walk(memory, shape, range);
  Walker<direction>::walk_repeated(StridedPlaces{memory, buffer.type->extent()}, shape,
                                   buffer.count, range);
}

}  // namespace

void pack(const Buffer& from, Count offset, std::byte* to, Count bytes) {
  move_range<Direction::pack>(from, offset, to, bytes);
}

void unpack(const Buffer& to, Count offset, const std::byte* from, Count bytes) {
  move_range<Direction::unpack>(to, offset, const_cast<std::byte*>(from), bytes);
}

void copy(const Buffer& to, const Buffer& from) {
  const Count bytes = from.bytes();
  if (bytes == 0) return;
  if (to.is_contiguous() && from.is_contiguous())
    return move_many_bytes(to.first_byte(), from.first_byte(), static_cast<std::size_t>(bytes));
  if (to.is_contiguous()) return pack(from, 0, to.first_byte(), bytes);
  if (from.is_contiguous()) return unpack(to, 0, from.first_byte(), bytes);
  alignas(64) std::byte staging[staging_bytes];
  for (Count offset = 0; offset < bytes; offset += staging_bytes) {
    const Count piece = std::min(staging_bytes, bytes - offset);
    pack(from, offset, staging, piece);
    unpack(to, offset, staging, piece);
  }
}

}  // namespace shoal::datatype
