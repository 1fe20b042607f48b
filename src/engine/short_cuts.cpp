// A small message on shared memory, between the program's buffer and the ring in one step: no
// transfer, no virtual call and no round of progress. Whatever is unusual takes the long way.
#include "base/bytes.hpp"
#include "base/x86_64.hpp"
#include "engine/core.hpp"
#include "transport/shm/channel.hpp"

namespace shoal::engine {

using transport::shm::inline_bytes_max;
static_assert(inline_bytes_max <= few_bytes_max);

[[gnu::flatten, gnu::hot]] bool Engine::try_send(Peer& to, ContextId context, int source, int tag,
                                                 const std::byte* data, Count bytes) {
  const Envelope envelope{context, source, tag};
  Core& core = to.core;
  if (!to.link.rings || bytes > inline_bytes_max || core.is_watched())
    return core.sender.try_send(to, envelope, {data, std::size_t(bytes)});
  if (!to.out.clear_channel || cost_of(bytes) > to.out.credit_bytes) return false;
  transport::shm::Channel& rings = *to.link.rings;
  std::byte* const slot = rings.claim_slot();
  if (!slot) return false;
  new (slot) Frame(Sender::eager_frame(to, envelope, bytes));
  copy_few_bytes(slot + sizeof(Frame), data, bytes);
  Sender::count_eager_frame(to, bytes);
  rings.publish_slot(bytes);
  return true;
}

[[gnu::flatten, gnu::hot]] Engine::Taken Engine::try_receive(Peer& from, ContextId context,
                                                             int source, int tag, std::byte* room,
                                                             Count room_bytes) {
  Core& core = from.core;
  if (!from.link.rings || room_bytes > Count{transport::shm::piece_bytes_least} ||
      !core.receiver.is_first_in_line(from) || !core.may_skip_progress()) {
    return {};
  }
  for (int spins = core.waiter.spins_on_one_ring(); !from.link.rings->has_input(); --spins) {
    if (spins == 0) return {};
    machine::relax();
  }
  return try_take(from, context, source, tag, room, room_bytes);
}

// Posting the receives, and a round of progress in each turn, would take as long as the turns.
bool Engine::await_input(std::span<Peer* const> peers) {
  constexpr int turns_max = 4;
  // Once those on this core have all written, they wait too, and a turn is of no use to them.
  int spins = 256;
  if (!core_.may_skip_progress()) return false;
  for (int turns = 0;;) {
    bool all_wrote = true;
    bool core_is_needed = false;
    for (const Peer* peer : peers) {
      if (!peer->link.rings) return false;
      if (peer->in.messages > 0 || peer->link.rings->has_input()) continue;
      all_wrote = false;
      core_is_needed |= !core_.waiter.is_on_other_core(*peer);
    }
    if (all_wrote) return true;
    if (!core_is_needed && --spins > 0) {
      machine::relax();
      continue;
    }
    if (++turns > turns_max) return false;
    core_.waiter.yield();
    if (!core_.is_quiet()) return false;
  }
}

[[gnu::flatten, gnu::hot]] Engine::Taken Engine::try_take(Peer& from, ContextId context, int source,
                                                          int tag, std::byte* room,
                                                          Count room_bytes) {
  Core& core = from.core;
  if (!from.link.rings || !core.receiver.is_first_in_line(from)) return {};
  transport::shm::Channel& rings = *from.link.rings;
  if (!rings.has_input()) return {};
  const transport::shm::Piece piece = rings.peek();
  if (!piece.head) return {};
  const Frame& frame = frame_at(piece.head);
  if (!Receiver::is_whole_message(from, frame, piece.body) || frame.bytes > room_bytes ||
      !matches({context, source, tag}, frame.envelope)) [[unlikely]] {
    return {};
  }
  const Taken taken{frame.bytes, frame.envelope.tag};
  core.count_whole_message(from, frame);
  copy_bytes(room, piece.body.data(), piece.body.size());
  rings.pass(piece);
  return taken;
}

}  // namespace shoal::engine
