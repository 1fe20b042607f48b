// What the engines of two processes say to each other. A change here needs a new protocol_number.
#pragma once

#include <cstdint>

#include "engine/transfer.hpp"
#include "transport/channel.hpp"

namespace shoal::engine {

enum class FrameKind : std::uint8_t {
  eager,      // a message, with its `bytes` of payload as the body; paid for with credit
  announce,   // the envelope of a message of `bytes`; the sender keeps the data under `ticket`
  pull,       // asks for the first `bytes` of the message with that `ticket`
  data,       // the next `bytes` of the oldest pull, as the body
  credit,     // nothing but the credit that any frame may carry
  stalled,    // the sender has filled its window of envelopes, and has more
  widen,      // it may announce another window's worth
  cancel,     // asks to take back the announcement with this envelope and `ticket`
  cancelled,  // it was taken back; if it had been matched, the pull is the answer
  marker,     // the last frame on this channel
  note,       // `envelope` and `ticket` are the next of the `bytes` that are left of a note
};

#pragma pack(push, 4)
struct Frame {
  // On an announcement: it would have gone eagerly but for credit, so it may be fetched unmatched.
  static constexpr std::uint8_t starved = 1;
  // On a pull of no bytes: the context is closed, so the message is dropped.
  static constexpr std::uint8_t refused = 1;
  // On a marker: the sender is finalizing, and will not attach again.
  static constexpr std::uint8_t farewell = 1;

  FrameKind kind = FrameKind::credit;
  std::uint8_t flags = 0;
  std::uint16_t credit_units = 0;
  Envelope envelope = {};
  std::uint32_t ticket = 0;
  Count bytes = 0;
};
#pragma pack(pop)
static_assert(sizeof(Frame) == transport::head_bytes);

// The head that a ring's writer has made there. A copy would be read back slower than the ring.
inline const Frame& frame_at(const std::byte* head) {
  return *reinterpret_cast<const Frame*>(head);
}

inline constexpr Count credit_unit_bytes = 64;
// What a stored message costs beside its payload.
inline constexpr Count message_overhead_bytes = 192;

// The credit that an eager message uses.
constexpr Count cost_of(Count payload_bytes) {
  return (payload_bytes + message_overhead_bytes + credit_unit_bytes - 1) & -credit_unit_bytes;
}

}  // namespace shoal::engine
