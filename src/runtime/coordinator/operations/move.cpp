// Moves a set of ranks to one host, all of them or none. See control/transit_messages.hpp.
//
// The decision is the sending of Leave, when every new process is ready. Before it, any failure
// leaves the ranks where they were. After it, a lost target is a lost host. A new process gets Go
// only when the old one has departed, so the two never both run.
#include <algorithm>
#include <array>

#include "base/words.hpp"
#include "runtime/coordinator/operations/operation.hpp"

namespace shoal::runtime {
namespace {

namespace transit = control::transit;

class Moving final : public Operation {
 public:
  Moving(const Context& context, control::request::Move request)
      : Operation(context), request_(std::move(request)) {
    find_target();
    choose_movers();
  }

  const char* name() const override { return "move"; }
  bool is_moving(std::uint32_t index) const override { return travels_.contains(index); }
  bool holds_signals() const override { return stage_ >= Stage::freeze; }

  void on_transit(HostId host, const control::TransitReport& report) override {
    const auto travel = travels_.find(report.index);
    if (travel == travels_.end()) return;
    std::visit([&](const auto& what) { note(host, report.index, travel->second, what); },
               report.what);
  }

  void on_host_lost(HostId host, const std::string& cause) override {
    if (host != target_ || stage_ < Stage::launch) return;
    unreleased_.clear();
    if (stage_ == Stage::undo) return;
    fail(ErrorClass::other,
         text("{} {}: {}", stage_ == Stage::launch ? "cannot start on host" : "lost host",
              target_name(), printable_lines(cause)));
    for (auto& [index, travel] : travels_) travel.doom = "lost host " + target_name();
  }

  void on_rank_ended(std::uint32_t index) override {
    awaited_.erase(index);
    if (!travels_.contains(index) || stage_ == Stage::undo) return;
    fail(stage_ <= Stage::wait ? ErrorClass::unsupported_operation : ErrorClass::other,
         text("rank {} has ended", index));
  }

 private:
  enum class Stage : std::uint8_t {
    fresh,
    wait,
    launch,
    widen,
    expect,
    check,
    copy,
    freeze,
    commit,
    resume,
    undo
  };
  static constexpr std::array stage_names{"",     "wait",   "launch", "widen",  "expect", "check",
                                          "copy", "freeze", "commit", "resume", "undo"};
  // For a target to confirm that it has let go, once the ranks are running again.
  static constexpr Duration release_patience = std::chrono::seconds(2);

  struct Travel {
    HostId source{};
    control::Doorway doorway = {};
    control::UnreadInput input = {};
    bool offered = false;
    bool settled = false;
    std::string doom = {};  // why its new process will never run
  };

  const std::string& target_name() const { return roster_.host(target_).name; }

  void find_target() {
    std::string names;
    for (std::uint32_t id = 0; id < roster_.hosts.size(); ++id) {
      const std::string& name = roster_.hosts[id].name;
      target_ = HostId{id};
      if (lower_case(name) == lower_case(request_.host)) return;
      if (id < 16) names += (id == 0 ? "" : ", ") + name;
    }
    fail(ErrorClass::arg,
         text("{} is not a host of the job, which has {}{}", in_quotes(request_.host), names,
              roster_.hosts.size() > 16 ? " and more" : ""));
  }

  void choose_movers() {
    if (request_.ranks.empty()) fail(ErrorClass::arg, "no rank is named");
    for (const std::uint32_t index : request_.ranks) {
      if (index >= roster_.ranks.size()) {
        fail(ErrorClass::rank, text("the job has no rank {}; its ranks are 0 to {}", index,
                                    roster_.ranks.size() - 1));
      } else if (roster_.ranks[index].ended()) {
        fail(ErrorClass::unsupported_operation, text("rank {} has ended", index));
      } else if (roster_.ranks[index].host != target_) {
        travels_.try_emplace(index, Travel{roster_.ranks[index].host});
      }
    }
    for (const auto& [index, travel] : travels_) movers_.push_back(index);
    if (needs_widening() && !movers_.empty() && !settings_.allow_tcp) {
      fail(ErrorClass::unsupported_operation,
           "the job would span several hosts, but SHOAL_TRANSPORTS does not allow tcp");
    }
  }

  bool needs_widening() const {
    return !roster_.several_hosts && movers_.size() < roster_.ranks.size();
  }

