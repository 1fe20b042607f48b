// A one-way ring in shared memory, with one writer and one reader.
//
// It is a circle of cache-line slots and a circle of bulk bytes. Each slot publishes one piece: a
// frame's head, or part of a body, or both. A small body sits in the slot itself, so that a small
// message is one cache line. A longer one is the next stretch of the bulk circle. The ring holds no
// pointers, and a writer that stops or dies harms no other ring.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstring>

#include "transport/channel.hpp"

namespace shoal::transport::shm {

inline constexpr std::uint32_t line_bytes = 64;
inline constexpr std::uint32_t inline_bytes_max = 32;

struct alignas(line_bytes) Slot {
  // Every slot is written on every lap, so one bit that flips each lap tells new from old.
  static constexpr std::uint32_t lap_bit = 1;
  static constexpr std::uint32_t has_head = 2;
  // The body starts at the beginning of the bulk circle; what was left at its end is skipped.
  static constexpr std::uint32_t rewinds = 4;
  static constexpr int length_shift = 8;

  std::atomic<std::uint32_t> word;  // stored last, with release; the reader loads it with acquire
  std::byte bytes[head_bytes + inline_bytes_max];
};
static_assert(sizeof(Slot) == line_bytes);

// How far the writer or the reader has come. Both counts wrap around.
struct alignas(8) Position {
  std::uint32_t slots = 0;
  std::uint32_t bulk = 0;
};

// Two lines apart, because processors fetch lines in pairs.
struct RingHeader {
  // Stored by the reader with release; the writer loads it with acquire, when short of room.
  alignas(2 * line_bytes) std::atomic<Position> consumed;
  // Each is set by the side that it names, and cleared by the side that then wakes it.
  alignas(2 * line_bytes) std::atomic<std::uint32_t> reader_asleep;
  std::atomic<std::uint32_t> writer_asleep;
};

// Both sizes are powers of two. The memory starts as zeros.
struct RingShape {
  std::uint32_t slots = 0;
  std::uint32_t bulk_bytes = 0;

  std::size_t bulk_offset() const {
    constexpr std::size_t page = 4096;
    return (sizeof(RingHeader) + slots * sizeof(Slot) + page - 1) / page * page;
  }
  std::size_t total_bytes() const { return bulk_offset() + bulk_bytes; }
};

class RingEnd {
 public:
  RingEnd(std::byte* memory, RingShape shape)
      : header_(reinterpret_cast<RingHeader*>(memory)),
        slots_(reinterpret_cast<Slot*>(memory + sizeof(RingHeader))),
        bulk_(memory + shape.bulk_offset()),
        shape_(shape) {}

  RingHeader& header() const { return *header_; }

 protected:
  Slot& slot() const { return slots_[at_.slots & (shape_.slots - 1)]; }
  std::uint32_t lap() const { return at_.slots & shape_.slots ? 0 : Slot::lap_bit; }
  std::uint32_t bulk_offset() const { return at_.bulk & (shape_.bulk_bytes - 1); }
  static std::uint32_t whole_lines(std::size_t bytes) {
    return (static_cast<std::uint32_t>(bytes) + line_bytes - 1) & ~(line_bytes - 1);
  }

  RingHeader* header_;
  Slot* slots_;
  std::byte* bulk_;
  RingShape shape_;
  Position at_;
};

class RingWriter : public RingEnd {
 public:
  using RingEnd::RingEnd;

  // Where to put a body of `bytes`, which is at most a quarter of the bulk circle. Null if the ring
  // is too full. publish() must follow, with the same size.
  std::byte* claim(std::size_t bytes) {
    if (!has_room(bytes)) [[unlikely]] {
      consumed_ = header_->consumed.load(std::memory_order_acquire);
      if (!has_room(bytes)) return nullptr;
    }
    if (bytes <= inline_bytes_max) return slot().bytes + head_bytes;
    return skipped_for(bytes) != 0 ? bulk_ : bulk_ + bulk_offset();
  }

  void publish(const void* head, std::size_t bytes) {
    Slot& target = slot();
    std::uint32_t word = lap() | static_cast<std::uint32_t>(bytes) << Slot::length_shift;
    if (bytes > inline_bytes_max) {
      const std::uint32_t skipped = skipped_for(bytes);
      if (skipped != 0) word |= Slot::rewinds;
      at_.bulk += skipped + whole_lines(bytes);
    }
    if (head) {
      std::memcpy(target.bytes, head, head_bytes);
      word |= Slot::has_head;
    }
    target.word.store(word, std::memory_order_release);
    ++at_.slots;
  }

  std::size_t piece_bytes_max() const { return shape_.bulk_bytes / 4; }

 private:
  std::uint32_t skipped_for(std::size_t bytes) const {
    const std::uint32_t left = shape_.bulk_bytes - bulk_offset();
    return bytes > left ? left : 0;
  }
  bool has_room(std::size_t bytes) const {
    if (at_.slots - consumed_.slots == shape_.slots) return false;
    return bytes <= inline_bytes_max ||
           at_.bulk - consumed_.bulk + skipped_for(bytes) + bytes <= shape_.bulk_bytes;
  }

  Position consumed_;  // the reader's position, when last looked at
};

class RingReader : public RingEnd {
 public:
  using RingEnd::RingEnd;

  bool has_input() const {
    return (slot().word.load(std::memory_order_acquire) & Slot::lap_bit) == lap();
  }

  // Whether the next piece, which must be there, has a head and at least so many bytes of body.
  bool next_starts_frame_of(std::size_t bytes) const {
    const std::uint32_t word = slot().word.load(std::memory_order_relaxed);
    return word >> Slot::length_shift >= bytes && (word & Slot::has_head);
  }

  // Hands the next piece, which must be there, to `reader`, and returns its answer.
  template <class Sink>
  bool deliver(Sink& reader) {
    const Slot& source = slot();
    const std::uint32_t word = source.word.load(std::memory_order_relaxed);
    const std::size_t bytes = word >> Slot::length_shift;
    const std::size_t head = word & Slot::has_head ? head_bytes : 0;
    bool more = true;
    if (bytes <= inline_bytes_max) {
      more = reader.consume({source.bytes + head_bytes - head, head + bytes});
    } else {
      if (word & Slot::rewinds) at_.bulk += shape_.bulk_bytes - bulk_offset();
      const std::byte* body = bulk_ + bulk_offset();
      __builtin_prefetch(body);
      if (head != 0) reader.consume({source.bytes, head});
      // The bound matters only if the writer's program has scribbled on the ring.
      more =
          reader.consume({body, std::min<std::size_t>(bytes, shape_.bulk_bytes - bulk_offset())});
      at_.bulk += whole_lines(bytes);
    }
    ++at_.slots;
    header_->consumed.store(at_, std::memory_order_release);
    return more;
  }
};

}  // namespace shoal::transport::shm
