// Point-to-point messaging between process ids: what the MPI layer is built on.
//
// Messages from one process in one context match in the order in which they were sent. Every call
// needs the gate, and none but wait_until() blocks. A transfer to or from a lost peer ends with
// ErrorClass::proc_failed.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "base/clock.hpp"
#include "base/ids.hpp"
#include "engine/transfer.hpp"

namespace shoal::control {
struct Standing;
}

namespace shoal::transport {
enum class Burst : std::uint8_t;
}

namespace shoal::engine {

class Core;
// A message that has arrived, or been announced, and that no receive has matched.
struct Message;

// What a wait is for, where its transfers are not on the waiting thread's stack.
class Awaited {
 public:
  // The whole objects that observe them.
  virtual std::vector<const void*> observers() const = 0;

 protected:
  ~Awaited() = default;
};

// How long one wait has gone without progress.
struct Lull {
  void restart() {
    spins = 0;
    since = {};
  }

  std::uint32_t spins = 0;
  Instant since;
  bool thorough = false;  // this wait has once been idle for long
  const Awaited* awaited = nullptr;
};

class Engine {
 public:
  explicit Engine(Core& core);

  ProcessId self() const;
  control::Standing standing();
  // Makes the peer's record on first use, and connects to nobody. The record lasts until
  // forget_idle_peers(), or for as long as it is held.
  Peer& peer(ProcessId id) {
    const Recent& recent = recent_[id.index % recent_.size()];
    return recent.peer && recent.id.bits() == id.bits() ? *recent.peer : find_peer(id);
  }

  Peer& hold(ProcessId id);
  static void let_go(Peer& peer);
  void forget_idle_peers();
  // Closes the channel to that process, unless its record is held.
  void part_from(ProcessId id);
  // It has finalized or is lost, as far as is known here.
  static bool is_gone(const Peer& peer);
  // Zero unless a channel through shared memory is attached; each such channel has a new number.
  // While it stays the same and the gate is held, the peer can be neither paused nor saved.
  static std::uint64_t shared_attachment(const Peer& peer);
  // Whether a send to `peer` in the one context, or a receive from it in the other, is under way.
  bool is_busy_with(Peer& peer, ContextId send_context, ContextId receive_context);

  // Sends at once and needs no transfer, if the message is small and nothing stands in the way.
  // If not, it does nothing and returns false.
  static bool try_send(Peer& to, Envelope envelope, const datatype::Buffer& buffer) {
    return buffer.is_contiguous() && try_send(to, envelope.context, envelope.source, envelope.tag,
                                              buffer.first_byte(), buffer.bytes());
  }
  // The same for a receive, if its message is the next in a ring and is there whole, or will be in
  // a microsecond or two. It keeps the gate.
  static bool try_receive(Peer& from, Envelope envelope, const datatype::Buffer& buffer,
                          Status& status) {
    return buffer.is_contiguous() &&
           describe(try_receive(from, envelope.context, envelope.source, envelope.tag,
                                buffer.first_byte(), buffer.bytes()),
                    envelope, status);
  }
  // For ranks that share cores, and are to hear from each of these peers. It yields a few times
  // until all have written, and says whether they have. If so, try_take() may stand for
  // try_receive() for as long as the gate is kept.
  bool await_input(std::span<Peer* const> peers);
  static bool try_take(Peer& from, Envelope envelope, const datatype::Buffer& buffer,
                       Status& status) {
    return buffer.is_contiguous() &&
           describe(try_take(from, envelope.context, envelope.source, envelope.tag,
                             buffer.first_byte(), buffer.bytes()),
                    envelope, status);
  }
  void send(Transfer& transfer, Peer& to, Envelope envelope, const datatype::Buffer& buffer,
            SendMode mode = SendMode::standard);
  // `from` is null if and only if the source is any_source.
  void receive(Transfer& transfer, Peer* from, Envelope envelope, const datatype::Buffer& buffer) {
    transfer.peer = from;
    transfer.envelope = envelope;
    transfer.buffer = buffer;
    transfer.sink = nullptr;
    start_receive(transfer);
  }
  void receive_into(Transfer& transfer, Peer& from, Envelope envelope, Sink& sink, Count bytes);
  // The transfer then ends with no help from the peer's program, with `cancelled` set or not.
  void cancel(Transfer& transfer);