  void go_to(Stage stage) { enter(stage_names.at(static_cast<std::size_t>(stage_ = stage))); }

  void next() override {
    if (movers_.empty() || stage_ == Stage::undo) return finish();
    if (stage_ == Stage::check && request_.dry_run) {
      pass_the_point_of_return();
      return undo();
    }
    if (stage_ == Stage::resume) return conclude();
    if (stage_ == Stage::widen && needs_widening()) roster_.several_hosts = true;
    auto stage = static_cast<Stage>(static_cast<int>(stage_) + 1);
    if (stage == Stage::widen && (!needs_widening() || request_.dry_run)) stage = Stage::expect;
    go_to(stage);
  }

  void undo() override {
    if (!expected_) return finish();
    go_to(Stage::undo);
  }

  void act() override {
    switch (stage_) {
      case Stage::launch: return owner_.launch(target_);
      case Stage::widen:
        rank_error_ = ErrorClass::unsupported_operation;
        return step_all(control::step::Widen{});
      case Stage::expect: return expect();
      case Stage::check: return offer();
      case Stage::copy: return step_each(movers_, control::step::Copy{});
      case Stage::freeze:
        frozen_at_ = effects_.now();
        return step_each(movers_, control::step::Freeze{});
      case Stage::commit: return commit();
      case Stage::resume: return resume();
      case Stage::undo: return release();
      default: return;
    }
  }

  bool stage_is_done() const override {
    switch (stage_) {
      case Stage::wait: return roster_.started && absent(movers_).empty();
      case Stage::launch: return roster_.host(target_).state == Roster::Host::State::prepared;
      default: return awaited_.empty() && unreleased_.empty();
    }
  }

  void expect() {
    expected_ = true;
    for (const std::uint32_t index : movers_) {
      awaited_.insert(index);
      order(target_, index, transit::Expect{roster_.ranks[index].role, request_.dry_run});
    }
  }

  void offer() {
    rank_error_ = ErrorClass::unsupported_operation;
    await_steps(movers_, control::step::Kind::offer);
    for (auto& [index, travel] : travels_) {
      travel.offered = true;
      order(travel.source, index, transit::Depart{travel.doorway, request_.dry_run});
    }
  }

  void commit() {
    pass_the_point_of_return();
    for (const auto& [index, travel] : travels_) {
      awaited_.insert(index);
      effects_.hold_input(index);
      order(travel.source, index, transit::Leave{});
    }
  }

  void resume() {
    for (auto& [index, travel] : travels_) {
      if (roster_.ranks[index].ended()) {
        order(target_, index, transit::Release{});
      } else if (!travel.doom.empty()) {
        owner_.lose_in_transit(index, travel.doom);
      } else {
        order(target_, index, transit::Go{std::move(travel.input), roster_.several_hosts});
      }
      effects_.follow_input(index, travel.source, target_);
    }
    await_steps(movers_, control::step::Kind::thaw);
  }

  void release() {
    std::vector<std::uint32_t> offered;
    for (const auto& [index, travel] : travels_) {
      if (travel.offered) offered.push_back(index);
      if (travel.offered) order(travel.source, index, transit::Release{.source = true});
      if (roster_.host(target_).reachable()) unreleased_.insert(index);
      order(target_, index, transit::Release{});
    }
    await_steps(offered, control::step::Kind::thaw);
    if (awaited_.empty()) allow(release_patience);
  }

  void conclude() {
    outcome_.stall_us =
        std::chrono::duration_cast<std::chrono::microseconds>(effects_.now() - frozen_at_).count();
    std::erase_if(movers_, [&](std::uint32_t index) { return !travels_.at(index).settled; });
    if (movers_.empty()) return finish();
    finish(Event{"moved", text("{} moved to {}", rank_list(movers_), target_name()), movers_,
                 target_name()},
           Sequel::replan);
  }

