#include "rank/witness/waits.hpp"

#include "mpi/coll/schedule.hpp"
#include "mpi/comm/communicator.hpp"

namespace shoal::rank {
namespace {

using control::NearMiss;
using control::Wait;
using mpi::Traffic;
using mpi::coll::Tags;

constexpr std::size_t waits_max = 16;
constexpr std::size_t messages_searched_max = 4096;
constexpr std::size_t attendance_max = 256;

static_assert(control::collective_numbers == Tags::nonblocking_bit);
static_assert(control::wildcard == engine::any_source);

control::CommunicatorId id_of(const mpi::Communicator& comm) {
  return {comm.group()[0], comm.collectives().serial(), static_cast<std::uint32_t>(comm.size())};
}

Traffic traffic_of(engine::ContextId context) {
  return static_cast<Traffic>(context % mpi::local_side_offset);
}

bool is_local_side(engine::ContextId context) {
  return context % mpi::context_block >= mpi::local_side_offset;
}

Wait::Kind kind_of(const mpi::Communicator& comm, Direction direction, engine::Envelope envelope) {
  const Traffic traffic = traffic_of(envelope.context);
  if (traffic == Traffic::point_to_point && !comm.owner && !is_local_side(envelope.context)) {
    return direction == Direction::in ? Wait::Kind::receive : Wait::Kind::send;
  }
  if (traffic != Traffic::collective || is_local_side(envelope.context) ||
      (envelope.tag & Tags::persistent_bit)) {
    return Wait::Kind::internal;
  }
  return envelope.tag & Tags::nonblocking_bit ? Wait::Kind::nonblocking_collective
                                              : Wait::Kind::collective;
}

}  // namespace

const mpi::Communicator* WaitLister::find_communicator(Direction direction,
                                                       const engine::Peer* peer,
                                                       engine::ContextId context) const {
  const engine::ContextId block = context / mpi::context_block;
  for (const mpi::Communicator& comm : instance_.communicators) {
    if (direction == Direction::in) {
      if (comm.receive_context({}) / mpi::context_block == block) return &comm;
      continue;
    }
    const mpi::Communicator& side =
        comm.is_inter() && is_local_side(context) ? comm.local_side() : comm;
    const int rank = side.remote_group().rank_of(peer->id);
    if (rank != mpi::undefined && side.send_context(rank, {}) / mpi::context_block == block) {
      return &comm;
    }
  }
  return nullptr;
}

// The likeliest mistake is the tag, and the least likely the source.
std::optional<NearMiss> WaitLister::near_miss(const engine::Peer* peer, engine::Envelope wanted) {
  std::optional<NearMiss> best;
  std::size_t searched = 0;
  for (const engine::Message& message : core_.receiver.unmatched()) {
    if (++searched > messages_searched_max) break;
    const engine::Envelope& its = message.envelope;
    const bool same_context = its.context == wanted.context;
    const bool same_source = !peer || peer == message.peer;
    const bool same_tag = wanted.tag == engine::any_tag || wanted.tag == its.tag;
    if (same_context + same_source + same_tag != 2) continue;
    const auto difference = !same_tag       ? NearMiss::Difference::tag
                            : !same_context ? NearMiss::Difference::communicator
                                            : NearMiss::Difference::source;
    if (best && best->difference <= difference) continue;
    const mpi::Communicator* const comm = find_communicator(Direction::in, nullptr, its.context);
    if (!comm || kind_of(*comm, Direction::in, its) != Wait::Kind::receive) continue;
    best = NearMiss{difference, message.peer->id.index, its.tag, comm->name};
  }
  return best;
}

bool WaitLister::has_room() {
  if (testimony_.waits.size() < waits_max) return true;
  ++testimony_.waits_left_out;
  return false;
}

void WaitLister::add(Direction direction, const engine::Peer* peer, engine::Envelope envelope) {
  if (!has_room()) return;
  const mpi::Communicator* const comm = find_communicator(direction, peer, envelope.context);
  if (!comm) return;
  Wait& wait = testimony_.waits.emplace_back();
  wait.kind = kind_of(*comm, direction, envelope);
  wait.communicator = comm->owner ? "a window or file" : comm->name;
  wait.id = id_of(*comm);
  wait.own_rank = comm->rank();
  if (peer) {
    const mpi::Group& group =
        is_local_side(envelope.context) ? comm->group() : comm->remote_group();
    wait.peer = group.rank_of(peer->id);
    wait.process = peer->id;
  }
  if (wait.kind == Wait::Kind::collective || wait.kind == Wait::Kind::nonblocking_collective) {
    wait.tag = envelope.tag & (Tags::nonblocking_bit - 1);
  } else if (wait.kind != Wait::Kind::internal && envelope.tag != engine::any_tag) {
    wait.tag = envelope.tag;
  }
  if (wait.kind == Wait::Kind::receive) wait.near_miss = near_miss(peer, envelope);
}

void WaitLister::add_transfers(const Filter& is_awaited) {
  const auto consider = [&](const engine::Transfer& transfer, Direction direction) {
    if (is_awaited(transfer, direction)) add(direction, transfer.peer, transfer.envelope);
  };
  core_.receiver.for_each_posted(
      [&](const engine::Transfer& receive) { consider(receive, Direction::in); });
  core_.for_each_peer([&](engine::Peer& peer) {
    for (const engine::Transfer& receive : peer.in.pulling) {
      if (receive.peer) consider(receive, Direction::in);
    }
    for (auto* const sends : {&peer.out.streaming, &peer.out.announced, &peer.out.queued}) {
      for (const engine::Transfer& send : *sends) consider(send, Direction::out);
    }
  });
}

// A window always has a receive out.
void WaitLister::add_programs_transfers(bool receives_too) {
  add_transfers([&](const engine::Transfer& transfer, Direction direction) {
    if (direction == Direction::out) return true;
    if (!receives_too || transfer.peer) return receives_too;
    const auto* const comm = find_communicator(direction, nullptr, transfer.envelope.context);
    return comm && !comm->owner;
  });
}

void WaitLister::add_probe(bool programs) {
  const std::optional<engine::Envelope> wanted = core_.receiver.failed_probe();
  if (!wanted || traffic_of(wanted->context) == Traffic::collective) return;
  if (programs != (traffic_of(wanted->context) == Traffic::point_to_point)) return;
  const mpi::Communicator* const comm = find_communicator(Direction::in, nullptr, wanted->context);
  if (!comm || is_local_side(wanted->context)) return;
  add(Direction::in, wanted->source == engine::any_source ? nullptr : &comm->peer(wanted->source),
      *wanted);
}

std::vector<control::Attendance> attendance_of(mpi::Instance& instance) {
  std::vector<control::Attendance> attendance;
  for (const mpi::Communicator& comm : instance.communicators) {
    if (attendance.size() == attendance_max) break;
    // One that is still being made has no serial yet, and would pass for the world.
    if (comm.size() == 1 || (comm.collectives().serial() == 0 && &comm != instance.world.get())) {
      continue;
    }
    const mpi::SeriesRecord series = comm.collectives().record();
    attendance.push_back({id_of(comm),
                          static_cast<std::uint32_t>(series.started - series.started_with_request),
                          static_cast<std::uint32_t>(series.started_with_request)});
  }
  return attendance;
}

}  // namespace shoal::rank
