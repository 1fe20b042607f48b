// The innermost loops of packing and unpacking. None touches a byte outside the blocks.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>

#include "base/ids.hpp"
#include "datatype/numbers.hpp"

namespace shoal::datatype {

enum class Direction { pack, unpack };

// Two kinds of places in the program's memory. `skipping` drops the first few, and `moved` shifts
// them all by some bytes.
struct StridedPlaces {
  std::byte* base;
  Count stride;

  std::byte* operator[](Count i) const { return base + i * stride; }
  StridedPlaces skipping(Count count) const { return {base + count * stride, stride}; }
  StridedPlaces moved(Count bytes) const { return {base + bytes, stride}; }
};

struct IndexedPlaces {
  std::byte* base;
  const Count* offsets;

  std::byte* operator[](Count i) const { return base + offsets[i]; }
  IndexedPlaces skipping(Count count) const { return {base, offsets + count}; }
  IndexedPlaces moved(Count bytes) const { return {base + bytes, offsets}; }
};

template <Direction direction>
[[gnu::always_inline]] inline void move_bytes(std::byte* memory, std::byte* stream, Count bytes) {
  const auto size = static_cast<std::size_t>(bytes);
  direction == Direction::pack ? std::memcpy(stream, memory, size)
                               : std::memcpy(memory, stream, size);
}

// Moves between `width` and twice as many bytes, as two pieces that may overlap.
template <Direction direction, Count width>
[[gnu::always_inline]] inline void move_ends(std::byte* memory, std::byte* stream, Count bytes) {
  move_bytes<direction>(memory, stream, width);
  move_bytes<direction>(memory + bytes - width, stream + bytes - width, width);
}

// One run of at least a byte. For a short one, a call to memcpy would cost more than the copy.
template <Direction direction>
[[gnu::always_inline]] inline void move_run(std::byte* memory, std::byte* stream, Count bytes) {
  if (bytes > 32) return move_bytes<direction>(memory, stream, bytes);
  if (bytes >= 8) {
    // Four words, which overlap as needed: the lengths of a ragged type cannot be predicted.
    const Count second = std::min<Count>(8, bytes - 8);
    move_ends<direction, 8>(memory, stream, bytes);
    move_bytes<direction>(memory + second, stream + second, 8);
    move_bytes<direction>(memory + bytes - 8 - second, stream + bytes - 8 - second, 8);
    return;
  }
  if (bytes >= 4) return move_ends<direction, 4>(memory, stream, bytes);
  if (bytes >= 2) return move_ends<direction, 2>(memory, stream, bytes);
  move_bytes<direction>(memory, stream, 1);
}

// Moves `count` blocks of `size` bytes between `places` and the places `stream`.
template <Direction direction, class Places>
class BlockMover {
 public:
  static void move(Places places, StridedPlaces stream, Count size, Count count) {
    switch (size) {
      case 1: return exact<1>(places, stream, count);
      case 2: return exact<2>(places, stream, count);
      case 4: return exact<4>(places, stream, count);
      case 8: return exact<8>(places, stream, count);
      case 16: return exact<16>(places, stream, count);
      default: break;
    }
    if (size < 4) return by_ends<2>(places, stream, size, count);
    if (size < 8) return by_ends<4>(places, stream, size, count);
    if (size < 16) return by_ends<8>(places, stream, size, count);
    if (size <= 32) return by_ends<16>(places, stream, size, count);
    if (size <= 64) return by_ends<32>(places, stream, size, count);
    if (size <= 128) return by_ends<64>(places, stream, size, count);
    for (Count i = 0; i < count; ++i) move_bytes<direction>(places[i], stream[i], size);
  }

 private:
  template <Count size>
  static void exact(Places places, StridedPlaces stream, Count count) {
    Count i = 0;
    if (stream.stride == size) {
      for (; i + 8 <= count; i += 8) eight<size>(places.skipping(i), stream.base + i * size);
    }
#pragma GCC unroll 4
    for (; i < count; ++i) move_bytes<direction>(places[i], stream[i], size);
  }

  template <Count size>
  [[gnu::always_inline]] static void eight(Places places, std::byte* stream) {
    if constexpr (direction == Direction::pack && (size == 4 || size == 8)) {
      // The stream is often in another core's cache. Fewer, wider stores keep more lines in flight.
      using Word = std::conditional_t<size == 4, std::uint32_t, std::uint64_t>;
#pragma GCC unroll 4
      for (Count i = 0; i < 8; i += 16 / size) gather<Word>(places.skipping(i), stream + i * size);
    } else {
#pragma GCC unroll 8
      for (Count i = 0; i < 8; ++i) move_bytes<direction>(places[i], stream + i * size, size);
    }
  }

  template <class Word>
  [[gnu::always_inline]] static void gather(Places places, std::byte* stream) {
    using Vector [[gnu::vector_size(16)]] = Word;
    Vector words{load<Word>(places[0]), load<Word>(places[1])};
    if constexpr (sizeof(Word) == 4) {
      words = Vector{words[0], words[1], load<Word>(places[2]), load<Word>(places[3])};
    }
    std::memcpy(stream, &words, sizeof words);
  }

  template <Count width>
  static void by_ends(Places places, StridedPlaces stream, Count size, Count count) {
    for (Count i = 0; i < count; ++i) move_ends<direction, width>(places[i], stream[i], size);
  }
};

}  // namespace shoal::datatype
