// The two ends of a one-way ring in shared memory. A writer that stops or dies harms no other pair.
#pragma once

#include <algorithm>
#include <cstring>

#include "transport/shm/cells.hpp"

namespace shoal::transport::shm {

class RingEnd {
 public:
  RingHeader& header() const { return *header_; }
  std::size_t piece_bytes_max() const { return cell_bytes_; }

 protected:
  RingEnd(RingHeader* header, RingShape shape, Cells& cells)
      : header_(header),
        slot_count_(shape.slots),
        cell_bytes_(shape.cell_bytes),
        cell_offset_(shape.cell_bytes),
        cells_(cells) {}

  Slot& slot(std::uint32_t ahead = 0) const {
    return reinterpret_cast<Slot*>(header_ + 1)[(position_ + ahead) & (slot_count_ - 1)];
  }
  std::uint32_t lap() const { return position_ & slot_count_ ? 0 : Slot::lap_bit; }
  static std::uint32_t whole_lines(std::size_t bytes) {
    return (static_cast<std::uint32_t>(bytes) + line_bytes - 1) & ~(line_bytes - 1);
  }

  RingHeader* header_;
  std::uint32_t slot_count_;
  std::uint32_t position_ = 0;  // it wraps around
  // The cell that is in use. With none, the offset is at the end.
  std::uint32_t cell_ = 0;
  std::uint32_t cell_bytes_;
  std::uint32_t cell_offset_;
  Cells& cells_;
};

class RingWriter : public RingEnd {
 public:
  // A shorter body gains less from a warm cell than the change of cells costs.
  static constexpr std::size_t handed_over_bytes_least = 2048;

  RingWriter(const Layout& layout, Cells& cells) : RingEnd(layout.out, layout.shape, cells) {}

  // Where to put a body of at most piece_bytes_max(). Null if there is no room. publish() must
  // follow, with the same size.
  std::byte* claim(std::size_t bytes) {
    std::byte* const head = claim_slot();
    if (!head) return nullptr;
    if (bytes <= inline_bytes_max) return head + head_bytes;
    if (bytes > cell_bytes_ - cell_offset_) {
      const std::optional<std::uint32_t> next = cells_.take();
      if (!next) return nullptr;
      cell_ = *next;
      cell_offset_ = 0;
    }
    return cells_.at(cell_) + cell_offset_;
  }

  // `last` says that no more is to be written just now.
  void publish(const void* head, std::size_t bytes, bool last) {
    std::uint32_t flags = 0;
    if (bytes > inline_bytes_max) {
      if (cell_offset_ == 0) flags = Slot::opens_cell | cell_ << Slot::cell_shift;
      cell_offset_ += whole_lines(bytes);
      // While there are cells enough, the reader gets this one in time for its answer.
      const bool hands_over = last && bytes >= handed_over_bytes_least && cells_.has_plenty();
      if (hands_over || cell_offset_ == cell_bytes_) {
        flags |= Slot::closes_cell;
        cell_offset_ = cell_bytes_;
      }
    }
    if (head) {
      std::memcpy(slot().bytes, head, head_bytes);
      flags |= Slot::has_head;
    }
    release_slot(flags, bytes);
  }

  // Where to make a head in place, followed by a body of at most inline_bytes_max. Null if the ring
  // is full. publish_slot() must follow.
  std::byte* claim_slot() { return has_slots(1) ? slot().bytes : nullptr; }
  void publish_slot(std::size_t bytes) { release_slot(Slot::has_head, bytes); }

  // Whether all of a body would be taken, in pieces of one power of two that is at least that.
  bool has_room_for(std::size_t bytes, std::size_t piece_bytes_least) {
    return has_slots(bytes / piece_bytes_least + 1) && cells_.can_hold(bytes);
  }

 private:
  bool has_slots(std::size_t count) {
    if (position_ - consumed_ + count <= slot_count_) [[likely]]
      return true;
    consumed_ = header_->consumed.load(std::memory_order_acquire);
    return position_ - consumed_ + count <= slot_count_;
  }
  void release_slot(std::uint32_t flags, std::size_t bytes) {
    const auto length = static_cast<std::uint32_t>(bytes) << Slot::length_shift;
    slot().word.store(length | flags | lap(), std::memory_order_release);
    ++position_;
  }

  std::uint32_t consumed_ = 0;  // the reader's position, when last looked at
};

// What one slot publishes.
struct Piece {
  const std::byte* head;  // null in the middle of a frame
  Bytes body;
  std::uint32_t word;
};

class RingReader : public RingEnd {
 public:
  RingReader(const Layout& layout, Cells& cells) : RingEnd(layout.in, layout.shape, cells) {}

  bool has_input() const {
    return (slot().word.load(std::memory_order_acquire) & Slot::lap_bit) == lap();
  }

  // The next piece, which must be there. It stays where it is until pass().
  Piece peek() const {
    const Slot& source = slot();
    const std::uint32_t word = source.word.load(std::memory_order_relaxed);
    const std::size_t bytes = word >> Slot::length_shift;
    const std::byte* const head = word & Slot::has_head ? source.bytes : nullptr;
    if (bytes <= inline_bytes_max) return {head, {source.bytes + head_bytes, bytes}, word};
    const bool opens = word & Slot::opens_cell;
    const std::uint32_t offset = opens ? 0 : cell_offset_;
    const std::byte* const body = cells_.at(opens ? word >> Slot::cell_shift : cell_) + offset;
    __builtin_prefetch(body);
    // The bound matters only if the writer's program has scribbled on the ring.
    return {head, {body, std::min<std::size_t>(bytes, cell_bytes_ - offset)}, word};
  }

  // Worth it during a long copy, for by then the writer has likely published that one too.
  void prefetch_next_slot() const { __builtin_prefetch(&slot(1)); }

  void pass(const Piece& piece) {
    if (piece.body.size() > inline_bytes_max) pass_in_cell(piece.word, piece.body.size());
    header_->consumed.store(++position_, std::memory_order_release);
  }

 private:
  [[gnu::noinline]] void pass_in_cell(std::uint32_t word, std::size_t bytes) {
    if (word & Slot::opens_cell) {
      if (cell_offset_ != cell_bytes_) cells_.keep_or_return(cell_);
      cell_ = word >> Slot::cell_shift;
      cell_offset_ = 0;
    }
    cell_offset_ += whole_lines(bytes);
    if (!(word & Slot::closes_cell)) return;
    cell_offset_ = cell_bytes_;
    cells_.keep_or_return(cell_);
  }
};

}  // namespace shoal::transport::shm
