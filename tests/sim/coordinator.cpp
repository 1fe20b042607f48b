#include "coordinator.hpp"

#include <algorithm>

namespace shoal::sim {
namespace {

using namespace std::chrono_literals;
namespace request = control::request;

runtime::JobSpec random_spec(World& world, std::optional<runtime::SavedJob> restart) {
  runtime::JobSpec spec;
  for (int host = 0; host < world.conditions.hosts; ++host)
    spec.hosts.push_back({text("h{}", host)});
  const int hosts_used = world.chance.between(1, world.conditions.hosts);
  const int ranks =
      restart ? static_cast<int>(restart->ranks.size()) : world.conditions.first_ranks;
  spec.applications = {{{"program"}, {}, "/", {}}};
  spec.standbys = world.conditions.standbys;
  for (int rank = 0; rank < ranks; ++rank) {
    const std::vector<HostId>& given = world.conditions.placement;
    spec.ranks.push_back(
        {0, given.empty() ? static_cast<HostId>(world.chance.below(hosts_used)) : given[rank]});
  }
  if (world.conditions.survives_failures) spec.on_failure = runtime::JobSpec::OnFailure::keep_going;
  spec.restart = std::move(restart);
  return spec;
}

}  // namespace

Coordinator::Coordinator(World& world, std::optional<runtime::SavedJob> restart)
    : world_(world),
      spec_(random_spec(world, std::move(restart))),
      job_(spec_, job_id, world.conditions.setup.settings, *this),
      checkpoint_(spec_.restart) {
  secret_[0] = world.chance.below(256);
  const auto placement = job_.roster().placement();
  plan_.placement = {placement.begin(), placement.end()};
  job_.begin();
  check_shape({});
  breed();
}

bool Coordinator::is_over() const {
  return job_.over() && unanswered_.empty() &&
         std::ranges::none_of(all_daemons_, &Daemon::is_alive);
}

std::optional<runtime::SavedJob> Coordinator::usable_checkpoint() const {
  if (!checkpoint_) return std::nullopt;
  for (const runtime::SavedRank& saved : checkpoint_->ranks) {
    const auto& memory = world_.ranks[saved.index];
    if (!memory || memory->moment() != saved.image.bytes) return std::nullopt;
  }
  return checkpoint_;
}

void Coordinator::set_timer(Instant when) {
  world_.post.at(when, [this, number = ++timer_number_] {
    const Charge charge(world_.account(&Meter::coordinator));
    if (number == timer_number_) job_.on_timer();
  });
}

// Daemons.

void Coordinator::start_daemon(HostId host) {
  world_.post.soon([this, host, launch = ++launches_[host]] {
    if (launch != launches_[host]) return;
    if (job_.running() && world_.mishap("launches failed"))
      return job_.disconnected(host, "no way");
    if (job_.running() && world_.mishap("launches hung")) return;
    connect(host);
  });
}

void Coordinator::connect(HostId host) {
  const runtime::Roster& roster = job_.roster();
  Daemon::Plan plan{host, {}};
  plan.admission.secret = secret_;
  plan.admission.host = host;
  plan.admission.widened = roster.several_hosts;
  Daemon& daemon = world_.make<Daemon>(world_, doorways_, std::move(plan));
  daemons_[host] = all_daemons_.emplace_back(&daemon);
  daemon.link.up.read_with([this, host, &daemon](std::optional<control::Report> report) {
    if (!report) return job_.disconnected(host, "it hung up");
    if (std::holds_alternative<control::Done>(*report)) daemon.link.up.read_with({});
    const Charge charge(world_.account(&Meter::coordinator));
    job_.handle(host, *report);
  });

  const Charge charge(world_.account(&Meter::coordinator));
  job_.connected(host);
  plan_.ranks.clear();
  if (!roster.started && !spec_.restart) {
    for (const std::uint32_t index : roster.ranks_on(host)) plan_.ranks.push_back({index});
  }
  send(host, control::Prepare{encode(plan_)});
}

void Coordinator::cancel_daemon(HostId host) {
  ++launches_[host];
  if (const auto daemon = daemons_.extract(host)) {
    daemon.mapped()->doom_ranks();
    daemon.mapped()->link.up.read_with({});
    daemon.mapped()->link.down.shut();
  }
}

void Coordinator::send(HostId host, const control::Order& order) {
  if (host == runtime::abroad) return;
  const Charge in_the_socket(nullptr);
  if (world_.meter) world_.meter->at_coordinator.add(encode(control::ToDaemon{host, order}));
  if (const auto* install = std::get_if<control::Install>(&order)) {
    world_.make_room(static_cast<int>(job_.roster().ranks.size()));
    for (const control::Promotion& one : install->promotions) world_.notices[one.index].clear();
  }
  const auto* step = std::get_if<control::StepFor>(&order);
  const auto* notice = step ? std::get_if<control::step::Notice>(&step->step.what) : nullptr;
  if (notice && std::exchange(last_notice_, step->step.operation) != step->step.operation) {
    for (const auto index : job_.roster().active_ranks()) {
      world_.notices[index].push_back(notice->data);
    }
  }
  daemons_.at(host)->link.down.send(order);
}

void Coordinator::hold_input(std::uint32_t index) {
  require(held_inputs_.insert(index).second, "the input of rank {} was held twice", index);
}

void Coordinator::follow_input(std::uint32_t index, HostId, HostId) {
  require(held_inputs_.erase(index) == 1, "the input of rank {} was not held", index);
}

// Checkpoints.

void Coordinator::open_checkpoint(control::OperationId operation, const std::string&, bool) {
  world_.post.soon([this, operation] {
    job_.on_stored({operation, "images", world_.mishap("folders refused") ? "no folder" : ""});
  });
}

void Coordinator::commit_checkpoint(control::OperationId operation,
                                    const runtime::SavedJob& saved) {
  // One that is lost after its image was written is in it too.
  require(std::ssize(saved.ranks) ==
              std::ranges::count(job_.roster().ranks, false, &runtime::Roster::Rank::finalized),
          "a rank is not in the checkpoint");
  for (const runtime::SavedRank& one : saved.ranks) {
    const std::uint32_t rank = one.index;
    const control::ImageRecord& image = one.image;
    const auto& memory = world_.ranks[rank];
    require(image.checksum == "whole" && memory && memory->is_parked() &&
                memory->moment() == image.bytes,
            "the image of rank {} is not of the checkpoint's moment", rank);
  }
  world_.notices_in_checkpoint = world_.notices;
  world_.post.soon([this, operation, saved] {
    const bool failed = world_.mishap("commits failed");
    if (!failed) checkpoint_ = saved;
    job_.on_stored({operation, "", failed ? "the disk is full" : ""});
  });
}

// The user.

control::Request Coordinator::random_request() {
  Chance& chance = world_.chance;
  if (world_.conditions.reshapes && !chance.one_in(3)) return random_reshaping();
  switch (chance.below(10)) {
    case 0: return request::Pause{};
    case 1: return chance.one_in(3) ? control::Request{request::Resume{}} : request::Pause{};
    case 2: return request::Notify{0, text("{}", chance.next())};
    case 3:
    case 4: return request::Checkpoint{"/saved", chance.one_in(2), chance.one_in(8)};
    default: break;
  }
  request::Move move{{}, random_host(), chance.one_in(10)};
  for (int left = chance.pick({1, 1, 1, 2, 3 * world_.size}); left > 0; --left) {
    move.ranks.push_back(chance.below(world_.born()));
  }
  return move;
}

// Where the job reshapes, it may be one that the job lacks.
std::string Coordinator::random_host() {
  return text("h{}",
              world_.chance.below(spec_.hosts.size() + (world_.conditions.reshapes ? 2 : 0)));
}

control::Request Coordinator::random_reshaping() {
  Chance& chance = world_.chance;
  const std::string hosts = random_host() + (chance.one_in(3) ? "," + random_host() : "");
  const std::uint32_t timeout_s = chance.pick({0, 1});
  switch (chance.below(8)) {
    case 0: return request::Grow{hosts, !chance.one_in(3)};
    case 1:
    case 2: return request::Drain{hosts, chance.one_in(10)};
    case 3: return request::Resize{static_cast<std::uint32_t>(chance.between(1, 7)), {}, timeout_s};
    case 4: return request::Resize{0, hosts, timeout_s};
    default: break;
  }
  request::Replace replace{.rank = static_cast<std::uint32_t>(chance.below(world_.born())),
                           .timeout_s = timeout_s};
  if (chance.one_in(2)) replace.host = random_host();
  if (chance.one_in(4)) replace.command = {"newer"};
  return replace;
}

// Until all ranks of the script are born, and sometimes beyond.
void Coordinator::breed() {
  if (!world_.conditions.reshapes || !job_.is_open()) return;
  Chance& chance = world_.chance;
  const bool is_needed = world_.born() < world_.size;
  Rank* const rank = world_.ranks[chance.below(world_.born())].get();
  const bool is_busy = job_.status().queued_operations > 1;
  if (rank && rank->process() && !rank->is_parked() && !is_busy &&
      (is_needed || chance.one_in(4))) {
    control::SpawnedProgram program{{"child"}, static_cast<std::uint32_t>(chance.between(1, 3))};
    if (chance.one_in(3)) program.hosts = random_host();
    rank->program().petition(request::Spawn{{program}});
  }
  if (!is_needed) return;
  const Duration delay = is_busy || now() > Post::start + 1s ? 500ms : 500us;
  world_.post.after(delay, [this] { breed(); });
}

void Coordinator::ask_for_something() {
  Rank* const rank = world_.ranks[world_.chance.below(world_.born())].get();
  if (rank && !rank->is_parked() && world_.chance.one_in(3)) {
    return rank->program().petition(random_request());
  }
  submit(random_request());
}

void Coordinator::submit(control::Request request) {
  if (!job_.over()) unanswered_.insert(job_.submit(std::move(request)));
}

void Coordinator::operation_ended(control::OperationId operation, const control::Outcome& outcome) {
  require(unanswered_.erase(operation) == 1, "operation {} ended twice", operation);
  require(outcome.done() == outcome.causes.empty(), "operation {} has no cause", operation);
  const bool calm = !world_.conditions.deadly && world_.conditions.steps_per_fault == 0 &&
                    world_.conditions.chores_per_mishap == 0;
  // A request for a host or a rank that has gone is refused, and a program may be too busy to poll.
  const bool is_excused = world_.conditions.reshapes && !outcome.done() &&
                          (outcome.error != ErrorClass::other ||
                           outcome.causes.front().find("Shoal_") != std::string::npos);
  require(!calm || outcome.done() || is_excused || !job_.is_open(),
          "operation {} failed with nothing wrong: {}", operation,
          outcome.done() ? "" : outcome.causes.front());
}

void Coordinator::happened(const runtime::Event& event) {
  if (world_.meter) return;
  const std::string_view kind = event.kind;
  world_.note(text("events '{}'", kind));
  world_.trace(event.words);
  if (kind == "rank-lost") world_.doomed[event.ranks.at(0)] = true;
  if (kind == "moved") require(held_inputs_.empty(), "a rank's input is still held");
  check_shape(event);
  if (kind == "paused") {
    // Sometimes for longer than any of the engine's deadlines.
    world_.post.after(world_.chance.pick<Duration>({0s, 1ms, 10ms, 10ms, 40s}),
                      [this] { submit(request::Resume{}); });
  }
}

// What fails leaves the job as it was.
void Coordinator::check_shape(const runtime::Event& event) {
  const runtime::Roster& roster = job_.roster();
  std::string shape = text("{} ranks on", roster.ranks.size());
  for (const runtime::Roster::Host& host : roster.hosts) {
    if (host.belongs()) shape += ' ' + host.spec.name;
  }
  const std::string_view kind = event.kind;
  if (kind == "drained" && !world_.conditions.deadly) {
    const HostId host = roster.find_host(event.host).value();
    require(roster.ranks_on(host).empty() && !roster.host(host).live(), "{} is not empty",
            event.host);
  }
  if (kind.empty() || kind == "spawned" || kind == "grown" || kind == "drained" ||
      kind == "resized") {
    shape_ = shape;
  }
  if ((kind != "failed" && kind != "refused") || job_.ending()) return;
  require(shape == shape_, "a failure has made {} of {}", shape, shape_);
  for (const auto& [index, candidate] : roster.candidates) {
    require(candidate.is_standby, "a failure has left a candidate behind");
  }
}

// Faults.

void Coordinator::operation_advanced(control::OperationId operation, const char* step,
                                     std::uint64_t) {
  if (std::exchange(last_step_, step) == step) return;
  world_.trace(text("operation {}: {}", operation, step));
  if (!world_.happens(world_.conditions.steps_per_fault)) return;
  world_.post.after(world_.chance.pick({0us, 20us, 100us}), [this] {
    const std::string name = job_.status().operation;
    if (!name.empty()) inject_fault(text("{} {}", name, last_step_));
  });
}

// Until a target is ready, nothing that befalls it may harm the job.
void Coordinator::inject_fault(const std::string& moment) {
  const auto host = static_cast<HostId>(world_.chance.below(job_.roster().hosts.size()));
  const auto entry = daemons_.find(host);
  if (entry == daemons_.end() || !entry->second->is_alive() || !job_.roster().started) return;
  Daemon& daemon = *entry->second;
  if (world_.conditions.reshapes && world_.chance.one_in(8)) return daemon.evict();
  const bool harmless = job_.roster().ranks_on(host).empty() && !daemon.has_whole_process();
  if (!harmless && !world_.conditions.deadly) return;
  world_.note("faults in " + moment);
  const int kind = world_.chance.below(4);
  world_.trace(text("fault {} on h{}", kind, static_cast<int>(host)));
  if (kind == 0) return daemon.kill_a_process();
  const Duration timeout = world_.conditions.setup.settings.operation_timeout;
  // After 30 s, ranks would take one another for unreachable.
  const Duration delay = std::min<Duration>(timeout * world_.chance.between(1, 12) / 5, 25s);
  if (kind == 1) return daemon.stall(now() + delay);
  if (kind == 2) {
    daemon.doom_ranks();
    return daemon.die();
  }
  const bool heals = world_.conditions.deadly && world_.chance.one_in(2);
  if (!heals) daemon.doom_ranks();
  Partition& partition = world_.make<Partition>(
      Partition{host, daemon, now() + (heals ? delay : 60s), heals && world_.chance.one_in(2)});
  daemon.stall(partition.end);
  count_silence(partition);
}

void Coordinator::count_silence(Partition& partition) {
  const Duration period =
      runtime::Silence::period_for(world_.conditions.setup.settings.host_timeout);
  world_.post.after(period, [this, &partition] {
    if (now() >= partition.end) return world_.note("partitions healed in time");
    Daemon& daemon = partition.daemon;
    if (!partition.frozen && partition.at_daemon.end_period()) {
      daemon.doom_ranks();
      daemon.die();
    }
    if (!partition.at_coordinator.end_period()) return count_silence(partition);
    const auto entry = daemons_.find(partition.host);
    if (entry == daemons_.end() || entry->second != &daemon ||
        !job_.roster().host(partition.host).reachable())
      return;
    require(partition.frozen || !daemon.is_alive(), "a host was given up while its ranks ran");
    world_.note(partition.frozen ? "frozen hosts given up" : "hosts cut off");
    cancel_daemon(partition.host);
    job_.fell_silent(partition.host);
  });
}

}  // namespace shoal::sim
