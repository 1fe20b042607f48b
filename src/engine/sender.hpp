// The sending half of the protocol.
//
// A small standard send with credit goes eagerly. Any other is announced, and its data follows when
// the receiver pulls it. Sends leave in order. Control frames and pulled data need no credit, and
// pass sends that wait. A send that is not done holds the program's buffer: nothing is copied.
#pragma once

#include <vector>

#include "engine/peer.hpp"

namespace shoal::engine {

class Sender {
 public:
  explicit Sender(Core& core) : core_(core) {}

  [[gnu::noinline]] bool try_send(Peer& to, Envelope envelope, transport::Bytes payload);
  // For a message that is written whole: its head, and what follows the writing.
  static Frame eager_frame(const Peer& to, Envelope envelope, Count bytes) {
    return {.kind = FrameKind::eager,
            .credit_units = to.account.units_owed,
            .envelope = envelope,
            .bytes = bytes};
  }
  static void count_eager_frame(Peer& to, Count bytes) {
    ++to.out.frames;
    to.account.units_owed = 0;
    List<Peer, Owed>::remove(to);
    to.out.credit_bytes -= cost_of(bytes);
  }

  void send(Transfer& transfer, Peer& to, Envelope envelope, const datatype::Buffer& buffer,
            SendMode mode);
  void cancel(Transfer& transfer);
  void take_back(Peer& to, ContextRange contexts);

  void send_control(Peer& to, const Frame& frame);
  // The credit rides on the next frame to the peer, or goes alone in the next round of progress.
  void owe_credit(Peer& to) { owed_.add_once(to); }

  void on_pull(Peer& from, const Frame& frame);
  void on_cancelled(Peer& from, const Frame& frame);
  void on_widen(Peer& from);

  // Has the next write_backlog() look at the peer.
  [[gnu::noinline]] void schedule(Peer& peer);
  // Writes to the peer as far as its channel takes it. Says whether anything went.
  bool write(Peer& peer);
  bool write_backlog() { return !backlog_.empty() && write_each_backlogged(); }
  // Whatever else waits for those peers goes too, so this may end a send.
  bool pay_owed_credit() {
    bool wrote = false;
    while (!owed_.empty()) wrote |= write(owed_.pop_front());
    return wrote;
  }

  bool has_work() const { return !backlog_.empty() || !owed_.empty(); }
  // Whether a channel to the peer would carry something.
  bool has_output(const Peer& peer) const;
  // Ends every send to a peer that has gone.
  void abandon(Peer& peer);

 private:
  enum class Step : std::uint8_t { wrote, blocked, idle };

  bool write_each_backlogged();
  Step write_next(Peer& peer);
  Step write_marker(Peer& peer);
  Step write_queued(Peer& peer);
  Step write_announcement(Peer& peer, Transfer& transfer);
  Step write_head(Peer& peer, Frame frame);
  Step begin_frame(Peer& peer, Frame frame, Transfer& transfer);
  Step write_body(Peer& peer, const Frame* head, Transfer& transfer, Count frame_end);
  void end_frame(Peer& peer);
  bool is_small(const Transfer& transfer) const;
  bool goes_eagerly(const Peer& peer, const Transfer& transfer) const;
  bool may_announce(const Peer& peer) const;
  Transfer& redeem_ticket(Peer& peer, std::uint32_t ticket);
  void end_unreceived(Transfer& transfer);

  Core& core_;
  List<Peer, Backlogged> backlog_;
  List<Peer, Owed> owed_;
  std::vector<Transfer*> tickets_;
  std::vector<std::uint32_t> free_tickets_;
};

}  // namespace shoal::engine
