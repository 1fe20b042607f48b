// Lets a new process take over a rank.
//
// The old one hands over and detaches, and what it leaves is fed to the new one piece by piece.
// The decision is the sending of Relieve, when the new one has it all. That becomes the rank only
// when the old one has exited, so the two never both run.
#include <algorithm>
#include <span>

#include "base/text.hpp"
#include "runtime/coordinator/operations/moving.hpp"
#include "runtime/coordinator/operations/starting.hpp"
#include "runtime/coordinator/operations/vacancies.hpp"

namespace shoal::runtime {

namespace {

class Replacing final : public Starting {
 public:
  Replacing(const Context& context, control::request::Replace request)
      : Starting(context), request_(std::move(request)), index_(request_.rank) {
    then([this] {
      active_rank(index_);
      if (!request_.host.empty()) target_ = known_host(request_.host);
    });
    then_wait_for([this] { return std::vector{index_}; });
    then([this] { plan(); });
  }

  const char* name() const override { return "replace"; }
  bool is_moving(std::uint32_t index) const override { return index == index_ && holds_signals(); }
  bool holds_signals() const override { return stage_ >= Stage::copy; }

  void on_rank_ended(std::uint32_t index) override {
    awaited_.erase(index);
    if (index != index_ || stage_ == Stage::undo) return;
    fail(stage_ <= Stage::wait ? ErrorClass::unsupported_operation : ErrorClass::other,
         text("rank {} has ended", index));
  }

  void on_finishing(std::uint32_t index) override {
    if (index == index_) fail(ErrorClass::unsupported_operation, finishes());
  }

  void on_relieved(const control::Relieved& report) override {
    input_ = report.input;
    awaited_.erase(report.index);
  }

 private:
  std::string finishes() const {
    return text("rank {} has called MPI_Finalize, and has not handed over", index_);
  }

  void plan() {
    const Roster::Rank& rank = active_rank(index_);
    if (!rank.working) throw Error(ErrorClass::unsupported_operation, finishes());
    choose_successor(rank);
    then_launch();
    then_widen(hosts_with_recruits(index_));
    const auto world_size = std::ranges::count(std::span(roster_.ranks).subspan(rank.world),
                                               rank.world, &Roster::Rank::world);
    then_start({index_ - rank.world, static_cast<std::uint32_t>(world_size), index_, true});
    then(
        Stage::ask, [this] { ask(); }, {}, [this] { fail_for_no_handover(); });
    then(
        Stage::copy, [this] { fetch(); }, [this] { return is_fed_; },
        [this] { fail(ErrorClass::other, text("rank {}: {}", index_, silence())); });
    then(
        Stage::commit, [this] { commit(); }, {}, [this] { hurry_the_old_process(); });
  }

  void choose_successor(const Roster::Rank& rank) {
    Program program = rank.program;
    if (!request_.command.empty()) {
      Application changed = *program;
      changed.command = request_.command;
      changed.folders = {request_.folder};
      program = std::make_shared<Application>(std::move(changed));
    }
    for (const auto& [number, standby] : roster_.candidates) {
      if (standby.program != program || standby.host != target_.value_or(standby.host)) continue;
      recruit(standby.host, program);
      recruits_.back().candidate = number;
      return;
    }
    recruit(target_.value_or(rank.host), program, rank.role.application);
  }

  void ask() {
    asked_ = true;
    rank_error_ = ErrorClass::unsupported_operation;
    allow(patience(request_.timeout_s));
    step_each({index_}, control::step::Handover{});
  }

  void fail_for_no_handover() {
    fail(ErrorClass::other,
         text("rank {} has not called Shoal_Handover within {} s", index_,
              std::chrono::ceil<std::chrono::seconds>(patience(request_.timeout_s)).count()));
  }

  void fetch() {
    if (handed_over_at_ == Instant{}) handed_over_at_ = effects_.now();
    step_each({index_}, control::step::Fetch{});
  }

  void take(std::uint32_t, const control::StepDone& done) override {
    if (!done.failures.empty()) return;
    if (done.kind == control::step::Kind::handover) return check(done.companions);
    if (stage_ != Stage::copy) return;
    if (done.kind == control::step::Kind::feed) return fetch();
    is_fed_ = done.piece.empty();
    if (is_fed_) return;
    note_progress(index_, outcome_.bytes += done.piece.size());
    const Recruit& heir = recruits_.front();
    await_steps({heir.candidate}, control::step::Kind::feed);
    effects_.send(heir.host,
                  control::StepFor{heir.candidate, {id_, control::step::Feed{done.piece}}});
  }

