// Saves every rank. See control/transit_messages.hpp.
//
// No image is begun before all ranks are parked, so that together they show one moment, in the
// ranks' files too.
#include <algorithm>

#include <array>

#include "runtime/coordinator/operations/operation.hpp"

namespace shoal::runtime {
namespace {

class Checkpointing final : public Operation {
 public:
  Checkpointing(const Context& context, control::request::Checkpoint request)
      : Operation(context),
        request_(std::move(request)),
        ranks_(roster_.active_ranks()),
        saved_{roster_.job, {}, std::vector<SavedRank>(ranks_.size())} {
    for (std::uint32_t index = 0; index < roster_.ranks.size(); ++index) {
      if (roster_.ranks[index].lost) on_rank_ended(index);
    }
  }

  const char* name() const override { return "checkpoint"; }
  bool ranks_stand() const override { return stage_ >= Stage::freeze && stage_ != Stage::tidy; }

  void on_transit(HostId, const control::TransitReport& report) override {
    namespace transit = control::transit;
    const std::uint32_t index = report.index;
    if (!std::ranges::binary_search(ranks_, index) || stage_ > Stage::write) return;
    if (const auto* progress = std::get_if<transit::Progress>(&report.what)) {
      note_progress(index, progress->bytes);
    } else if (std::holds_alternative<transit::Parked>(report.what) && stage_ == Stage::freeze) {
      awaited_.erase(index);
    } else if (const auto* saved = std::get_if<transit::Saved>(&report.what)) {
      saved_.ranks[place_of(index)].image = saved->image;
      saved_.ranks[place_of(index)].input = saved->input;
      outcome_.bytes += saved->image.bytes;
      awaited_.erase(index);
      allow(settings_.operation_timeout);
    } else if (const auto* failed = std::get_if<transit::Failed>(&report.what)) {
      fail(rank_error_, text("{}: {}", roster_.describe(index), printable_lines(failed->cause)));
    }
  }

  void on_stored(const Stored& stored) override {
    tidying_ = storing_ && stored.tidying;
    if (!std::exchange(storing_, false)) return;
    if (stage_ == Stage::open) saved_.folder = stored.folder;
    if (stored.failure.empty()) return;
    fail(stage_ == Stage::open ? ErrorClass::unsupported_operation : ErrorClass::other,
         printable_lines(stored.failure));
  }

  // Once the images are written, the checkpoint does not need the rank.
  void on_rank_ended(std::uint32_t index) override {
    awaited_.erase(index);
    if (stage_ > Stage::write || roster_.ranks[index].finalized) return;
    fail(stage_ <= Stage::wait ? ErrorClass::unsupported_operation : ErrorClass::other,
         text("rank {} has ended", index));
  }

  void cancel() override {
    abandon_files();
    Operation::cancel();
  }

 private:
  enum class Stage : std::uint8_t {
    fresh,
    wait,
    open,
    check,
    freeze,
    write,
    commit,
    resume,
    tidy,
    undo
  };
  static constexpr std::array stage_names{"",      "wait",   "open",   "check", "freeze",
                                          "write", "commit", "resume", "tidy",  "undo"};

  void go_to(Stage stage) { enter(stage_names.at(static_cast<std::size_t>(stage_ = stage))); }

  void next() override {
    if (stage_ == Stage::undo) {
      abandon_files();
      return finish();
    }
    if (stage_ == Stage::check && request_.dry_run) {
      pass_the_point_of_return();
      return undo();
    }
    if (stage_ == Stage::commit) {
      pass_the_point_of_return();
      has_files_ = false;
    }
    if (stage_ == (request_.stop ? Stage::commit : Stage::resume)) {
      note_stall();
      return tidying_ ? go_to(Stage::tidy) : conclude();
    }
    if (stage_ == Stage::tidy) return conclude();
    go_to(static_cast<Stage>(static_cast<int>(stage_) + 1));
  }

  void undo() override {
    storing_ = false;
    go_to(Stage::undo);
  }

