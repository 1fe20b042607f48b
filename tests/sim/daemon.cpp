#include "daemon.hpp"

#include <algorithm>
#include <csignal>

namespace shoal::sim {

using namespace std::chrono_literals;
namespace transit = control::transit;

template <class Order>
void Daemon::obey(const Order& order) {
  if constexpr (requires { switchboard_.obey(order); }) {
    switchboard_.obey(order);
  } else {
    throw Failure("a daemon got an order that the simulator does not know");
  }
}

Daemon::Daemon(World& world, Doorways& doorways, Plan plan)
    : link(world.post),
      world_(world),
      doorways_(doorways),
      plan_(std::move(plan)),
      switchboard_({plan_.host, job_id, world.conditions.survives_failures}, *this),
      transits_(*this) {
  link.down.read_with([this](std::optional<control::Order> order) {
    if (!order) die();
    if (alive_) std::visit([this](const auto& what) { obey(what); }, *order);
  });
}

void Daemon::obey(const control::Prepare& order) {
  runtime::HostPlan plan = runtime::decode_host_plan(order.plan);
  plan_.admission.placement = plan.placement;
  first_ranks_ = std::move(plan.ranks);
  for (const runtime::PlannedRank& rank : first_ranks_) switchboard_.add(rank.index);
  report(control::Prepared{});
}

void Daemon::obey(const control::Start&) {
  for (const runtime::PlannedRank& rank : first_ranks_) start(rank.index);
}

void Daemon::start(std::uint32_t index) {
  Process& process = new_process(index);
  serve(process);
  const bool is_candidate = control::is_candidate(index);
  if (is_candidate && world_.mishap("candidates hung")) return;
  world_.post.after(world_.chance.pick({0us, 0us, 100us, 2000us}), [=, this, &process] {
    if (is_candidate && world_.mishap("candidates crashed")) process.end(SIGSEGV);
    if (process.is_gone()) return;
    process.run_program();
    switchboard_.join(index, 1, plan_.admission);
  });
}

// These four do as runtime::Residents does.

void Daemon::obey(const control::Launch& order) {
  for (const auto& [index, place] : runtime::decode_cohort(order.cohort).members) {
    const bool is_missing = world_.mishap("programs missing");
    report(control::Launched{index, is_missing ? "it is missing" : ""});
    if (is_missing) continue;
    switchboard_.add(index);
    start(index);
  }
}

void Daemon::obey(const control::Install& order) {
  control::Admitted admission = order.admission;
  admission.secret = plan_.admission.secret;
  admission.host = plan_.host;
  for (const control::Promotion& promotion : order.promotions) {
    Process& process = *(ranks_[promotion.index] = ranks_.extract(promotion.candidate).mapped());
    process.promote(promotion.index);
    switchboard_.promote(promotion.candidate, promotion.index, admission);
    if (reaped_.contains(&process)) report_exit(process);
  }
}

void Daemon::obey(const control::Relieve& order) {
  if (!ranks_.contains(order.index) || reaped_.contains(ranks_.at(order.index))) return;
  if (order.by_force) return ranks_.at(order.index)->end(SIGKILL);
  relieved_.insert(order.index);
  switchboard_.relieve(order.index);
}

void Daemon::obey(const control::Dismiss& order) {
  const auto entry = ranks_.extract(order.index);
  if (!entry) return;
  entry.mapped()->link.up.read_with({});
  entry.mapped()->end(SIGKILL);
  switchboard_.forget(order.index);
}

void Daemon::obey(const control::End& order) {
  require(order.signal != 0 || world_.conditions.deadly || transits_.empty(),
          "a transit was left behind");
  if (order.signal != 0) doom_ranks();
  for (const Process* process : processes_) {
    require(order.signal != 0 || world_.conditions.deadly || process->is_gone(),
            "a process of rank {} was left on a host that is done with", process->rank());
  }
  report(control::Done{});
  die();
}

// Processes.

Process& Daemon::new_process(std::uint32_t index) {
  return *processes_.emplace_back(&world_.make<Process>(world_, index));
}

void Daemon::serve(Process& process) {
  ranks_[process.rank()] = &process;
  process.link.up.read_with([this, &process](std::optional<control::FromRank> message) {
    if (!alive_) return;
    if (message) return switchboard_.serve(process.rank(), *message);
    reaped_.insert(&process);
    switchboard_.hang_up(process.rank());
    transits_.rank_exited(process.rank());
    report_exit(process);
  });
}

void Daemon::report_exit(const Process& process) {
  const std::uint32_t index = process.rank();
  if (relieved_.erase(index) == 0) return report(control::Exited{index, 0, process.signal()});
  obey(control::Dismiss{index});
  report(control::Relieved{index});
}

void Daemon::tell(std::uint32_t index, const control::ToRank& message) {
  if (world_.meter) world_.meter->at_ranks.add(control::encode(message));
  ranks_.at(index)->link.down.send({message});
}

void Daemon::report(control::Report report) {
  if (world_.meter)
    world_.meter->at_coordinator.add(encode(control::FromDaemon{plan_.host, report}));
  link.up.send(std::move(report));
}

// Faults.

void Daemon::die() {
  if (!std::exchange(alive_, false)) return;
  link.up.shut();
  for (Process* process : processes_) process->end(SIGKILL);
  while (!passages_.empty()) close(passages_.begin()->first);
}

void Daemon::stall(Instant until) {
  stalled_until_ = std::max(stalled_until_, until);
  link.up.stall(until);
  link.down.stall(until);
  for (const auto& [key, passage] : passages_) {
    if (!passage.stream) continue;
    passage.stream->up.stall(until);
    passage.stream->down.stall(until);
  }
}

void Daemon::kill_a_process() {
  if (processes_.empty()) return;
  Process& victim = *processes_[world_.chance.below(processes_.size())];
  if (victim.is_gone()) return;
  world_.trace(text("a process of rank {} is killed", victim.rank()));
  if (!control::is_candidate(victim.rank())) {
    const auto& memory = world_.ranks[victim.rank()];
    if (!memory || memory->process() == &victim) world_.doomed[victim.rank()] = true;
  }
  victim.end(SIGKILL);
}

bool Daemon::has_whole_process() const {
  return std::ranges::any_of(processes_,
                             [](const Process* one) { return one->is_whole() && !one->is_gone(); });
}

void Daemon::doom_ranks() {
  for (const auto& [index, process] : ranks_) {
    if (!process->is_gone() && !control::is_candidate(index)) world_.doomed[index] = true;
  }
}

// For the transits.

void Daemon::later(Key key, Post::Event event) {
  world_.post.soon([this, key, event = std::move(event)] {
    if (passages_.contains(key)) event();
  });
}

void Daemon::pass_step(std::uint32_t index, const control::Step& step) {
  switchboard_.obey(control::StepFor{index, step});
}

void Daemon::say(Key key, image::Word word) {
  const auto passage = passages_.find(key);
  if (passage != passages_.end() && passage->second.tether) passage->second.tether->down.send(word);
}

void Daemon::close(Key key) {
  const auto entry = passages_.extract(key);
  if (!entry) return;
  const Passage& passage = entry.mapped();
  if (passage.newcomer) passage.newcomer->end(SIGKILL);
  if (passage.tether) passage.tether->down.shut();
  if (!passage.stream) return;
  passage.stream->up.shut();
  if (key.way == Key::Way::out) return passage.stream->down.abort();
  passage.stream->down.shut();
}

Tether& Daemon::new_tether(Key key) {
  Tether& tether = world_.make<Tether>(world_.post);
  passages_.at(key).tether = &tether;
  tether.up.read_with([this, key](std::optional<image::Word> word) {
    if (!passages_.contains(key)) return;
    if (!word) return transits_.hung_up(key);
    transits_.heard(key, *word, 0, "fails\n");
  });
  return tether;
}

// Out.

std::string Daemon::obstacle(std::uint32_t index) {
  return switchboard_.is_present(index) ? "" : "has ended";
}

void Daemon::dial(Key key, const control::Doorway& doorway) {
  passages_.try_emplace(key);
  later(key, [this, key, port = doorway.port] {
    auto& stream = world_.make<ImageStream>(world_.post);
    if (world_.mishap("dials failed") || !doorways_.at(port)(stream)) {
      return transits_.failed(key, "nobody answers");
    }
    passages_.at(key).stream = &stream;
    stall(stalled_until_);
    transits_.connected(key);
  });
}

// An image's length stands for its moment.
void Daemon::start_storing(Key key, const transit::Save& order) {
  auto& stream = world_.make<ImageStream>(world_.post);
  auto& record = world_.make<control::ImageRecord>();
  passages_[key].stream = &stream;
  stream.up.read_with([this, key, &stream, &record, order](std::optional<Piece> piece) {
    if (!passages_.contains(key)) return;
    if (!piece && record.file.empty()) return transits_.failed(key, "no offer came");
    if (world_.mishap("disks full")) {
      stream.up.read_with({});
      stream.down.shut();
      return transits_.failed(key, "the disk is full");
    }
    if (piece && piece->kind == Piece::Kind::offer) {
      record.file = "image";
      stream.down.send(true);
    }
    if (piece && piece->kind == Piece::Kind::last) record = {"image", piece->moment, "whole"};
    if (piece && !order.dry_run) return;
    stream.up.read_with({});
    transits_.stored(key, record);
  });
}

void Daemon::offer(Key key, control::step::Offer offer) {
  ranks_.at(key.index)->link.down.send(
      {control::Step{key.operation, offer}, {passages_.at(key).stream, &new_tether(key)}});
}

void Daemon::end_stream(Key key) {
  if (ImageStream* stream = passages_.at(key).stream) stream->up.shut();
}

void Daemon::disown(std::uint32_t index) {
  Line<control::FromRank>& line = ranks_.at(index)->link.up;
  line.read_with([&](std::optional<control::FromRank> message) {
    if (message) switchboard_.serve(index, *message);
  });
  line.catch_up();
  ranks_.erase(index);
  switchboard_.depart(index);
}

// In.

control::Doorway Daemon::open_doorway(Key key, const control::Newcomer&) {
  if (world_.mishap("doorways failed")) fail(ErrorClass::other, "cannot listen");
  passages_.try_emplace(key);
  doorways_.emplace_back([this, key](ImageStream& stream) {
    if (passages_.contains(key)) answer_offer(key, stream);
    return passages_.contains(key);
  });
  return {{}, static_cast<std::uint16_t>(doorways_.size() - 1)};
}

void Daemon::answer_offer(Key key, ImageStream& stream) {
  passages_.at(key).stream = &stream;
  stall(stalled_until_);
  stream.up.read_with([this, key, &stream](std::optional<Piece> offer) {
    stream.up.read_with({});
    if (!passages_.contains(key) || !offer) return;
    const bool accepted = !world_.mishap("offers refused");
    stream.down.send(accepted);
    if (accepted) later(key, [this, key] { transits_.examined(key); });
  });
}

void Daemon::examine(Key key, const transit::Restore& order) {
  auto& stream = world_.make<ImageStream>(world_.post);
  passages_[key].stream = &stream;
  stream.up.send({Piece::Kind::last, order.image.bytes});
  later(key, [this, key] {
    if (world_.mishap("images unreadable")) return transits_.failed(key, "it cannot be read");
    transits_.examined(key);
  });
}

void Daemon::start_restorer(Key key) {
  Passage& passage = passages_.at(key);
  passage.newcomer = &new_process(key.index);
  passage.newcomer->rebuild({passage.stream, &new_tether(key)});
}

transit::Settled Daemon::adopt(Key key, const transit::Go& order, bool restarted) {
  serve(*std::exchange(passages_.at(key).newcomer, nullptr));
  switchboard_.arrive(
      key.index,
      {key.operation, restarted, order.several_hosts, plan_.host, plan_.admission.secret, "", {}});
  return {1, false};
}

}  // namespace shoal::sim
