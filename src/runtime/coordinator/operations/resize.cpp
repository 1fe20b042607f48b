// Changes the number of ranks of a program that can do so.
//
// The ranks that are to join are started first. Then the program's rank 0 is told that there is a
// resize, and claims it in its next poll. The answer to that claim is the decision.
#include <algorithm>

#include "base/text.hpp"
#include "runtime/coordinator/operations/starting.hpp"
#include "runtime/coordinator/operations/vacancies.hpp"
#include "runtime/host_list.hpp"

namespace shoal::runtime {

namespace {

class Resizing final : public Starting {
 public:
  Resizing(const Context& context, control::request::Resize request)
      : Starting(context), request_(std::move(request)) {
    then([this] {
      if (request_.hosts.empty()) return;
      for (const HostSpec& host : hosts_in(request_.hosts))
        given_up_.insert(listed_host(host.name));
    });
    then_wait_for([this] { return roster_.all_ranks(); });
    then(
        Stage::wait, [this] { allow(declaration_patience); },
        [this] { return roster_.malleable.has_value(); },
        [this] {
          fail(ErrorClass::unsupported_operation,
               "the program cannot be resized, for it has not called Shoal_Resize_init; "
               "`shoal grow --rebalance` and `shoal drain` change its hosts instead");
        });
    then([this] { plan(); });
  }

  const char* name() const override { return request_.hosts.empty() ? "resize" : "shrink"; }
  bool lets_ranks_finish() const override { return stage_ == Stage::settle; }

  std::optional<control::Request> remainder() const override {
    if (request_.hosts.empty()) return {};
    return control::request::Drain{request_.hosts};
  }

  bool takes(const Petitioner& petitioner, const control::ResizeWord& word) override {
    if (work_.empty() || petitioner.index != work_.front()) return false;
    if (std::holds_alternative<control::resizing::Done>(word)) {
      is_done_ = stage_ == Stage::settle;
      return false;
    }
    if (stage_ != Stage::ask) return false;
    claimant_ = petitioner;
    return true;
  }

  void on_rank_ended(std::uint32_t index) override {
    awaited_.erase(index);
    on_finishing(index);
  }

  void on_finishing(std::uint32_t index) override {
    if (!std::ranges::binary_search(work_, index)) return;
    if (stage_ < Stage::settle) return fail(ErrorClass::unsupported_operation, has_stopped(index));
    if (!roster_.ranks[index].lost) return;
    blame(ErrorClass::other, text("rank {} is lost", index));
    is_done_ = true;
  }

 private:
  // A program says that it can be resized soon after MPI_Init, or never.
  static constexpr Duration declaration_patience = std::chrono::seconds(3);

  static std::string has_stopped(std::uint32_t index) {
    return text("rank {} has finished its work", index);
  }

  void plan() {
    const Malleable& malleable = roster_.malleable.value();
    work_ = malleable.work;
    const std::size_t wanted =
        request_.adds ? std::min<std::size_t>(work_.size() + request_.ranks, malleable.most)
                      : request_.ranks;
    for (std::size_t place = 0; place < work_.size(); ++place) {
      const Roster::Rank& rank = roster_.ranks[work_[place]];
      if (!rank.working) throw Error(ErrorClass::unsupported_operation, has_stopped(work_[place]));
      if (request_.hosts.empty() ? place >= wanted : given_up_.contains(rank.host)) {
        outcome_.leavers.push_back(work_[place]);
      }
    }
    const std::size_t size =
        request_.hosts.empty() ? wanted : work_.size() - outcome_.leavers.size();
    if (size == work_.size()) return work_.clear();
    if (size < malleable.least || size > malleable.most) {
      throw Error(request_.hosts.empty() ? ErrorClass::arg : ErrorClass::unsupported_operation,
                  text("the program takes {} to {} ranks, and would have {}", malleable.least,
                       malleable.most, size));
    }
    if (roster_.paused) throw Error(ErrorClass::unsupported_operation, "the job is paused");
    if (size > work_.size()) recruit_joiners(size - work_.size());
    then_ask();
  }

  void recruit_joiners(std::size_t count) {
    if (count > ranks_max)
      throw Error(ErrorClass::arg, text("a job has at most {} ranks", ranks_max));
    const Roster::Rank& root = roster_.ranks[work_.front()];
    Vacancies vacancies(roster_);
    while (recruits_.size() < count) {
      const std::optional<HostId> host = vacancies.take();
      if (!host) {
        throw Error(ErrorClass::unsupported_operation,
                    text("the hosts' max_slots leave room for {} more ranks", recruits_.size()));
      }
      recruit(*host, root.program, root.role.application);
    }
    then_start_world();
  }

  void then_ask() {
    const Duration time = patience(request_.timeout_s);
    const auto seconds = std::chrono::ceil<std::chrono::seconds>(time).count();
    then(
        Stage::ask,
        [=, this] {
          allow(time);
          step_each({work_.front()}, control::step::Resize{});
        },
        [this] { return claimant_.has_value(); },
        [=, this] {
          fail(ErrorClass::other,
               text("the program has not called Shoal_Resize_poll within {} s", seconds));
        });
    then([this] { decide(); });
    then(
        Stage::settle, [=, this] { allow(time); },
        [this] { return is_done_ && (out_of_patience_ || have_left()); },
        [=, this] {
          out_of_patience_ = true;
          if (std::exchange(is_done_, true)) return;
          blame(ErrorClass::other,
                text("the resize is decided, but Shoal_Resize has not returned within {} s",
                     seconds));
        });
  }

  void decide() {
    pass_the_point_of_return();
    if (!recruits_.empty()) install_world(control::Origin::resize, work_.front());
    std::vector<std::uint32_t>& work = roster_.malleable.value().work;
    for (const std::uint32_t index : outcome_.leavers) owner_.retire(index);
    std::erase_if(work, [this](std::uint32_t index) { return roster_.ranks[index].retiring; });
    work.insert(work.end(), outcome_.ranks.begin(), outcome_.ranks.end());
    owner_.answer(std::exchange(claimant_, {}).value(), outcome_);
  }

  bool have_left() const {
    return none_is(outcome_.leavers,
                   [this](std::uint32_t index) { return !roster_.ranks[index].exited; });
  }

  void take_back() override {
    outcome_.leavers.clear();
    if (claimant_) owner_.answer(*claimant_, outcome_);
    Starting::take_back();
  }

  void conclude() override {
    if (work_.empty()) return finish();
    finish(Event{"resized",
                 text("the program goes from {} to {} ranks", work_.size(),
                      work_.size() + outcome_.ranks.size() - outcome_.leavers.size()),
                 outcome_.ranks.empty() ? outcome_.leavers : outcome_.ranks});
  }

  const control::request::Resize request_;
  std::set<HostId> given_up_;
  std::vector<std::uint32_t> work_;  // before the resize, rising; empty if there is nothing to do
  std::optional<Petitioner> claimant_;
  bool is_done_ = false;
  bool out_of_patience_ = false;
};

}  // namespace

std::unique_ptr<Operation> make_operation(const Operation::Context& context,
                                          control::request::Resize request) {
  return std::make_unique<Resizing>(context, std::move(request));
}

}  // namespace shoal::runtime
