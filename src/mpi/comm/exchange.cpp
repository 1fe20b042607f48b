#include "mpi/comm/exchange.hpp"

#include <algorithm>

namespace shoal::mpi {

Card own_card(Instance& instance, const ContextLease& lease) {
  return {lease.block(), instance.host, instance.crowded, ++instance.cards_given};
}

void SideChannel::start_send(engine::Transfer& transfer, int to,
                             std::span<const std::byte> out) const {
  comm.engine().send(transfer, comm.peer(to), {comm.send_context(to, traffic), comm.rank(), tag},
                     datatype::plain_bytes(out.data(), std::ssize(out)));
}

void SideChannel::send(int to, std::span<const std::byte> out) const {
  engine::Transfer sending;
  start_send(sending, to, out);
  comm.engine().wait(sending);
  comm.engine().flush();
}

std::optional<std::vector<std::byte>> SideChannel::receive(int from) const {
  engine::Engine& engine = comm.engine();
  std::optional<Status> found;
  engine.wait_until([&] {
    found = engine.probe(&comm.peer(from), envelope_from(from));
    return found.has_value();
  });
  if (found->error != ErrorClass::success) return std::nullopt;
  std::vector<std::byte> message(found->bytes);
  engine::Transfer receiving;
  engine.receive(receiving, &comm.peer(from), envelope_from(from),
                 datatype::plain_bytes(message.data(), found->bytes));
  engine.wait(receiving);
  if (receiving.status.error != ErrorClass::success) return std::nullopt;
  return message;
}

bool SideChannel::send_and_receive(int to, std::span<const std::byte> out, int from,
                                   std::span<std::byte> in) const {
  engine::Engine& engine = comm.engine();
  engine::Transfer receiving;
  engine::Transfer sending;
  engine.receive(receiving, &comm.peer(from), envelope_from(from),
                 datatype::plain_bytes(in.data(), std::ssize(in)));
  start_send(sending, to, out);
  engine.wait_until([&] { return sending.done() && receiving.done(); });
  engine.flush();
  return sending.status.error == ErrorClass::success &&
         receiving.status.error == ErrorClass::success && receiving.status.bytes == std::ssize(in);
}

// Bruck's allgather. It goes by the parent's ranks, and not by a subgroup's as a collective would,
// because a message for the next subgroup under the same tag may arrive during this one.
std::vector<Card> share_in_subgroup(const Communicator& comm, std::span<const int> ranks, int place,
                                    int tag, const Card& own) {
  const SideChannel channel{comm, Traffic::subgroup, tag};
  const Count size = std::ssize(ranks);
  std::vector<Card> cards(size, own);  // from `place` on, and round
  bool whole = true;
  for (Count known = 1; known < size; known *= 2) {
    const Count count = std::min(known, size - known);
    // An empty message passes a failure on, so that nobody is left waiting.
    whole &= channel.send_and_receive(
        ranks[(place + size - known) % size],
        std::as_bytes(std::span(cards).first(whole ? count : 0)), ranks[(place + known) % size],
        std::as_writable_bytes(std::span(cards).subspan(known, count)));
  }
  if (!whole) {
    comm.require_unrevoked();
    fail(ErrorClass::proc_failed, "a member of the group has failed");
  }
  std::ranges::rotate(cards, cards.end() - place);
  return cards;
}

void check_tag(int tag) {
  if (tag < 0) fail(ErrorClass::tag, "the tag must not be negative or a wildcard");
}

}  // namespace shoal::mpi
