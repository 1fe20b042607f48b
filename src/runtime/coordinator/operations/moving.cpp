#include "runtime/coordinator/operations/moving.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace shoal::runtime {

namespace transit = control::transit;

// For a target to confirm that it has let go, once the ranks are running again.
constexpr Duration release_patience = std::chrono::seconds(2);

std::string parting_companions(std::uint32_t index, std::vector<std::uint32_t> left_behind) {
  std::ranges::sort(left_behind);
  return text(
      "rank {} has an MPI_COMM_TYPE_SHARED communicator with {}; move them together, or start the "
      "job with SHOAL_KEEP_SHARED_TOGETHER=0",
      index, rank_list(left_behind));
}

// Planning.

void Moving::then_survey(const std::function<std::vector<std::uint32_t>()>& ranks) {
  then(Stage::survey, [=, this] { step_each(ranks(), control::step::Survey{}); });
}

std::map<HostId, std::vector<Moving::Party>> Moving::parties() const {
  std::map<HostId, std::vector<Party>> found;
  std::set<std::uint32_t> seen;
  const auto is_new = [&](std::uint32_t index) {
    return companions_.contains(index) && !roster_.ranks[index].ended() &&
           seen.insert(index).second;
  };
  for (const auto& [first, others] : companions_) {
    if (!is_new(first)) continue;
    Party& party = found[roster_.ranks[first].host].emplace_back(Party{first});
    for (std::size_t next = 0; settings_.keep_shared_together && next < party.size(); ++next) {
      for (const std::uint32_t other : companions_.at(party[next])) {
        if (is_new(other)) party.push_back(other);
      }
    }
  }
  return found;
}

void Moving::send(std::uint32_t index, HostId target) {
  if (roster_.ranks[index].host == target) return;
  travels_.try_emplace(index, Travel{roster_.ranks[index].host, target});
  targets_.insert(target);
}

std::vector<std::uint32_t> Moving::movers() const {
  std::vector<std::uint32_t> indices;
  indices.reserve(travels_.size());
  for (const auto& [index, travel] : travels_) indices.push_back(index);
  return indices;
}

HostId Moving::destination_of(std::uint32_t index) const {
  const auto travel = travels_.find(index);
  return travel == travels_.end() ? roster_.ranks[index].host : travel->second.target;
}

// The stages.

void Moving::then_travel() {
  if (travels_.empty()) return;
  then_launch();
  std::set<HostId> hosts;
  for (const std::uint32_t index : roster_.active_ranks()) hosts.insert(destination_of(index));
  if (!dry_run_ || !settings_.allow_tcp) then_widen(hosts);
  then_step(Stage::expect, [this] { expect(); });
  then_step(Stage::check, [this] { offer(); });
  if (dry_run_) {
    return then([this] {
      pass_the_point_of_return();
      take_back();
    });
  }
  then_step(Stage::copy, [this] { step_each(movers(), control::step::Copy{}); });
  then_step(Stage::freeze, [this] {
    frozen_at_ = effects_.now();
    step_each(movers(), control::step::Freeze{});
  });
  then_step(Stage::commit, [this] { commit(); });
  then_step(Stage::resume, [this] { resume(); });
  then([this] {
    outcome_.stall_us =
        std::chrono::duration_cast<std::chrono::microseconds>(effects_.now() - frozen_at_).count();
  });
}

void Moving::then_step(Stage stage, Action act) {
  then(
      stage, std::move(act), [this] { return awaited_.empty() && unreleased_.empty(); },
      [this] { time_out_step(); });
}

void Moving::take_back() {
  if (expected_) then_step(Stage::undo, [this] { release(); });
}

void Moving::expect() {
  expected_ = true;
  for (const auto& [index, travel] : travels_) {
    awaited_.insert(index);
    order(travel.target, index, transit::Expect{roster_.ranks[index].role, dry_run_});
  }
}

void Moving::offer() {
  rank_error_ = ErrorClass::unsupported_operation;
  await_steps(movers(), control::step::Kind::offer);
  for (auto& [index, travel] : travels_) {
    travel.offered = true;
    order(travel.source, index, transit::Depart{travel.doorway, dry_run_});
  }
}

void Moving::commit() {
  pass_the_point_of_return();
  for (const auto& [index, travel] : travels_) {
    awaited_.insert(index);
    effects_.hold_input(index);
    order(travel.source, index, transit::Leave{});
  }
}

void Moving::resume() {
  for (auto& [index, travel] : travels_) {
    if (roster_.ranks[index].ended()) {
      order(travel.target, index, transit::Release{});
    } else if (!travel.doom.empty()) {
      owner_.lose_in_transit(index, travel.doom);
    } else {
      order(travel.target, index, transit::Go{std::move(travel.input), roster_.several_hosts});
    }
    effects_.follow_input(index, travel.source, travel.target);
  }
  await_steps(movers(), control::step::Kind::thaw);
}

void Moving::release() {
  std::vector<std::uint32_t> offered;
  for (const auto& [index, travel] : travels_) {
    if (travel.offered) offered.push_back(index);
    if (travel.offered) order(travel.source, index, transit::Release{.source = true});
    if (roster_.host(travel.target).reachable()) unreleased_.insert(index);
    order(travel.target, index, transit::Release{});
  }
  await_steps(offered, control::step::Kind::thaw);
  if (awaited_.empty()) allow(release_patience);
}