  void act() override {
    switch (stage_) {
      case Stage::open:
        storing_ = has_files_ = true;
        return effects_.open_checkpoint(id_, request_.folder, request_.dry_run);
      case Stage::check: return offer();
      case Stage::freeze:
        frozen_at_ = effects_.now();
        return step_each(ranks_, control::step::Freeze{});
      case Stage::write:
        awaited_.insert(ranks_.begin(), ranks_.end());
        return order_all(control::transit::Write{});
      case Stage::commit: return commit();
      case Stage::resume:
      case Stage::undo:
        if (!offered_) return;
        await_steps(ranks_, control::step::Kind::thaw);
        return order_all(control::transit::Release{.source = true});
      default: return;
    }
  }

  bool stage_is_done() const override {
    const auto lingers = [this](std::uint32_t index) { return !roster_.ranks[index].exited; };
    if (stage_ == Stage::wait) return can_begin_with(ranks_) && none_is(lingerers(), lingers);
    if (stage_ == Stage::tidy) return !tidying_;
    return awaited_.empty() && !storing_;
  }

  void time_out() override {
    if (stage_ == Stage::wait && lingerers().empty()) return fail_for_absentees(ranks_);
    if (stage_ == Stage::wait) {
      return fail(ErrorClass::unsupported_operation,
                  "done with the job, but still running: " + rank_list(lingerers()));
    }
    // Removing a large checkpoint can take long, and the new one does not depend on it.
    if (stage_ == Stage::tidy) return conclude();
    if (!storing_) return Operation::time_out();
    fail(ErrorClass::other, text("the folder {} has not answered within {} s",
                                 printable(request_.folder), settings_.operation_timeout.count()));
  }

  // What they do after MPI_Finalize would be missing after a restart.
  std::vector<std::uint32_t> lingerers() const {
    std::vector<std::uint32_t> found = roster_.all_ranks();
    std::erase_if(found, [this](std::uint32_t index) { return !roster_.ranks[index].ended(); });
    return found;
  }

  std::uint32_t place_of(std::uint32_t index) const {
    return std::ranges::lower_bound(ranks_, index) - ranks_.begin();
  }

  void commit() {
    storing_ = true;
    saved_.next_index = roster_.ranks.size();
    saved_.malleable = roster_.malleable;
    for (const std::uint32_t index : ranks_) {
      const Roster::Rank& rank = roster_.ranks[index];
      SavedRank& saved = saved_.ranks[place_of(index)];
      saved.index = index;
      saved.world = rank.world;
      saved.application_number = rank.role.application;
      saved.retiring = rank.retiring;
    }
    effects_.commit_checkpoint(id_, saved_);
  }

  void offer() {
    offered_ = true;
    rank_error_ = ErrorClass::unsupported_operation;
    await_steps(ranks_, control::step::Kind::offer);
    for (const std::uint32_t index : ranks_) {
      const bool asked = petitioner_ && petitioner_->index == index;
      order(
          roster_.ranks[index].host, index,
          control::transit::Save{saved_.folder, request_.dry_run, asked ? petitioner_->ticket : 0});
    }
  }

  void take(std::uint32_t index, const control::StepDone& done) override {
    if (stage_ != Stage::check) return;
    for (const std::uint32_t other : done.companions) {
      if (!std::ranges::binary_search(ranks_, other)) continue;
      saved_.ranks[place_of(index)].companions.push_back(place_of(other));
    }
  }

  void order_all(const decltype(control::TransitOrder::what)& what) {
    for (const std::uint32_t index : ranks_) order(roster_.ranks[index].host, index, what);
  }

  void abandon_files() {
    if (std::exchange(has_files_, false)) effects_.abandon_checkpoint();
  }

  void note_stall() {
    outcome_.stall_us =
        std::chrono::duration_cast<std::chrono::microseconds>(effects_.now() - frozen_at_).count();
  }

  void conclude() {
    finish(Event{"checkpointed", "the job is saved in " + printable(request_.folder)},
           request_.stop ? Sequel::stop : Sequel::nothing);
  }

  const control::request::Checkpoint request_;
  const std::vector<std::uint32_t> ranks_;
  SavedJob saved_;
  Stage stage_ = Stage::fresh;
  bool storing_ = false;
  bool tidying_ = false;
  bool has_files_ = false;  // that are not yet a checkpoint
  bool offered_ = false;
  Instant frozen_at_;
};

}  // namespace

std::unique_ptr<Operation> make_operation(const Operation::Context& context,
                                          control::request::Checkpoint request) {
  return std::make_unique<Checkpointing>(context, std::move(request));
}

}  // namespace shoal::runtime
