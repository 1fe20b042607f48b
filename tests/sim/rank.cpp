#include "rank.hpp"

#include <algorithm>

#include "engine/legacy.hpp"
#include "process.hpp"

namespace shoal::sim {
namespace {

using namespace std::chrono_literals;
using rank::Occasion;

engine::Core::Setup setup_of(const World& world, const control::Admitted& admission) {
  engine::Core::Setup setup = world.conditions.setup;
  setup.self = {admission.self, 0, admission.host, admission.secret};
  return setup;
}

std::optional<Occasion> opened_by(Occasion occasion) {
  switch (occasion) {
    case Occasion::after_pause: return Occasion::before_pause;
    case Occasion::after_move: return Occasion::before_move;
    case Occasion::after_checkpoint:
    case Occasion::after_restart: return Occasion::before_checkpoint;
    default: return std::nullopt;
  }
}

}  // namespace

Rank::Rank(World& world, Process& process, const control::Admitted& admission,
           rank::Inheritance& inheritance)
    : world_(world),
      rank_(static_cast<int>(admission.self.index)),
      process_(&process),
      network_(world.wires, rank_),
      core_(setup_of(world, admission), network_, *this, gate_),
      participant_(core_, *this, world.conditions.setup.settings.operation_timeout),
      loop_(core_, participant_),
      program_(
          world, rank_, core_, participant_, [this](const auto& message) { report(message); },
          [this] { chores_.emplace_back([] {}); }),
      has_hooks_(world.chance.one_in(2)) {
  gate_.enter();
  if (world.meter) program_.begin_mpi(admission);
  if (admission.origin == control::Origin::replacement) {
    const std::string record = inheritance.take_record();
    std::string_view unread = record;
    engine::inherit(core_, unread);
    const std::unique_ptr<char, void (*)(void*)> state(static_cast<char*>(inheritance.take_state()),
                                                       std::free);
    program_.take_over({state.get(), inheritance.state_bytes()});
  }
  participant_.begin(admission.widened, admission.paused);
  if (rank_ == 0 && world.conditions.reshapes && admission.origin == control::Origin::launch) {
    program_.petition(control::resizing::Declare{1, 40});
  }
}

rank::Testament Rank::write_testament() {
  require(network_.is_silent(), "rank {} handed over with a connection open", rank_);
  std::string record;
  engine::bequeath(core_, record);
  core_.for_each_peer([&](const engine::Peer& peer) {
    if (!peer.in.pulling.empty()) world_.note("handovers in the middle of a fetch");
  });
  return {std::move(record), program_.state(), world_.chance.pick<std::size_t>({100, 1 << 20})};
}

void Rank::report(const control::FromRank& message) {
  const Charge in_the_socket(nullptr);
  if (world_.meter) world_.meter->at_ranks.add(control::encode(message));
  process_->link.up.send(message);
}

void Rank::warn(std::string_view message) {
  if (message.find("SHOAL_RECV_POOL_MAX") != message.npos) return world_.note("valves opened");
  // The news of a loss can be slower than the engine's patience.
  bool excused = world_.doomed[rank_];
  for (int peer = 0; peer < world_.born(); ++peer) {
    excused |= world_.doomed[peer] && message.starts_with(text("cannot reach rank {}:", peer));
  }
  require(excused, "rank {}: {}", rank_, message);
}

void Rank::end_job(std::string_view reason) { throw Failure(text("rank {}: {}", rank_, reason)); }

std::string Rank::standing() {
  std::string words = text("rank {}: {}{}{}", rank_, program_.standing(),
                           core_.connector.is_held() ? ", held" : "", parked_ ? ", parked" : "");
  core_.for_each_peer([&](const engine::Peer& peer) {
    words += text("\n  to {}: link {}, credit {}, announced {}, queued {}, stored {}",
                  peer.id.index, static_cast<int>(peer.link.state), peer.out.credit_bytes,
                  peer.out.announced_count, !peer.out.queued.empty(), peer.account.stored_bytes);
    words +=
        text(", unmatched {}, fetchable {}, hungry {}, stalled {}, pulling {}", peer.in.messages,
             !peer.account.fetchable.empty(), peer.ListNode<engine::Hungry>::linked(),
             peer.ListNode<engine::Stalled>::linked(), !peer.in.pulling.empty());
  });
  return words;
}

void Rank::audit() const {
  require(network_.channels_to_others() == 0, "rank {} left a channel open", rank_);
  require(open_hooks_.empty(), "rank {} is owed an AFTER hook", rank_);
  require(!proposing_, "rank {} still waits for its new plans", rank_);
  require(notices_ == world_.notices[rank_], "rank {} got other notices than were sent", rank_);
}

// Threads.

Instant Rank::due() const {
  if (parked_) return Instant::max();
  return std::min({program_.due(), control_thread_due(),
                   callback_ends_.empty() ? Instant::max() : callback_ends_.front()});
}

void Rank::take_turn() {
  if (parked_) return;
  const Charge charge(world_.account(&Meter::ranks));
  if (!world_.chance.one_in(4)) program_.take_turn();
  if (!callback_ends_.empty() && callback_ends_.front() <= now()) {
    callback_ends_.pop_front();
    chores_.emplace_back([this] { participant_.callbacks_returned(); });
  }
  if (!world_.chance.one_in(4)) run_control_thread();
}

Instant Rank::control_thread_due() const {
  if (network_.has_event || !mail_.empty() || !chores_.empty()) return {};
  return std::min(alarm_, loop_.due());
}

void Rank::run_control_thread() {
  if (control_thread_due() > now()) return;
  const bool news = network_.has_event || !mail_.empty() || !chores_.empty() || alarm_ <= now();
  if (!loop_.wants_turn(now()) && !news) return;

  if (alarm_ <= now()) alarm_ = Instant::max();
  if (!mail_.empty()) {
    if (const auto* location = std::get_if<control::Location>(&mail_.front())) {
      core_.connector.learn(*location);
    } else if (auto* step = std::get_if<control::Step>(&mail_.front())) {
      participant_.take(std::move(*step));
    } else {
      program_.hear(mail_.front());
    }
    mail_.pop_front();
  }
  for (const auto& chore : std::exchange(chores_, {})) chore();
  serve();
}

void Rank::serve() {
  loop_.take_turn();
  if (!std::exchange(freezing_, false)) return;
  require(network_.is_silent(), "rank {} was parked with a connection open", rank_);
  parked_ = true;
  const Charge outside(nullptr);
  process_->stop_and_copy();
}

void Rank::tell(control::ToRank message) { mail_.push_back(std::move(message)); }

void Rank::ask_to_detach(int peer) {
  chores_.emplace_back([this, peer] { core_.connector.detach(core_.peer(id_of(peer))); });
}

// The image.

void Rank::start_survey(const control::step::Offer&) { process_->start_survey(); }
void Rank::start_offer(control::OperationId operation, const control::step::Offer&) {
  process_->start_offer(operation);
}
void Rank::start_copy() { process_->start_copy(); }
void Rank::drop_image(control::OperationId operation) { process_->drop_image(operation); }

void Rank::image_done(Failures failures) {
  chores_.emplace_back(
      [this, failures = std::move(failures)] { participant_.image_done(failures); });
}

void Rank::unpark(Failures failures) {
  parked_ = false;
  ++moment_;
  participant_.image_done(std::move(failures));
  serve();
}

// What had been sent to the old process was in its socket.
void Rank::arrive(const control::Arrived& arrival) {
  parked_ = false;
  ++moment_;
  mail_.clear();
  participant_.arrived(arrival);
  if (arrival.restarted) program_.on_restart();
  serve();
}

// Callbacks and plans.

bool Rank::start_hooks(Occasion occasion) {
  if (!has_hooks_) return false;
  const std::optional<Occasion> before = opened_by(occasion);
  const bool was_open = std::erase(open_hooks_, before.value_or(occasion)) > 0;
  require(was_open == before.has_value(), "rank {} ran hook {} out of turn", rank_,
          static_cast<int>(occasion));
  if (!before) open_hooks_.push_back(occasion);
  queue_callback();
  return true;
}

bool Rank::start_notice(const control::step::Notice& notice) {
  notices_.push_back(notice.data);
  queue_callback();
  return true;
}

void Rank::queue_callback() {
  const Instant begin = std::max(now(), callback_ends_.empty() ? now() : callback_ends_.back());
  const Duration overdue = world_.conditions.setup.settings.operation_timeout * 3 / 2;
  callback_ends_.push_back(
      begin + (world_.mishap("callbacks overdue") ? overdue : world_.chance.below(300) * 1us));
}

// Collectives may wait from one of these to the other.
std::vector<control::PlanChange> Rank::propose_plans(const control::step::Propose& news) {
  require(!std::exchange(proposing_, true), "rank {} was asked for plans twice", rank_);
  return program_.mpi() ? program_.mpi()->propose_plans(news) : std::vector<control::PlanChange>();
}

void Rank::adopt_plans(const std::vector<control::PlanChange>& changes) {
  proposing_ = false;
  if (program_.mpi()) program_.mpi()->adopt_plans(changes);
}

}  // namespace shoal::sim
