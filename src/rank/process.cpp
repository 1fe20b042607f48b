#include "rank/process.hpp"

#include <algorithm>
#include <bit>
#include <cstdio>
#include <cstdlib>
#include <fstream>

#include "rank/control_thread.hpp"
#include "transport/host_network.hpp"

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

transport::Reach reach_of(const mpi::Startup& startup) {
  if (startup.size == 1) return transport::Reach::nobody;
  const bool one_host = std::ranges::count(startup.hosts, startup.hosts.front()) == startup.size;
  return one_host ? transport::Reach::this_host : transport::Reach::other_hosts;
}

engine::Crowding crowding_of(const control::Admitted& admission) {
  if (admission.neighbourhood.throttled) return engine::Crowding::throttled;
  return admission.neighbourhood.ranks > admission.neighbourhood.cores ? engine::Crowding::crowded
                                                                       : engine::Crowding::none;
}

}  // namespace

struct Process::Parts final : engine::Surroundings {
  Parts(engine::Gate& process_gate, mpi::ThreadLevel thread_level)
      : gate(process_gate),
        settings(read_settings([](const char* name) { return std::getenv(name); })),
        daemon(DaemonLink::join()),
        admission(daemon ? daemon->admission() : job_of_one()),
        startup(startup_of(admission, thread_level)),
        network(transport::HostNetwork::create(
            settings, reach_of(startup), admission.neighbourhood.ranks,
            crowding_of(admission) == engine::Crowding::crowded)),
        core({.self = {admission.self, 0, startup.hosts.at(admission.self.index), admission.secret},
              .settings = settings,
              .tuning = {},
              .crowding = crowding_of(admission)},
             *network, *this, gate),
        engine(core),
        instance(engine, startup) {}

  Instant now() const override { return Clock::now(); }
  void set_alarm(Instant when) override { alarm.set(when); }
  void look_up(ProcessId process) override { daemon->send(control::Lookup{process}); }
  void warn(std::string_view message) override {
    shoal::warn(text("rank {}: {}", admission.self.index, message));
  }
  [[noreturn]] void end_job(std::string_view reason) override { abort(1, std::string(reason)); }

  [[noreturn]] void abort(int status, const std::string& reason) {
    // Not every stream: another thread may hold standard input's lock for ever.
    std::fflush(stdout);
    std::fflush(stderr);
    if (daemon) {
      daemon->send(control::Abort{status, reason});
    } else if (!reason.empty()) {
      shoal::warn(reason);
    }
    std::_Exit(status);
  }

  void on_message(const control::ToRank& message) {
    if (const auto* location = std::get_if<control::Location>(&message)) {
      return core.connector.learn(*location);
    }
    all_finishing |= std::holds_alternative<control::AllFinishing>(message);
    released |= std::holds_alternative<control::Released>(message);
    engine.notify();
  }

  engine::Gate& gate;
  const Settings settings;
  const std::optional<DaemonLink> daemon;
  const control::Admitted admission;
  const mpi::Startup startup;
  Alarm alarm;
  const std::unique_ptr<transport::HostNetwork> network;
  engine::Core core;
  engine::Engine engine;
  mpi::Instance instance;
  bool all_finishing = false;
  bool released = false;
  std::optional<ControlThread> control_thread;
};

Process::Process(engine::Gate& gate, mpi::ThreadLevel thread_level, Desk&, void (*)())
    : parts_(std::make_unique<Parts>(gate, thread_level)) {
  Parts& parts = *parts_;
  if (parts.daemon) parts.daemon->send(control::Publish{parts.network->address()});
  // Before there is a second thread, for then the kernel takes milliseconds over it.
  gate.set_single_threaded(thread_level != mpi::ThreadLevel::multiple);
  parts.control_thread.emplace(
      ControlThread::Duties{gate, parts.core, parts.alarm, parts.network->event_descriptor(),
                            parts.daemon ? &*parts.daemon : nullptr,
                            [&parts](const control::ToRank& message) { parts.on_message(message); },
                            parts.settings.detach_seed});
}

Process::~Process() {
  parts_->control_thread.reset();
  parts_->gate.set_single_threaded(false);
}

mpi::Instance& Process::instance() { return parts_->instance; }

// Until all ranks have come this far, a peer may still need this one: to cancel a send, say.
void Process::finalize() {
  Parts& parts = *parts_;
  parts.instance.finalize();
  if (parts.daemon) {
    parts.daemon->send(control::Finishing{});
    parts.engine.wait_until([&] { return parts.all_finishing; });
    parts.core.connector.begin_leaving();
    parts.engine.wait_until([&] { return parts.core.connector.has_left(); });
    parts.daemon->send(control::Finalize{});
    parts.engine.wait_until([&] { return parts.released; });
  }
  parts.control_thread.reset();
}

void Process::abort(int status, const std::string& reason) { parts_->abort(status, reason); }

}  // namespace shoal::rank
