// A buffer's packed stream, cut into pieces that each make a message. Members may describe the same
// data with different type maps, so only byte offsets mean the same to all.
#pragma once

#include <algorithm>

#include "mpi/coll/tuning.hpp"
#include "mpi/constants.hpp"

namespace shoal::mpi::coll {

class Stream {
 public:
  explicit Stream(const Buffer& buffer) : buffer_(buffer) {}

  Count pieces() const { return (buffer_.bytes() + tuning::piece_bytes - 1) / tuning::piece_bytes; }

  // Where a piece is sent from or received: in the buffer if that is contiguous, else in `stage`.
  Buffer place(Count piece, std::byte* stage) const {
    return {buffer_.is_contiguous() ? buffer_.first_byte() + offset(piece) : stage, bytes(piece)};
  }
  // Before a piece is sent from place(), and after it has been received there.
  void fill(Count piece, std::byte* stage) const {
    if (!buffer_.is_contiguous()) copy_out(piece, stage);
  }
  void drain(Count piece, const std::byte* stage) const {
    if (!buffer_.is_contiguous()) datatype::unpack(buffer_, offset(piece), stage, bytes(piece));
  }

  Buffer copy_out(Count piece, std::byte* stage) const {
    datatype::pack(buffer_, offset(piece), stage, bytes(piece));
    return {stage, bytes(piece)};
  }

 private:
  static Count offset(Count piece) { return piece * tuning::piece_bytes; }
  Count bytes(Count piece) const {
    return std::min(buffer_.bytes() - offset(piece), tuning::piece_bytes);
  }

  Buffer buffer_;
};

}  // namespace shoal::mpi::coll
