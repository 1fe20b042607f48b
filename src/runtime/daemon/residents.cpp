#include "runtime/daemon/residents.hpp"

#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <fstream>

namespace shoal::runtime {
namespace {

std::vector<std::uint32_t> indices_of(const HostPlan& plan) {
  std::vector<std::uint32_t> indices(plan.ranks.size());
  std::ranges::transform(plan.ranks, indices.begin(), &PlannedRank::index);
  return indices;
}

HostBinding leave_unbound(std::uint32_t ranks) {
  return bind_ranks({.bind_to = Level::none, .report = true}, ranks);
}

std::string name_of_process(pid_t pid) {
  std::string name;
  std::getline(std::ifstream(text("/proc/{}/comm", pid)), name);
  return name;
}

}  // namespace

Residents::Residents(EventLoop& loop, const control::Summons& summons, HostPlan host_plan,
                     rlimit descriptor_limit, Reaper& reaper, const SendReport& send)
    : loop_(loop),
      reaper_(reaper),
      send_(send),
      starter_(std::move(host_plan), descriptor_limit),
      seating_(
          indices_of(plan()),
          [this](std::uint32_t ranks) { return bind_ranks(plan().binding, ranks, topology_); },
          leave_unbound),
      server_(loop, summons, plan(),
              [this](control::Report report) { pass_on(std::move(report)); }),
      input_(loop, send) {
  for (const auto& [application, runnable] : starter_.runnables()) {
    if (!runnable.remark.empty()) send_(control::Remark{runnable.remark});
  }
  for (const PlannedRank& rank : plan().ranks) report_binding(rank.index);
}

void Residents::start(bool job_crowded) {
  server_.announce(seating_.neighbourhood());
  server_.open(job_crowded);
  for (std::uint32_t slot = 0; slot < plan().ranks.size(); ++slot) {
    const PlannedRank& rank = plan().ranks[slot];
    if (plan().adopts) {
      residents_.try_emplace(rank.index);
      continue;
    }
    NewProcess process{rank, {plan(), rank.reads_input}, seating_.seat_of(rank.index).cpus};
    process.pid = starter_.start(starter_.runnables().at(rank.application),
                                 {rank.index, starter_.place_of(LocalSlot{slot}), socket_name(),
                                  process.streams.ranks_ends, process.cpus});
    add(process, {}, false);
  }
}

void Residents::add(NewProcess& process, const control::UnreadInput& input, bool continued) {
  const std::uint32_t index = process.rank.index;
  auto& [input_pipe, output_pipe, error_pipe] = process.streams.own_ends;
  Resident& resident = residents_[index];
  resident.outputs[0].emplace(loop_, plan(), index, control::Stream::output, std::move(output_pipe),
                              continued, send_);
  resident.outputs[1].emplace(loop_, plan(), index, control::Stream::error, std::move(error_pipe),
                              continued, send_);
  if (control::is_candidate(index)) {
    resident.input_pipe = std::move(input_pipe);
  } else if (input_pipe) {
    input_.add_reader(index, std::move(input_pipe), input);
  }
  resident.streams = process.streams.identities;
  resident.cpus = process.cpus;
  resident.pid = process.pid;
  reaper_.adopt(process.pid);
}

std::optional<std::uint32_t> Residents::exited(pid_t pid, int wait_status) {
  for (auto& [index, resident] : residents_) {
    if (resident.pid != pid) continue;
    resident.pid = 0;
    server_.exited(index);
    resident.drain();
    const std::uint32_t ended = index;
    report_exit(ended, wait_status);
    return ended;
  }
  return std::nullopt;
}

void Residents::report_exit(std::uint32_t index, int wait_status) {
  Resident& resident = residents_.at(index);
  resident.wait_status = wait_status;
  if (resident.relieved) {
    control::Relieved report{index, std::move(resident.parting_input)};
    vacate(index);
    return send_(std::move(report));
  }
  send_(WIFSIGNALED(wait_status) ? control::Exited{index, 0, WTERMSIG(wait_status)}
                                 : control::Exited{index, WEXITSTATUS(wait_status), 0});
}

// Output.

void Residents::Resident::drain() {
  for (std::optional<OutputRelay>& output : outputs) {
    if (output) output->drain();
  }
}

// A receipt may find the rank between two hosts.
void Residents::acknowledge(const control::OutputTaken& receipt) {
  const auto resident = residents_.find(receipt.index);
  if (resident == residents_.end()) return;
  auto& output = resident->second.outputs.at(static_cast<std::size_t>(receipt.stream));
  if (output) output->acknowledge(receipt.window_bytes);
}

void Residents::lift_windows() {
  for (auto& [index, resident] : residents_) {
    for (std::optional<OutputRelay>& output : resident.outputs) {
      if (output) output->lift_window();
    }
  }
}

void Residents::drain_output() {
  for (auto& [index, resident] : residents_) resident.drain();
}

// A rank's last words come before the news of its failure.
void Residents::pass_on(control::Report report) {
  if (const auto* aborted = std::get_if<control::Aborted>(&report)) {
    residents_.at(aborted->index).drain();
  }
  send_(std::move(report));
}

// Leaving.

std::string Residents::obstacle(std::uint32_t index) {
  if (!switchboard().is_present(index)) return "has ended";
  if (server_.adopted_ranks().contains(index)) {
    return plan().size == 1 ? "was not started by mpiexec"
                            : "was not started by mpiexec, but by srun or another PMIx launcher, "
                              "which holds its process and its output";
  }
  const pid_t started = residents_.at(index).pid;
  if (server_.pid_of(index) == started) return {};
  return text(
      "runs under '{}' (process {}), which would be left waiting for it; a script must "
      "start the MPI program with exec",
      printable(name_of_process(started)), started);
}

void Residents::offer(std::uint32_t index, control::OperationId operation,
                      control::step::Offer offer, std::vector<Fd> descriptors) {
  if (!offer.checkpoint && seating_.crowded()) load_topology();
  offer.streams = residents_.at(index).streams;
  server_.send_step(index, {operation, offer}, std::move(descriptors));
}

// The input is taken first, for it is gone once the process has closed its end.
void Residents::disown(std::uint32_t index) {
  Resident& resident = residents_.at(index);
  resident.parting_input = input_.unread(index);
  input_.remove_reader(index);
  for (std::optional<OutputRelay>& output : resident.outputs) output.value().hand_over();
  reaper_.disown(std::exchange(resident.pid, 0));
  server_.depart(index);
}

control::transit::Departed Residents::remove(std::uint32_t index) {
  auto resident = residents_.extract(index);
  resident.mapped().drain();
  seating_.leave(index);
  follow_seating();
  return {std::move(resident.mapped().parting_input), 0, crowded()};
}

// Coming.

void Residents::expect(std::uint32_t index) { seating_.expect(index); }

NewProcess Residents::start_restorer(const PlannedRank& rank,
                                     const std::vector<std::string>& arguments, int stream,
                                     int tether) {
  NewProcess process{rank, {plan(), rank.reads_input}, seating_.seat_of(rank.index).cpus};
  const auto [input, output, error] = std::move(process.streams.ranks_ends);
  process.pid = starter_.start_restorer(
      arguments, {input.get(), output.get(), error.get(), stream, tether}, process.cpus);
  reaper_.watch(process.pid);
  return process;
}

void Residents::adopt(NewProcess& process, Fd link, const control::UnreadInput& input,
                      const control::Arrived& arrival) {
  add(process, input, true);
  seating_.arrive(process.rank.index);
  follow_seating();
  report_binding(process.rank.index);
  server_.arrive(process.rank, process.pid, std::move(link), arrival);
}

void Residents::turn_away(std::uint32_t index, pid_t restorer) {
  seating_.cancel(index);
  reaper_.dismiss(restorer);
}

// CPUs.

// It is slow, and a departure may need it while the ranks stand.
void Residents::load_topology() {
  if (!topology_ && plan().binding.bind_to != Level::none) topology_ = own_topology(plan().binding);
}

void Residents::follow_seating() {
  for (auto& [index, resident] : residents_) {
    if (control::is_candidate(index)) continue;
    const CpuMask cpus = seating_.seat_of(index).cpus;
    if (resident.pid == 0 || cpus == resident.cpus) continue;
    cpus.rebind(resident.pid, resident.cpus);
    const pid_t under_script = switchboard().is_present(index) ? server_.pid_of(index) : 0;
    if (under_script != 0 && under_script != resident.pid) cpus.rebind(under_script, resident.cpus);
    resident.cpus = cpus;
    if (switchboard().is_present(index)) report_binding(index);
  }
  server_.announce(seating_.neighbourhood());
  const std::string& shortfall = seating_.shortfall();
  if (std::exchange(shortfall_told_, shortfall).empty() && !shortfall.empty()) {
    send_(control::Remark{
        text("{}: {}, so its ranks are not bound", printable(plan().host_name), shortfall)});
  }
}

void Residents::report_binding(std::uint32_t index) {
  if (!plan().binding.report) return;
  send_(control::Remark{text("rank {} on {}: {}", index, printable(plan().host_name),
                             seating_.seat_of(index).description)});
}

}  // namespace shoal::runtime
