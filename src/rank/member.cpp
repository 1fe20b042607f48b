#include "rank/member.hpp"

#include <algorithm>
#include <bit>
#include <cstdio>
#include <cstdlib>
#include <fstream>

namespace shoal::rank {
namespace {

control::Admitted job_of_one() {
  control::Admitted admission;
  admission.self.job = std::bit_cast<std::uint32_t>(random_token<std::array<unsigned char, 4>>());
  admission.secret = random_token<Secret>();
  admission.placement = {{HostId{}, 1}};
  return admission;
}

std::vector<std::string> own_command() {
  std::vector<std::string> words;
  std::ifstream file("/proc/self/cmdline");
  for (std::string word; std::getline(file, word, '\0');) words.push_back(word);
  return words;
}

mpi::Startup startup_of(const control::Admitted& admission, mpi::ThreadLevel thread_level) {
  mpi::Startup startup;
  for (const control::HostRun& run : admission.placement) {
    startup.hosts.insert(startup.hosts.end(), run.ranks, run.host);
  }
  startup.size = static_cast<int>(startup.hosts.size());
  startup.crowded = admission.job_crowded;
  startup.application_number = static_cast<int>(admission.application_number);
  startup.universe_size = static_cast<int>(admission.universe_size);
  startup.thread_level = thread_level;
  startup.command = own_command();
  return startup;
}

}  // namespace

Member::Member(engine::Gate& gate, mpi::ThreadLevel thread_level, Desk& desk, void (*after_move)())
    : gate_(gate),
      desk_(desk),
      after_move_(after_move),
      settings_(read_settings([](const char* name) { return std::getenv(name); })),
      daemon_(DaemonLink::join()),
      admission_(daemon_ ? daemon_->admission() : job_of_one()),
      startup_(startup_of(admission_, thread_level)),
      network_(transport::HostNetwork::create(settings_)),
      core_({.self = {admission_.self, 0, startup_.hosts.at(admission_.self.index),
                      admission_.secret},
             .settings = settings_,
             .tuning = {}},
            *network_, *this, gate),
      engine_(core_),
      instance_(engine_, startup_),
      participant_(core_, *this, settings_.operation_timeout),
      imaging_(settings_, participant_, bell_),
      callbacks_("shoal-callbacks", bell_) {
  suit(admission_.neighbourhood);
  const bool one_host = std::ranges::count(startup_.hosts, instance_.host) == startup_.size;
  participant_.begin(!one_host || admission_.widened, admission_.paused);
  // Before there is a second thread, for then the kernel takes milliseconds over it.
  gate.set_single_threaded(thread_level != mpi::ThreadLevel::multiple);
  control_thread_.emplace(ControlThread::Duties{
      gate, core_, participant_, *this, alarm_, *bell_, network_->event_descriptor(),
      daemon_ ? &*daemon_ : nullptr, settings_.detach_seed});
  desk.open([bell = bell_] { bell->ring(); });
}

Member::~Member() {
  desk_.close("it was called after MPI_Finalize");
  control_thread_.reset();
  gate_.set_single_threaded(false);
}

// Until all ranks have come this far, a peer may still need this one: to cancel a send, say.
void Member::finalize() {
  instance_.finalize();
  if (daemon_) {
    finishing_ = true;
    report(control::Finishing{});
    // An operation that the coordinator has given up may still owe its AFTER hooks.
    engine_.wait_until([&] { return all_finishing_ && participant_.is_idle(); });
    core_.connector.begin_leaving();
    engine_.wait_until([&] { return core_.connector.has_left(); });
    report(control::Finalize{});
    engine_.wait_until([&] { return released_; });
  }
  control_thread_.reset();
}

void Member::abort(int status, const std::string& reason) {
  // Not every stream: another thread may hold standard input's lock for ever.
  std::fflush(stdout);
  std::fflush(stderr);
  if (daemon_) {
    daemon_->send(control::Abort{status, reason});
  } else if (!reason.empty()) {
    shoal::warn(reason);
  }
  std::_Exit(status);
}

void Member::warn(std::string_view message) {
  shoal::warn(text("rank {}: {}", admission_.self.index, message));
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
  if (startup_.size == 1) return network_->listen(Reach::nobody);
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

void Member::start_offer(control::OperationId operation, const control::step::Offer& offer) {
  checkpoint_ticket_ = offer.ticket;
  imaging_.start_offer(operation, offer);
}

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
  } else if (const auto* inquiry = std::get_if<control::Inquiry>(&message)) {
    control::Standing standing = core_.standing();
    standing.inquiry = inquiry->number;
    report(standing);
  } else {
    all_finishing_ |= std::holds_alternative<control::AllFinishing>(message);
    released_ |= std::holds_alternative<control::Released>(message);
    engine_.notify();
  }
}

void Member::on_bell() {
  callbacks_.collect();
  imaging_.collect();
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
  if (const auto* notify = std::get_if<request::Notify>(&petition.request)) {
    participant_.take({petition.ticket, control::step::Notice{notify->tag, notify->data}});
  } else if (std::holds_alternative<request::Pause>(petition.request)) {
    participant_.take({petition.ticket, control::step::Pause{}});
  } else if (std::holds_alternative<request::Resume>(petition.request)) {
    participant_.take({petition.ticket, control::step::Resume{}});
  } else {
    desk_.answer({petition.ticket,
                  {ErrorClass::unsupported_operation,
                   {"a program that was not started by mpiexec cannot be moved or checkpointed"}}});
  }
}

bool Member::after_turn() {
  if (!std::exchange(freezing_, false)) return false;
  const Fd tether = imaging_.stop_and_copy();
  if (tether && daemon_) arrive(daemon_->reconnect(tether));
  return true;
}

void Member::arrive(const control::Arrived& arrival) {
  instance_.host = arrival.host;
  suit(arrival.neighbourhood);
  after_move_();
  participant_.arrived(arrival);
  if (!arrival.restarted) return;
  network_->set_netmask(arrival.netmask);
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