  void take(std::uint32_t index, const control::StepDone& done) override {
    if (stage_ == Stage::undo && awaited_.empty()) allow(release_patience);
    if (stage_ != Stage::check || !settings_.keep_shared_together) return;
    std::vector<std::uint32_t> left_behind;
    for (const std::uint32_t other : done.companions) {
      if (other >= roster_.ranks.size() || travels_.contains(other)) continue;
      const Roster::Rank& rank = roster_.ranks[other];
      if (!rank.ended() && rank.host != target_) left_behind.push_back(other);
    }
    if (left_behind.empty()) return;
    std::ranges::sort(left_behind);
    blame(ErrorClass::unsupported_operation,
          text("rank {} has an MPI_COMM_TYPE_SHARED communicator with {}; move them together, or "
               "start the job with SHOAL_KEEP_SHARED_TOGETHER=0",
               index, rank_list(left_behind)));
  }

  void time_out() override {
    const std::string silence =
        text("no answer within {} s during a move", settings_.operation_timeout.count());
    if (stage_ == Stage::wait) return fail_for_absentees(movers_);
    if (stage_ == Stage::launch || stage_ == Stage::expect) {
      fail(ErrorClass::other, text("host {}: {}", target_name(), silence));
      unreleased_.clear();
      return give_up_idle_target(silence);
    }
    const std::set<std::uint32_t> silent = awaited_;
    if (!awaited_.empty()) Operation::time_out();
    if (!std::exchange(unreleased_, {}).empty()) give_up_idle_target(silence);
    if (stage_ != Stage::commit && stage_ != Stage::resume) return;
    for (const std::uint32_t index : silent) {
      if (!travels_.at(index).settled) owner_.give_up(roster_.ranks[index].host, silence);
    }
  }

  // It is launched anew for the next move, and the job's end does not wait for it.
  void give_up_idle_target(const std::string& cause) {
    if (roster_.ranks_on(target_).empty()) owner_.give_up(target_, cause);
  }

  // The daemons' reports.

  void note(HostId, std::uint32_t index, Travel& travel, const transit::Expecting& report) {
    travel.doorway = report.doorway;
    if (stage_ == Stage::expect) awaited_.erase(index);
  }
  void note(HostId host, std::uint32_t index, Travel& travel, const transit::Progress& report) {
    if (host == travel.source && stage_ <= Stage::freeze) note_progress(index, report.bytes);
  }
  void note(HostId, std::uint32_t index, Travel&, const transit::Ready&) {
    if (stage_ == Stage::freeze) awaited_.erase(index);
  }
  void note(HostId host, std::uint32_t index, Travel& travel, const transit::Departed& report) {
    if (stage_ != Stage::commit || awaited_.erase(index) == 0) return;
    roster_.host(host).crowded = report.crowded;
    roster_.ranks[index].host = target_;
    travel.input = report.input;
    outcome_.bytes += report.bytes;
  }
  void note(HostId host, std::uint32_t index, Travel& travel, const transit::Settled& report) {
    roster_.host(host).crowded = report.crowded;
    roster_.ranks[index].pid = report.pid;
    ++roster_.ranks[index].moves;
    travel.settled = true;
  }
  void note(HostId host, std::uint32_t index, Travel&, const transit::Released&) {
    if (host == target_) unreleased_.erase(index);
  }
  void note(HostId host, std::uint32_t index, Travel& travel, const transit::Failed& report) {
    if (stage_ == Stage::undo) return;
    const std::string cause =
        text("rank {} on {}: {}", index, roster_.host(host).name, printable_lines(report.cause));
    if (stage_ == Stage::check) {
      // The rank's own answer is still to come, and may say more.
      if (host == travel.source) awaited_.erase(index);
      return blame(ErrorClass::unsupported_operation, cause);
    }
    fail(stage_ < Stage::check ? ErrorClass::unsupported_operation : ErrorClass::other, cause);
    if (host != target_) return;
    travel.doom = cause;
    if (stage_ == Stage::resume && has_acted() && !travel.settled) {
      owner_.lose_in_transit(index, cause);
    }
  }
  template <class Report>
  static void note(HostId, std::uint32_t, Travel&, const Report&) {}

  const control::request::Move request_;
  Stage stage_ = Stage::fresh;
  HostId target_{};
  std::map<std::uint32_t, Travel> travels_;
  std::vector<std::uint32_t> movers_;
  std::set<std::uint32_t> unreleased_;  // by the target
  bool expected_ = false;
  Instant frozen_at_;
};

}  // namespace

std::unique_ptr<Operation> make_operation(const Operation::Context& context,
                                          control::request::Move request) {
  return std::make_unique<Moving>(context, std::move(request));
}

}  // namespace shoal::runtime
