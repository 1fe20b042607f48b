// The memory that a pair of processes shares: a ring of slots each way, and then the cells. It
// holds no pointers, and starts as zeros.
#pragma once

#include <atomic>

#include "transport/channel.hpp"

namespace shoal::transport::shm {

inline constexpr std::uint32_t line_bytes = 64;
inline constexpr std::uint32_t inline_bytes_max = 32;

// It publishes one piece: a frame's head, or part of a body, or both. A small body sits in the slot
// itself, so that a small message is one cache line. A longer one is the next stretch of a cell.
struct alignas(line_bytes) Slot {
  // Every slot is written on every lap, so one bit that flips each lap tells new from old.
  static constexpr std::uint32_t lap_bit = 1;
  static constexpr std::uint32_t has_head = 2;
  // The body is at the start of the cell whose number follows. The last cell is done with.
  static constexpr std::uint32_t opens_cell = 4;
  // Nothing follows the body in its cell.
  static constexpr std::uint32_t closes_cell = 8;
  static constexpr int cell_shift = 4;
  static constexpr int length_shift = 10;

  std::atomic<std::uint32_t> word;  // stored last, with release; the reader loads it with acquire
  std::byte bytes[head_bytes + inline_bytes_max];
};
static_assert(sizeof(Slot) == line_bytes);

// Two lines apart, because processors fetch lines in pairs.
struct RingHeader {
  // The reader stores these two with release, and the writer loads them with acquire. The count of
  // slots wraps around, and a cell's bit flips each time that it goes back to the writer.
  alignas(2 * line_bytes) std::atomic<std::uint32_t> consumed;
  alignas(2 * line_bytes) std::atomic<std::uint64_t> returned_cells;
  // Each is set by the side that it names, and cleared by the side that then wakes it.
  alignas(2 * line_bytes) std::atomic<std::uint32_t> reader_asleep;
  std::atomic<std::uint32_t> writer_asleep;
  // Where the reader last ran, plus 1. Only a hint, and only if ranks share cores.
  std::atomic<std::uint32_t> reader_core;
};

// Of one direction. All are powers of two.
struct RingShape {
  static constexpr std::uint32_t cells_max = 32;

  std::uint32_t slots = 0;
  std::uint32_t cells = 0;  // at least 4
  std::uint32_t cell_bytes = 0;

  // Without the slack, each side of a ping-pong would return every cell.
  std::uint32_t cells_kept_max() const { return cells + cells / 4; }
  std::size_t ring_bytes() const {
    constexpr std::size_t page = 4096;
    return (sizeof(RingHeader) + slots * sizeof(Slot) + page - 1) / page * page;
  }
  std::size_t total_bytes() const { return ring_bytes() + std::size_t{cells} * cell_bytes; }
};

// Who a process is in that memory. One that writes to itself has one direction only.
enum class Side : std::uint8_t { dialler, acceptor, alone };

struct Layout {
  Layout(std::byte* memory, RingShape its_shape, Side side)
      : shape(its_shape),
        directions(side == Side::alone ? 1 : 2),
        own_direction(side == Side::acceptor ? 1 : 0),
        out(header_at(memory, own_direction)),
        in(header_at(memory, directions - 1 - own_direction)),
        cells(memory + directions * shape.ring_bytes()) {}

  RingShape shape;
  std::uint32_t directions;
  std::uint32_t own_direction;
  RingHeader* out;
  RingHeader* in;
  std::byte* cells;

 private:
  RingHeader* header_at(std::byte* memory, std::uint32_t direction) const {
    return reinterpret_cast<RingHeader*>(memory + direction * shape.ring_bytes());
  }
};

}  // namespace shoal::transport::shm
