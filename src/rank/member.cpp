#include "rank/member.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <fstream>

#include "engine/legacy.hpp"
#include "mpi/dynamic/heritage.hpp"
#include "mpi/dynamic/lineage.hpp"
#include "mpi/dynamic/resize.hpp"
#include "mpi/dynamic/spawn.hpp"
#include "mpi/p2p/state.hpp"
#include "mpi/rma/windows.hpp"

namespace shoal::rank {
namespace {

control::Admitted job_of_one() {
  control::Admitted admission;
  admission.self.job = static_cast<std::uint32_t>(random_number());
  admission.secret = random_token<Secret>();
  admission.placement = {{HostId{}, 1}};
  admission.universe_size = std::max(std::thread::hardware_concurrency(), 1U);
  return admission;
}

std::vector<std::string> own_command() {
  std::vector<std::string> words;
  std::ifstream file("/proc/self/cmdline");
  for (std::string word; std::getline(file, word, '\0');) words.push_back(word);
  return words;
}

engine::Core::Setup setup_of(const control::Admitted& admission, const Settings& settings) {
  engine::Core::Setup setup;
  setup.self = {admission.self, 0, admission.host, admission.secret};
  setup.settings = settings;
  return setup;
}

mpi::Startup startup_of(const control::Admitted& admission, mpi::ThreadLevel thread_level,
                        std::string_view& record) {
  mpi::Startup startup;
  startup.first = admission.first;
  startup.hosts = admission.placement;
  startup.size = static_cast<int>(startup.hosts.size());
  startup.crowded = admission.job_crowded;
  startup.application_number = static_cast<int>(admission.application_number);
  startup.universe_size = static_cast<int>(admission.universe_size);
  startup.thread_level = thread_level;
  startup.command = own_command();
  if (!record.empty()) mpi::inherit_place(startup, record);
  return startup;
}

}  // namespace

Member::Member(engine::Gate& gate, Calls& calls, mpi::ThreadLevel thread_level, Desk& desk,
               void (*after_move)())
    : gate_(gate),
      desk_(desk),
      after_move_(after_move),
      settings_(read_settings([](const char* name) { return std::getenv(name); })),
      daemon_(DaemonLink::join(settings_.run_alone)),
      admission_(daemon_ ? daemon_->admission() : job_of_one()),
      record_(daemon_ ? daemon_->inheritance().take_record() : std::string()),
      startup_(startup_of(admission_, thread_level, unread_record_)),
      network_(transport::HostNetwork::create(settings_)),
      core_(setup_of(admission_, settings_), *network_, *this, gate),
      engine_(core_),
      instance_(engine_, *this, startup_),
      participant_(core_, *this, settings_.operation_timeout),
      imaging_(settings_, *network_, participant_, bell_),
      callbacks_("shoal-callbacks", bell_),
      meter_(calls, core_, [this](control::Trace trace) { report(std::move(trace)); }) {
  if (daemon_) crash_handler_.emplace(daemon_->descriptor());
  suit(admission_.neighbourhood);
  instance_.host = admission_.host;
  meter_.trace(admission_.trace_events);
  if (admission_.origin == control::Origin::replacement) {
    mpi::inherit(instance_, unread_record_);
    engine::inherit(core_, unread_record_);
    std::string().swap(record_);
  }
  participant_.begin(admission_.widened, admission_.paused);
  // Another job may have ended while no process held this rank.
  for (const auto& [job, card] : core_.connector.self().cards) watch(card);
  // Before there is a second thread, for then the kernel takes milliseconds over it.
  gate.set_single_threaded(thread_level != mpi::ThreadLevel::multiple);
  control_thread_.emplace(ControlThread::Duties{gate, core_, participant_, *this, alarm_, *bell_,
                                                network_->event_descriptor(), link_,
                                                settings_.detach_seed});
  desk.open([bell = bell_] { bell->ring(); });
}

Member::~Member() {
  desk_.close("it was called after MPI_Finalize");
  control_thread_.reset();
  gate_.set_single_threaded(false);
}

void Member::meet_parents() {
  const ProcessId root{admission_.self.job, admission_.parent};
  if (admission_.origin == control::Origin::spawn) mpi::meet_parents(instance_, root);
  if (admission_.origin == control::Origin::resize) mpi::prepare_to_join(instance_, root);
}

// Until the ranks of its world have come this far, a peer may still need this one: to cancel a
// send, say.
void Member::finalize() {
  instance_.finalize();
  if (daemon_) {
    finishing_ = true;
    report(control::Finishing{});
    // An operation that the coordinator has given up may still owe its AFTER hooks.
    engine_.wait_until([&] { return all_finishing_ && participant_.is_idle(); });
    core_.connector.begin_leaving();
    engine_.wait_until([&] { return core_.connector.has_left(); });
    participant_.end();
    if (Tracer* const tracer = meter_.tracer()) tracer->finish();
    report(control::Finalize{});
    engine_.wait_until([&] { return released_; });
  }
  control_thread_.reset();
  if (daemon_) daemon_->leave();
}

void Member::abort(control::Abort abort) {
  const int status = abort.status;
  // Not every stream: another thread may hold standard input's lock for ever.
  std::fflush(stdout);
  std::fflush(stderr);
  if (const DaemonLink* const daemon = link_) {
    daemon->abort(std::move(abort));
  } else if (!abort.reason.empty()) {
    shoal::warn(abort.reason);
  }
  std::_Exit(status);
}

void Member::warn(std::string_view message) {
  shoal::warn(text("rank {}: {}", admission_.self.index, message));
}

// Being replaced.

std::string Member::unfinished_business() {
  if (daemon_ && daemon_->is_adopted()) return "was not started by mpiexec";
  if (instance_.windows->any()) return "has a window or an open file";
  const char* const in_engine = engine::unfinished_business(core_);
  return in_engine ? in_engine : mpi::unfinished_business(instance_);
}

void Member::hand_over(std::string_view state, const char* obstacle) {
  const auto wanted = [&] { return participant_.wants_handover(); };
  if (!obstacle) {
    engine_.wait_until(
        [&] { return instance_.point_to_point->unattended_sends == 0 || !wanted(); });
  }
  if (!wanted()) fail(ErrorClass::other, "no replacement is waiting for this rank");
  const std::string cause = obstacle ? obstacle : unfinished_business();
  state_to_hand_over_ = state;
  participant_.hand_over(cause.empty() ? Participant::Failures{} : Participant::Failures{cause});
  bell_->ring();
  if (!cause.empty()) fail(ErrorClass::pending, "this rank {}", cause);
  engine_.wait_until([&] { return released_ || !participant_.is_handing_over(); });
  if (!released_) fail(ErrorClass::other, "the replacement has failed, and this rank goes on");
  control_thread_.reset();
}

// Another thread may have begun something since the program handed over.
Testament Member::write_testament() {
  if (const std::string cause = unfinished_business(); !cause.empty()) {
    throw Error(ErrorClass::pending, cause);
  }
  if (Tracer* const tracer = meter_.tracer()) tracer->flush();
  std::string record;
  mpi::bequeath(instance_, record);
  engine::bequeath(core_, record);
  return {std::move(record), state_to_hand_over_};
}

Inheritance* Member::inheritance() {
  return admission_.origin == control::Origin::replacement ? &daemon_->inheritance() : nullptr;
}

// For the MPI layer.

control::Outcome Member::ask(control::Wish wish) {
  if (!daemon_) found_job();
  const std::uint64_t ticket = desk_.submit(std::move(wish));
  send_petitions();
  std::optional<control::Outcome> outcome;
  ++threads_asking_;
  engine_.wait_until([&] { return (outcome = desk_.collect(ticket)).has_value(); });
  --threads_asking_;
  return std::move(outcome.value());
}

void Member::found_job() {
  if (core_.connector.is_held()) fail(ErrorClass::other, "the program has paused itself");
  link_ = &daemon_.emplace(DaemonLink::found_job(admission_.self.job));
  core_.connector.relocate(instance_.host, daemon_->admission().secret);
  participant_.begin(false, false);
  bell_->ring();
}

void Member::meet(const control::JobCard& card) {
  if (core_.connector.meet(card)) watch(card);
}

void Member::watch(const control::JobCard& card) {
  if (card.job == admission_.self.job) return;
  report(control::Watch{card});
  participant_.open_to_other_jobs();
}

std::vector<control::JobCard> Member::cards_of(const std::set<std::uint32_t>& jobs) const {
  const auto& known = core_.connector.self().cards;
  std::vector<control::JobCard> cards;
  for (const std::uint32_t job : jobs) {
    if (const auto entry = known.find(job); entry != known.end()) cards.push_back(entry->second);
  }
  return cards;
}

// For the participant.

void Member::report(const control::FromRank& message) {
  if (daemon_) return daemon_->send(message);
  if (const auto* done = std::get_if<control::StepDone>(&message)) {
    const ErrorClass error = done->failures.empty() ? ErrorClass::success : ErrorClass::other;
    desk_.answer({done->operation, {error, done->failures}});
  }
}

control::Address Member::listen(bool for_other_hosts) {
  using transport::Reach;
  if (!daemon_) return network_->listen(Reach::nobody);
  return network_->listen(for_other_hosts ? Reach::other_hosts : Reach::this_host);
}

bool Member::start_hooks(Occasion occasion) {
  if (!desk_.has_hooks()) return false;
  callbacks_.add([&desk = desk_, occasion] { desk.run_hooks(occasion); },
                 [this] { participant_.callbacks_returned(); });
  return true;
}

bool Member::start_notice(const control::step::Notice& notice) {
  if (!desk_.has_notice_callback(notice.tag)) return false;
  callbacks_.add([&desk = desk_, notice] { desk.run_notice_callback(notice.tag, notice.data); },
                 [this] { participant_.callbacks_returned(); });
  return true;
}

const char* Member::obstacle_to_image(bool checkpoint) {
  if (checkpoint && instance_.is_connected_to_another_job()) {
    return "is connected to another job; disconnect from it first";
  }
  if (instance_.windows->shared_with_others == 0) return nullptr;
  return "shares memory with other ranks, in a window from MPI_Win_allocate_shared";
}

void Member::start_survey(const control::step::Offer& offer) {
  if (const char* obstacle = obstacle_to_image(offer.checkpoint)) return imaging_.refuse(obstacle);
  imaging_.start_survey(offer);
}

void Member::start_offer(control::OperationId operation, const control::step::Offer& offer) {
  checkpoint_ticket_ = offer.ticket;
  checkpointing_ = offer.checkpoint;
  if (const char* obstacle = obstacle_to_image(checkpointing_)) return imaging_.refuse(obstacle);
  imaging_.start_offer(operation, offer);
}

void Member::offer_resize() { instance_.lineage->resize_on_offer = true; }

std::vector<control::PlanChange> Member::propose_plans(const control::step::Propose& news) {
  // It is the first step after a restart, so every rank's AFTER hooks have run.
  if (const auto ticket = std::exchange(restart_ticket_, 0)) desk_.answer({ticket, {}});
  instance_.crowded = news.crowded;
  return instance_.propose_plans(news);
}

void Member::adopt_plans(const std::vector<control::PlanChange>& changes) {
  instance_.adopt_plans(changes);
  engine_.notify();
}

// For the control thread.

void Member::on_message(control::ToRank& message) {
  if (const auto* location = std::get_if<control::Location>(&message)) {
    core_.connector.learn(*location);
  } else if (auto* step = std::get_if<control::Step>(&message)) {
    if (daemon_) imaging_.keep_descriptors(step->operation, daemon_->take_descriptors());
    participant_.take(std::move(*step));
  } else if (const auto* neighbourhood = std::get_if<control::Neighbourhood>(&message)) {
    suit(*neighbourhood);
  } else if (const auto* verdict = std::get_if<control::Verdict>(&message)) {
    desk_.answer(*verdict);
    engine_.notify();
  } else if (const auto* loss = std::get_if<control::JobLost>(&message)) {
    core_.connector.lose_job(loss->card);
  } else if (const auto* inquiry = std::get_if<control::Inquiry>(&message)) {
    answer(*inquiry);
  } else if (const auto* question = std::get_if<control::Question>(&message)) {
    report(witness_.answer(*question, threads_asking_ > 0 || all_finishing_));
  } else {
    all_finishing_ |= std::holds_alternative<control::AllFinishing>(message);
    released_ |= std::holds_alternative<control::Released>(message);
    engine_.notify();
  }
}

void Member::answer(const control::Inquiry& inquiry) {
  if (Tracer* const tracer = meter_.tracer()) tracer->flush();
  if (inquiry.number == control::Inquiry::only_trace) return;
  control::Standing standing = core_.standing();
  standing.inquiry = inquiry.number;
  if (inquiry.metered) standing.readings = meter_.read();
  report(standing);
}

void Member::on_bell() {
  callbacks_.collect();
  imaging_.collect();
  send_petitions();
}

void Member::send_petitions() {
  for (const control::Petition& petition : desk_.take_petitions()) {
    if (daemon_) {
      report(petition);
    } else {
      serve_alone(petition);
    }
  }
}

// With no coordinator, the ticket serves as the operation's number.
void Member::serve_alone(const control::Petition& petition) {
  namespace request = control::request;
  const auto& wish = std::get<control::Request>(petition.wish);
  if (const auto* notify = std::get_if<request::Notify>(&wish)) {
    participant_.take({petition.ticket, control::step::Notice{notify->tag, notify->data}});
  } else if (std::holds_alternative<request::Pause>(wish)) {
    participant_.take({petition.ticket, control::step::Pause{}});
  } else if (std::holds_alternative<request::Resume>(wish)) {
    participant_.take({petition.ticket, control::step::Resume{}});
  } else {
    desk_.answer({petition.ticket,
                  {ErrorClass::unsupported_operation,
                   {"a program that was not started by mpiexec cannot be moved or checkpointed, "
                    "and has no hosts to change"}}});
  }
}

bool Member::after_turn() {
  if (!std::exchange(freezing_, false)) return false;
  if (const char* obstacle = obstacle_to_image(checkpointing_)) {
    participant_.image_done({obstacle});
    return true;
  }
  instance_.windows->return_loans();
  Tracer* const tracer = meter_.tracer();
  if (tracer) tracer->begin_standstill(checkpointing_ ? "checkpoint" : "move");
  const Fd tether = imaging_.stop_and_copy();
  if (tracer) tracer->end_standstill();
  if (tether && daemon_) arrive(daemon_->reconnect(tether));
  return true;
}

void Member::arrive(const control::Arrived& arrival) {
  instance_.host = arrival.host;
  instance_.pid = ::getpid();
  suit(arrival.neighbourhood);
  after_move_();
  participant_.arrived(arrival);
  if (!arrival.restarted) return;
  meter_.trace(arrival.trace_events);
  network_->set_netmask(arrival.netmask);
  if (!arrival.transports.empty()) network_->set_transports(arrival.transports);
  if (finishing_) report(control::Finishing{});
  desk_.restarted(restart_ticket_ = checkpoint_ticket_);
  bell_->ring();
}

void Member::suit(const control::Neighbourhood& neighbourhood) {
  using engine::Crowding;
  const bool crowded = !neighbourhood.throttled && neighbourhood.ranks > neighbourhood.cores;
  network_->suit(neighbourhood.ranks, crowded);
  core_.waiter.set_crowding(neighbourhood.throttled ? Crowding::throttled
                            : crowded               ? Crowding::crowded
                                                    : Crowding::none);
}

}  // namespace shoal::rank