  void check(std::vector<std::uint32_t> companions) {
    std::erase_if(companions, [this](std::uint32_t other) {
      const Roster::Rank& rank = roster_.ranks.at(other);
      return rank.ended() || rank.host == recruits_.front().host || !settings_.keep_shared_together;
    });
    if (companions.empty()) return;
    fail(ErrorClass::unsupported_operation, parting_companions(index_, std::move(companions)));
  }

  void commit() {
    pass_the_point_of_return();
    awaited_.insert(index_);
    effects_.hold_input(index_);
    effects_.send(roster_.ranks[index_].host, control::Relieve{index_});
  }

  // Its exit handlers may hang.
  void hurry_the_old_process() {
    const HostId host = roster_.ranks[index_].host;
    if (std::exchange(hurried_, true)) return owner_.give_up(host, silence());
    allow(settings_.operation_timeout);
    effects_.send(host, control::Relieve{index_, true});
  }

  void take_back() override {
    Starting::take_back();
    if (asked_) then(Stage::undo, [this] { step_each({index_}, control::step::Thaw{}); });
  }

  void conclude() override {
    const Recruit& heir = recruits_.front();
    Roster::Rank& rank = roster_.ranks[index_];
    const HostId source = rank.host;
    if (rank.ended()) {
      owner_.dismiss(heir.candidate);
    } else if (!roster_.candidates.contains(heir.candidate)) {
      owner_.lose_in_transit(index_, outcome_.causes.at(0));
    } else {
      install(heir, rank);
    }
    effects_.follow_input(index_, source, heir.host);
    if (rank.ended()) return finish();
    const std::string& host = outcome_.words = roster_.name_of(heir.host);
    finish(
        Event{"replaced", text("rank {} is replaced, and is on {}", index_, host), {index_}, host},
        heir.host == source ? Sequel::nothing : Sequel::replan);
  }

  void install(const Recruit& heir, Roster::Rank& rank) {
    roster_.relocate(index_, heir.host);
    rank.program = heir.program;
    rank.pid = roster_.candidates.at(heir.candidate).pid;
    forget_candidate(heir.candidate);
    effects_.send(heir.host, control::Install{{{heir.candidate, index_, rank.role, input_}},
                                              admission(control::Origin::replacement)});
    outcome_.ranks = {index_};
    outcome_.stall_us =
        std::chrono::ceil<std::chrono::microseconds>(effects_.now() - handed_over_at_).count();
  }

  const control::request::Replace request_;
  const std::uint32_t index_;
  std::optional<HostId> target_;
  control::UnreadInput input_;
  Instant handed_over_at_;
  bool asked_ = false;
  bool is_fed_ = false;
  bool hurried_ = false;
};

// Standbys go to spare hosts first, one for each slot, and then wherever the next ranks would.
class Reserving final : public Starting {
 public:
  explicit Reserving(const Context& context) : Starting(context) {
    then([this] { plan(std::exchange(roster_.standbys_missing, 0)); });
  }

  const char* name() const override { return "standby"; }
  bool lets_ranks_finish() const override { return true; }

 private:
  void plan(std::uint32_t count) {
    Vacancies vacancies(roster_, {}, true);
    for (const auto& [number, standby] : roster_.candidates) vacancies.put(standby.host);
    while (recruits_.size() < count) {
      const std::optional<HostId> host = vacancies.take();
      if (!host) throw Error(ErrorClass::other, "the hosts' max_slots leave no room");
      recruit(*host, roster_.first_program);
    }
    then_launch();
    const std::uint32_t size = roster_.first_size;
    then_start({size, size, control::first_candidate, true, true});
  }

  void take_back() override {
    effects_.tell_user("the standbys have not started, and the job goes on: " +
                       outcome_.causes.front());
  }

  void conclude() override { finish(); }
};

}  // namespace

std::unique_ptr<Operation> make_operation(const Operation::Context& context,
                                          control::request::Replace request) {
  return std::make_unique<Replacing>(context, std::move(request));
}

std::unique_ptr<Operation> make_reserve(const Operation::Context& context) {
  return std::make_unique<Reserving>(context);
}

}  // namespace shoal::runtime
