#pragma once

#include <array>

#include "engine/transfer.hpp"

namespace shoal::engine {

struct Arrival;
struct Fetchable;
struct Fetch;

// The four ways in which a receive can name a message: with or without each wildcard.
inline constexpr int shape_count = 4;

// A message that no receive has matched. A flood may leave millions of these, so it is kept small.
struct Message : ListNode<Arrival>, ListNode<Fetchable> {
  enum class State : std::uint8_t {
    stored,     // `payload` has the data
    announced,  // the sender has the data, under `ticket`
    fetching,   // `fetch` is bringing the data
    broken,     // the sender has gone, and the data with it
  };

  std::array<Alike<Message>, shape_count> alike;
  Envelope envelope;
  State state = State::broken;
  bool pooled = false;  // whether the payload is in the receive pool, rather than on the heap
  Peer* peer = nullptr;
  Count bytes = 0;
  union {
    std::byte* payload = nullptr;
    std::uint32_t ticket;
    Fetch* fetch;
  };
};
static_assert(sizeof(Message) <= 136);

}  // namespace shoal::engine