bool Moving::announce_arrivals() {
  std::map<HostId, std::vector<std::uint32_t>> arrivals;
  for (const auto& [index, travel] : travels_) {
    if (travel.settled) arrivals[travel.target].push_back(index);
    if (travel.settled || dry_run_) outcome_.ranks.push_back(index);
  }
  for (const auto& [host, ranks] : arrivals) {
    const std::string& name = roster_.name_of(host);
    effects_.happened({"moved", text("{} moved to {}", rank_list(ranks), name), ranks, name});
  }
  return !arrivals.empty();
}

void Moving::time_out_step() {
  const std::set<std::uint32_t> silent = awaited_;
  if (stage_ == Stage::expect) {
    for (const std::uint32_t index : silent) {
      const HostId target = travels_.at(index).target;
      fail(ErrorClass::other, text("host {}: {}", roster_.name_of(target), silence()));
      give_up_if_idle(target, silence());
    }
    return;
  }
  if (!awaited_.empty()) fail_for_awaited();
  for (const std::uint32_t index : std::exchange(unreleased_, {})) {
    give_up_if_idle(travels_.at(index).target, silence());
  }
  if (stage_ != Stage::commit && stage_ != Stage::resume) return;
  for (const std::uint32_t index : silent) {
    if (!travels_.at(index).settled) owner_.give_up(roster_.ranks[index].host, silence());
  }
}

// Events.

void Moving::take(std::uint32_t index, const control::StepDone& done) {
  if (stage_ == Stage::survey) companions_[index] = done.companions;
  if (stage_ == Stage::undo && awaited_.empty()) allow(release_patience);
  if (stage_ != Stage::check || !settings_.keep_shared_together) return;
  std::vector<std::uint32_t> left_behind;
  for (const std::uint32_t other : done.companions) {
    if (other >= roster_.ranks.size() || roster_.ranks[other].ended()) continue;
    if (destination_of(other) != destination_of(index)) left_behind.push_back(other);
  }
  if (left_behind.empty()) return;
  blame(ErrorClass::unsupported_operation, parting_companions(index, std::move(left_behind)));
}

void Moving::on_host_lost(HostId host, const std::string& cause) {
  if (stage_ < Stage::launch) return;
  if (stage_ <= Stage::resume) Staged::on_host_lost(host, cause);
  for (auto& [index, travel] : travels_) {
    if (travel.target != host) continue;
    unreleased_.erase(index);
    travel.doom = "lost host " + roster_.name_of(host);
  }
}

void Moving::on_rank_ended(std::uint32_t index) {
  awaited_.erase(index);
  if (!travels_.contains(index) || stage_ > Stage::resume) return;
  fail(stage_ <= Stage::wait ? ErrorClass::unsupported_operation : ErrorClass::other,
       text("rank {} has ended", index));
}

void Moving::on_transit(HostId host, const control::TransitReport& report) {
  const auto travel = travels_.find(report.index);
  if (travel == travels_.end()) return;
  std::visit([&](const auto& what) { note(host, report.index, travel->second, what); },
             report.what);
}

void Moving::note(HostId, std::uint32_t index, Travel& travel, const transit::Expecting& report) {
  travel.doorway = report.doorway;
  if (stage_ == Stage::expect) awaited_.erase(index);
}

void Moving::note(HostId host, std::uint32_t index, Travel& travel,
                  const transit::Progress& report) {
  if (host == travel.source && stage_ <= Stage::freeze) note_progress(index, report.bytes);
}

void Moving::note(HostId, std::uint32_t index, Travel&, const transit::Ready&) {
  if (stage_ == Stage::freeze) awaited_.erase(index);
}

void Moving::note(HostId host, std::uint32_t index, Travel& travel,
                  const transit::Departed& report) {
  if (stage_ != Stage::commit || awaited_.erase(index) == 0) return;
  roster_.host(host).crowded = report.crowded;
  roster_.relocate(index, travel.target);
  travel.input = report.input;
  outcome_.bytes += report.bytes;
}

void Moving::note(HostId host, std::uint32_t index, Travel& travel,
                  const transit::Settled& report) {
  roster_.host(host).crowded = report.crowded;
  roster_.ranks[index].pid = report.pid;
  ++roster_.ranks[index].moves;
  travel.settled = true;
}

void Moving::note(HostId host, std::uint32_t index, Travel& travel, const transit::Released&) {
  if (host == travel.target) unreleased_.erase(index);
}

void Moving::note(HostId host, std::uint32_t index, Travel& travel, const transit::Failed& report) {
  if (stage_ > Stage::resume) return;
  const std::string cause =
      text("rank {} on {}: {}", index, roster_.name_of(host), printable_lines(report.cause));
  if (stage_ == Stage::check) {
    // The rank's own answer is still to come, and may say more.
    if (host == travel.source) awaited_.erase(index);
    return blame(ErrorClass::unsupported_operation, cause);
  }
  fail(stage_ < Stage::check ? ErrorClass::unsupported_operation : ErrorClass::other, cause);
  if (host != travel.target) return;
  travel.doom = cause;
  if (stage_ == Stage::resume && has_acted() && !travel.settled) {
    owner_.lose_in_transit(index, cause);
  }
}

}  // namespace shoal::runtime
