// An attached buffer and the messages in it.
//
// The program's memory holds only payloads, so a message costs none of MPI_BSEND_OVERHEAD. They are
// laid out as a ring, in the order of sending. One that fits by its size, but into no gap, goes to
// the heap: whether a send succeeds never depends on the order in which earlier ones finished.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>

#include "base/list.hpp"
#include "mpi/p2p/buffered.hpp"
#include "mpi/p2p/route.hpp"

namespace shoal::mpi {

class SendBuffer;

// Hears once that a buffered message, or each of those before a flush, has left the buffer.
class BufferWatcher : public Request {
 public:
  using Request::complete;
};

class BufferedMessage final : public Object, public ListNode<>, private engine::Observer {
 public:
  bool under_way() const { return !transfer_.done(); }
  const Status& status() const { return transfer_.status; }
  // Completes `watcher` with the outcome.
  void cancel(BufferWatcher& watcher);

 private:
  friend class SendBuffer;
  struct InRing;
  struct RingPlace : ListNode<InRing> {
    Count begin = 0;
  };

  void transfer_done(engine::Transfer& transfer) override;

  Ref<SendBuffer> buffer_;
  std::uint64_t number_ = 0;
  Count bytes_ = 0;
  RingPlace place_;
  std::unique_ptr<std::byte[]> on_heap_;
  Ref<BufferWatcher> canceller_;
  engine::Transfer transfer_;
};

class SendBuffer final : public Object {
 public:
  SendBuffer(Instance& instance, AttachedMemory memory) : instance_(instance), memory_(memory) {}

  const AttachedMemory& memory() const { return memory_; }
  bool empty() const { return messages_.empty(); }

  // Null if the message went at once. Throws if there is no room. It may let go of the gate.
  Ref<BufferedMessage> send(const Buffer& data, const Route& route);
  // Completes `watcher` once the messages that are in the buffer now have left it.
  void flush(BufferWatcher& watcher);

 private:
  friend class BufferedMessage;
  struct Flush {
    std::uint64_t first_later_number;
    Ref<BufferWatcher> watcher;
  };

  bool has_room(Count bytes) const {
    return memory_.automatic || bytes <= memory_.bytes - used_bytes_;
  }
  void make_room(Count bytes);
  std::optional<Count> find_gap(Count bytes) const;
  std::byte* place(BufferedMessage& message);
  void remove(BufferedMessage& message);

  Instance& instance_;
  const AttachedMemory memory_;
  List<BufferedMessage> messages_;  // oldest first; each holds a reference
  List<BufferedMessage::RingPlace, BufferedMessage::InRing> ring_;
  Count ring_end_ = 0;
  Count used_bytes_ = 0;
  std::uint64_t next_number_ = 0;
  std::deque<Flush> flushes_;
};

// MPI_Bsend, MPI_Ibsend and MPI_Bsend_init. The first gives null if the message is gone already.
Ref<BufferedMessage> buffered_send(const Buffer& data, int destination, int tag,
                                   Communicator& communicator);
Ref<Request> buffered_isend(const Buffer& data, int destination, int tag,
                            Communicator& communicator);
Ref<Request> buffered_send_init(const Buffer& data, int destination, int tag,
                                Communicator& communicator);

}  // namespace shoal::mpi
