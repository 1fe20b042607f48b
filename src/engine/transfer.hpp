// One send or receive, as the layers above the engine see it.
#pragma once

#include <cstdint>
#include <span>

#include "base/error.hpp"
#include "base/ids.hpp"
#include "base/list.hpp"
#include "datatype/datatype.hpp"

namespace shoal::engine {

struct Peer;
class Transfer;

// A matching space. The receiver picks it, and senders use the destination's.
using ContextId = std::uint32_t;

struct ContextRange {
  bool contains(ContextId context) const { return context - first < count; }

  ContextId first = 0;
  ContextId count = 1;
};

inline constexpr int any_source = -1;
inline constexpr int any_tag = -2;

// What a message is matched by. `source` is the sender's rank. A receive may use the wildcards.
struct Envelope {
  ContextId context = 0;
  std::int32_t source = 0;
  std::int32_t tag = 0;

  friend bool operator==(const Envelope&, const Envelope&) = default;
};

// An element's neighbours among those that wait under the same envelope. See fifo_table.hpp.
template <class T>
struct Alike {
  T* next = nullptr;
  T* previous = nullptr;
};

enum class SendMode : std::uint8_t { standard, synchronous };

struct Status {
  int source = any_source;
  int tag = any_tag;
  Count bytes = 0;
  // success, truncate (the buffer was filled and the rest dropped), proc_failed or revoked.
  ErrorClass error = ErrorClass::success;
  bool cancelled = false;
};

class Observer {
 public:
  // Runs with the gate held, on whichever thread drives the engine, and so must not run the
  // program's code, wait or throw. It may start transfers, and reuse or destroy this one.
  virtual void transfer_done(Transfer& transfer) = 0;
  // Its receive from any_source may wait for a process that is lost, or no longer does. Says
  // whether the receive is to stay posted.
  virtual bool bears_doubt(bool /*in_doubt*/) { return false; }

 protected:
  ~Observer() = default;
};

// Takes a receive's payload where it lies, to spare a copy. It runs as an Observer does.
class Sink {
 public:
  // The pieces come in order, and may be cut anywhere.
  virtual void take(std::span<const std::byte> piece) = 0;

 protected:
  ~Sink() = default;
};

// The caller owns it: on its stack, or inside a request. Until done(), the transfer, its buffer and
// the buffer's datatype must stay where they are. It can then be started again.
class Transfer : public ListNode<> {
 public:
  bool done() const { return stage == Stage::done; }

  Status status;
  // Starting a transfer clears this. Set it afterwards, if the transfer is not done by then.
  Observer* observer = nullptr;
  // For a receive from any_source that is always posted, in a context of its own. The engine does
  // not take it as a sign that anything is about to come.
  bool standing = false;

  // The rest is the engine's.
  enum class Stage : std::uint8_t { done, queued, announced, posted, streaming, finishing };
  datatype::Buffer buffer;
  Envelope envelope;
  Stage stage = Stage::done;
  SendMode mode = SendMode::standard;
  bool cancel_asked = false;
  Peer* peer = nullptr;
  Sink* sink = nullptr;  // if so, `buffer` only gives the length
  Count offset = 0;
  Count end = 0;
  std::uint64_t number = 0;  // a send's ticket, or a receive's place in the order of posting
  Alike<Transfer> alike;
};

// Hears of what concerns no one transfer, in the order in which it happened. It runs as an Observer
// does.
class NewsListener {
 public:
  virtual void note_came(ProcessId from, std::span<const std::uint8_t> note) = 0;
  // No note of its follows. It is also the answer to a note for it, so it may come many times.
  virtual void peer_gone(ProcessId peer, bool lost) = 0;
  // Those of its processes that were not told of one by one are lost too.
  virtual void job_gone(std::uint32_t job) = 0;

 protected:
  ~NewsListener() = default;
};

// Work that may run the program's code, such as a user-defined operator.
class ProgramTask : public ListNode<> {
 public:
  // Runs with the gate held, on a thread of the program that is waiting or polling.
  virtual void run_on_program_thread() = 0;

 protected:
  ~ProgramTask() = default;
};

}  // namespace shoal::engine
