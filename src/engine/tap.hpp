// Sees each message pass, for `shoal top` and for traces. It runs as an Observer does.
#pragma once

#include "engine/transfer.hpp"

namespace shoal::engine {

struct Message;

// One message, as both of its ends see it.
struct Passage {
  ProcessId peer;
  std::uint64_t frame = 0;  // its envelope's number on the channel
  Envelope envelope;
  Count bytes = 0;
};

class Tap {
 public:
  // Before each try to write an envelope, since the peer may read it before the write returns.
  virtual void sending() = 0;
  virtual void sent(const Passage& passage) = 0;
  // `waiting` is null if a receive was posted for it.
  virtual void arrived(const Passage& passage, const Message* waiting) = 0;
  virtual void matched(const Message& waiting) = 0;

 protected:
  ~Tap() = default;
};

}  // namespace shoal::engine
