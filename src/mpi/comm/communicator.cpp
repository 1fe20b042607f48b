#include "mpi/comm/communicator.hpp"

#include <algorithm>

#include "mpi/attr/attributes.hpp"
#include "mpi/dynamic/lineage.hpp"
#include "mpi/errors/error_handler.hpp"
#include "mpi/fault/council.hpp"
#include "mpi/p2p/buffered.hpp"

namespace shoal::mpi {

Communicator::Communicator(Instance& instance, ContextLease lease, Ref<Group> group,
                           Ref<Group> remote_group, Ref<const Plan> plan)
    : engine_(instance.engine),
      receive_context_(lease.block()),
      rank_(group->rank_of(engine_.self())),
      size_(group->size()),
      remote_size_(remote_group ? remote_group->size() : size_),
      inter_(remote_group),
      collectives_(std::move(plan)),
      instance_(instance),
      lease_(std::move(lease)),
      group_(std::move(group)),
      remote_group_(inter_ ? std::move(remote_group) : group_) {
  instance.communicators.push_back(*this);
}

Communicator::Communicator(Instance& instance, Ref<Group> group, Ref<const Plan> plan)
    : Communicator(instance, ContextLease(*instance.contexts), std::move(group), nullptr, plan) {
  peers_ = make_ref<PeerTable>(remote_size_);
  common_send_context_ = receive_context_;
  ready_ = true;
  collectives_.enrol(*instance.planner, *group_, 0, std::move(plan));
  error_handler_ = make_ref<ErrorHandler>(ErrorHandler::Action::fatal);
}

Communicator::Communicator(const Communicator& parent, ContextLease lease, Ref<Group> group,
                           Ref<Group> remote_group)
    : Communicator(parent.instance_, std::move(lease), std::move(group), std::move(remote_group),
                   &parent.plan()) {
  // The table of one that is revoked must stay empty.
  const bool shares_peers =
      remote_group_.get() == parent.remote_group_.get() && !parent.is_revoked();
  peers_ = shares_peers ? parent.peers_ : make_ref<PeerTable>(remote_size_);
  if (parent.is_tied()) tie();
  error_handler_ = parent.error_handler_;
  session = group_->session ? group_->session : parent.session;
  group_->session = session;
  if (inter_) {
    local_side_ = make_ref<Communicator>(parent.inter_ ? parent.local_side() : parent,
                                         ContextLease(), group_, nullptr);
    local_side_->receive_context_ = receive_context_ + local_side_offset;
    local_side_->untie();
    local_side_->unlink();
  }
}

Communicator::~Communicator() { List<Communicator, Communicator>::remove(*this); }

void Communicator::adopt(std::span<const Card> local, std::span<const Card> remote) {
  control::HostMap hosts;
  // Each job numbers its own hosts.
  const bool one_job = group_->is_within(engine_.self().job);
  for (int rank = 0; rank < size_; ++rank) {
    const std::uint32_t offset = one_job ? 0 : (*group_)[rank].job;
    hosts.append(HostId{static_cast<std::uint32_t>(local[rank].host) + offset});
  }
  bool crowded = false;
  for (const std::span<const Card> cards : {local, remote}) {
    for (const Card& card : cards) {
      crowded |= card.crowded != 0;
      instance_.contexts->skip_past(card.context);
    }
  }
  Ref<const Plan> agreed = &plan();
  if (!agreed->says(hosts, crowded)) agreed = make_ref<Plan>(std::move(hosts), crowded);
  // The lower half is for the tags of persistent collectives.
  const std::uint64_t serial = std::uint64_t{local[0].serial} << 32;
  collectives_.enrol(*instance_.planner, *group_, serial, std::move(agreed));

  address(inter_ ? remote : local, 0);
  if (inter_) local_side_->address(local, local_side_offset);
  ready_ = true;
  instance_.council->admit(*this);
}

CommunicatorRecord::Side Communicator::record_side() const {
  CommunicatorRecord::Side side{remote_group_->members(), {}, collectives_.record()};
  for (int rank = 0; rank < remote_size_; ++rank) {
    side.contexts.push_back(send_context(rank, Traffic::point_to_point));
  }
  return side;
}

CommunicatorRecord Communicator::record() const {
  CommunicatorRecord record{receive_context_, record_side(), {}, is_tied()};
  if (inter_) record.local = local_side_->record_side();
  record.agreements = instance_.council->bequeath(*this);
  return record;
}

void Communicator::resume_side(const CommunicatorRecord::Side& side) {
  std::vector<Card> cards(side.contexts.size());
  for (std::size_t rank = 0; rank < cards.size(); ++rank) cards[rank].context = side.contexts[rank];
  address(cards, 0);
  collectives_.resume(side.collectives);
}

void Communicator::resume(const CommunicatorRecord& record) {
  if (!collectives_.linked()) collectives_.enrol(*instance_.planner, *group_, 0, &plan());
  resume_side(record.addressed);
  if (record.local) local_side_->resume_side(*record.local);
  if (record.tied) tie();
  ready_ = true;
  instance_.council->inherit(*this, record.agreements);
}

bool Communicator::is_within_job() const {
  return group_->is_within(engine_.self().job) && remote_group_->is_within(engine_.self().job);
}

std::unique_ptr<Series> Communicator::new_series(int tag) const {
  auto series = std::make_unique<Series>(nullptr);
  series->enrol(*instance_.planner, *group_,
                collectives_.serial() | static_cast<std::uint32_t>(tag), &plan());
  return series;
}

void Communicator::tie() {
  tie_ = std::make_unique<Tie>();
  tie_->members = inter_ ? group_union(*group_, *remote_group_) : group_;
  instance_.ties->add(*tie_);
}

void Communicator::address(std::span<const Card> cards, engine::ContextId offset) {
  common_send_context_ = cards[0].context + offset;
  const auto agrees = [&](const Card& card) { return card.context == cards[0].context; };
  if (std::ranges::all_of(cards, agrees)) return;
  send_contexts_ = std::make_unique<engine::ContextId[]>(cards.size());
  std::ranges::transform(cards, send_contexts_.get(),
                         [&](const Card& card) { return card.context + offset; });
}

void Communicator::note_loss(ProcessId process) {
  if (!group_->contains(process) && !remote_group_->contains(process)) return;
  if (std::ranges::find(lost_, process) != lost_.end()) return;
  lost_.push_back(process);
  if (wildcard_error_ == ErrorClass::success) review_wildcards();
}

void Communicator::acknowledge_losses(std::size_t count) {
  acknowledged_ = std::clamp(count, acknowledged_, lost_.size());
  if (wildcard_error_ == ErrorClass::proc_failed) review_wildcards();
}

// A window's server takes commands from any_source, and goes on serving the survivors.
void Communicator::review_wildcards() {
  const bool in_doubt = !owner && std::ranges::any_of(std::span(lost_).subspan(acknowledged_),
                                                      [&](ProcessId process) {
                                                        return remote_group_->contains(process);
                                                      });
  wildcard_error_ = in_doubt ? ErrorClass::proc_failed : ErrorClass::success;
  if (!owner) engine_.doubt_wildcards(receive_context(Traffic::point_to_point), in_doubt);
}

// With an empty table every call takes the cold path, so no other pays for a check.
void Communicator::revoke_here() {
  if (std::exchange(wildcard_error_, ErrorClass::revoked) == ErrorClass::revoked) return;
  for (int rank = 0; rank < remote_size_; ++rank) {
    if (engine::Peer* const peer = known_peer(rank)) {
      engine_.take_back(*peer, {send_context(rank, Traffic::point_to_point), local_side_offset});
    }
  }
  peers_before_revoke_ = std::exchange(peers_, make_ref<PeerTable>(remote_size_));
  if (inter_) local_side_->revoke_here();
}

engine::Peer& Communicator::look_up_peer(int remote_rank) const {
  if (is_revoked()) return engine_.nobody();
  if (engine::Peer* const known = known_peer(remote_rank)) return *known;
  engine::Peer& peer = engine_.hold(remote_group()[remote_rank]);
  peers_->add(remote_rank, peer);
  return peer;
}

void Communicator::set_error_handler(ErrorHandler& handler) {
  if (!handler.suits(ErrorHandler::Target::communicator)) {
    fail(ErrorClass::errhandler, "the error handler was not made for communicators");
  }
  error_handler_ = &handler;
}

void Communicator::require_intra(const char* call) const {
  if (inter_) fail(ErrorClass::comm, "{} needs an intracommunicator", call);
}

void Communicator::require_inter(const char* call) const {
  if (!inter_) fail(ErrorClass::comm, "{} needs an intercommunicator", call);
}

void Communicator::require_unrevoked() const {
  if (is_revoked()) fail(ErrorClass::revoked, "the communicator is revoked");
}

Comparison compare(const Communicator& a, const Communicator& b) {
  if (&a == &b) return Comparison::identical;
  if (a.is_inter() != b.is_inter()) return Comparison::unequal;
  const Comparison remote =
      a.is_inter() ? compare(a.remote_group(), b.remote_group()) : Comparison::identical;
  return std::max({Comparison::congruent, compare(a.group(), b.group()), remote});
}

void free_communicator(Communicator& comm) {
  Instance& instance = comm.instance();
  if (&comm == instance.world.get()) fail(ErrorClass::comm, "MPI_COMM_WORLD cannot be freed");
  if (&comm == instance.self.get()) fail(ErrorClass::comm, "MPI_COMM_SELF cannot be freed");
  instance.attributes->erase_all(comm);
  detach_buffer(instance, comm.attached_buffer);
  comm.untie();
  comm.is_freed = true;
  instance.lineage->forget(comm);
}

}  // namespace shoal::mpi