  // Describes the message that a receive would get. Neither this nor claim() makes progress.
  // If there is none and the peer is lost, the status has that error.
  std::optional<Status> probe(Peer* from, Envelope envelope);
  // Takes that message out of matching; there must be one. It must go to receive_claimed().
  Message& claim(Envelope envelope);
  void receive_claimed(Transfer& transfer, Message& message, const datatype::Buffer& buffer);

  // Failures.

  // Or null.
  void listen_for_news(NewsListener* listener);
  // See engine/news.hpp.
  void send_note(ProcessId to, std::span<const std::uint8_t> note);
  std::vector<ProcessId> lost_peers();
  bool has_finalized(ProcessId id);
  // Stands for the peers of a closed context: a transfer with it ends at once, as revoked.
  Peer& nobody();
  // Ends a receive with that error, if it is still posted. See also Observer::bears_doubt().
  void interrupt(Transfer& receive, ErrorClass error);
  // Interrupts the receives from any_source with proc_failed, or tells their observers that the
  // doubt is over.
  void doubt_wildcards(ContextId context, bool in_doubt);
  // Posted receives end as revoked, and unmatched messages are dropped, now and for ever. A send
  // that waits for its receive ends as revoked too.
  void close(ContextRange contexts);
  // Ends the sends that have not begun to leave, as revoked.
  void take_back(Peer& to, ContextRange contexts);

  // The engine may hold small sends back to join them. A blocking send ends with this call.
  void flush() {
    if (burst_ != transport::Burst{}) flush_burst();
  }

  // One round of progress for a call that tests. It may let go of the gate.
  void advance();
  // For one that has then found nothing, and may be in a loop. It may let go of the gate too.
  void give_way();
  void poll() {
    advance();
    give_way();
  }
  // Makes progress until `done()`. It spins, then yields, then sleeps, and lets go of the gate
  // meanwhile. `done` is asked again after the engine has done something, and after notify().
  template <class Condition>
  void wait_until(Condition done) {
    for (Lull lull; !done();) wait_step(lull);
  }
  // The same, for one that can say what it waits for, as an Awaited that is made from `subject`.
  template <class AwaitedKind, class Subject, class Condition>
  void wait_for(Subject& subject, Condition done) {
    if (done()) return;
    const AwaitedKind awaited(subject);
    Lull lull;
    lull.awaited = &awaited;
    do {
      wait_step(lull);
    } while (!done());
  }
  void wait(const Transfer& transfer) {
    wait_until([&] { return transfer.done(); });
  }
  // Lets go of the gate for a call that may block. The control thread makes progress meanwhile.
  void outside(const std::function<void()>& call);
  // Wakes sleeping threads, after a change to their condition that the engine did not make.
  void notify();

  // Queues `task` for the next poll() or wait of a thread of the program.
  void defer(ProgramTask& task);

 private:
  struct Taken {
    Count bytes = -1;
    int tag = 0;
  };

  // All their arguments fit in registers. One that is read back from the stack in other pieces than
  // it was written in waits for the stores before it, and so for the last message's cache miss.
  static bool try_send(Peer& to, ContextId context, int source, int tag, const std::byte* data,
                       Count bytes);
  static Taken try_receive(Peer& from, ContextId context, int source, int tag, std::byte* room,
                           Count room_bytes);
  void start_receive(Transfer& transfer);
  static Taken try_take(Peer& from, ContextId context, int source, int tag, std::byte* room,
                        Count room_bytes);
  static bool describe(Taken taken, Envelope envelope, Status& status) {
    if (taken.bytes >= 0) status = {envelope.source, taken.tag, taken.bytes};
    return taken.bytes >= 0;
  }

  void wait_step(Lull& lull);
  void flush_burst();
  Peer& find_peer(ProcessId id);

  struct Recent {
    ProcessId id;
    Peer* peer = nullptr;
  };

  Core& core_;
  const transport::Burst& burst_;
  std::array<Recent, 256> recent_;
};

}  // namespace shoal::engine
