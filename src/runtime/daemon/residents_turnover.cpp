// Residents that come and go while the job runs: candidates, the ranks that they become, and ranks
// that are replaced or have ended.
#include "runtime/daemon/residents.hpp"

namespace shoal::runtime {

// A candidate starts on the CPUs that it is likely to get, for a threading library counts them as
// it loads. It takes no seat until it is a rank.
void Residents::obey(const control::Launch& order) {
  const Cohort cohort = decode_cohort(order.cohort);
  for (const Cohort::Member& member : cohort.members) seating_.expect(member.index);
  std::size_t started = 0;
  try {
    start_candidates(cohort, started);
  } catch (const std::exception& problem) {
    for (const Cohort::Member& member : std::span(cohort.members).subspan(started)) {
      send_(control::Launched{member.index, problem.what()});
    }
  }
  for (const Cohort::Member& member : cohort.members) seating_.cancel(member.index);
}

void Residents::start_candidates(const Cohort& cohort, std::size_t& started) {
  const Runnable runnable = starter_.find(cohort.application);
  if (!runnable.remark.empty()) send_(control::Remark{runnable.remark});
  const bool crowded = seating_.will_be_crowded();
  for (const auto& [index, place] : cohort.members) {
    NewProcess process{{index}, {plan(), cohort.replaces}, seating_.seat_of(index).cpus};
    process.pid = starter_.start(
        runnable, {index, place, socket_name(), process.streams.ranks_ends, process.cpus});
    server_.add(process.rank);
    add(process, {}, false);
    reaper_.watch(process.pid);
    send_(control::Launched{index, {}, crowded});
    ++started;
  }
}

void Residents::obey(const control::Install& order) {
  for (const control::Promotion& promotion : order.promotions) seating_.expect(promotion.index);
  for (const control::Promotion& promotion : order.promotions) {
    seating_.arrive(promotion.index);
    promote(promotion, order.admission.origin == control::Origin::replacement);
  }
  follow_seating();
  for (const control::Promotion& promotion : order.promotions) {
    server_.promote(promotion, order.admission);
    report_binding(promotion.index);
    const std::optional<int> wait_status = residents_.at(promotion.index).wait_status;
    if (wait_status) report_exit(promotion.index, *wait_status);
  }
  send_(control::Reseated{crowded()});
}

void Residents::promote(const control::Promotion& promotion, bool continued) {
  auto entry = residents_.extract(promotion.candidate);
  entry.key() = promotion.index;
  Resident& resident = residents_.insert(std::move(entry)).position->second;
  resident.drain();
  for (std::optional<OutputRelay>& output : resident.outputs) {
    output.value().promote(plan(), promotion.index, continued);
  }
  if (resident.pid != 0) reaper_.adopt(resident.pid);
  // Only through the relay can a move see that the pipe has ended.
  if (resident.input_pipe) {
    input_.add_reader(
        promotion.index, std::move(resident.input_pipe),
        promotion.role.reads_input ? promotion.input : control::UnreadInput{{}, true});
  }
}

void Residents::obey(const control::Relieve& order) {
  const auto entry = residents_.find(order.index);
  if (entry == residents_.end() || entry->second.pid == 0) return;
  Resident& resident = entry->second;
  if (order.by_force) return reaper_.kill(resident.pid);
  resident.relieved = true;
  resident.parting_input = input_.unread(order.index);
  input_.remove_reader(order.index);
  for (std::optional<OutputRelay>& output : resident.outputs) output.value().hand_over();
  switchboard().relieve(order.index);
}

void Residents::obey(const control::Dismiss& order) {
  const auto entry = residents_.find(order.index);
  if (entry == residents_.end()) return;
  reaper_.dismiss(entry->second.pid);
  entry->second.drain();
  vacate(order.index);
  if (control::is_candidate(order.index)) return;
  seating_.close_up();
  follow_seating();
  send_(control::Reseated{crowded()});
}

void Residents::vacate(std::uint32_t index) {
  residents_.erase(index);
  input_.remove_reader(index);
  server_.forget(index);
  if (!control::is_candidate(index)) seating_.leave(index);
}

}  // namespace shoal::runtime
