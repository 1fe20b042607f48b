// Rebuilds every rank from a checkpoint. No file is cut back before all ranks are whole, and no
// rank runs before all files are. A rank that cannot be rebuilt ends the job.
#include <array>

#include "runtime/coordinator/operations/operation.hpp"

namespace shoal::runtime {
namespace {

class Restarting final : public Operation {
 public:
  Restarting(const Context& context, SavedJob saved)
      : Operation(context), saved_(std::move(saved)), ranks_(roster_.all_ranks()) {}

  const char* name() const override { return "restart"; }
  bool holds_signals() const override { return true; }
  bool ranks_stand() const override { return true; }

  void on_transit(HostId host, const control::TransitReport& report) override {
    namespace transit = control::transit;
    const std::uint32_t index = report.index;
    if (!roster_.present.contains(index)) return;
    if (const auto* progress = std::get_if<transit::Progress>(&report.what)) {
      note_progress(index, progress->bytes);
    } else if (const auto* settled = std::get_if<transit::Settled>(&report.what)) {
      roster_.host(host).crowded = settled->crowded;
      roster_.ranks[index].pid = settled->pid;
      roster_.ranks[index].joined = true;
    } else if (const auto* failed = std::get_if<transit::Failed>(&report.what)) {
      fail(ErrorClass::other,
           text("{}: {}", roster_.describe(index), printable_lines(failed->cause)));
      awaited_.erase(index);
    } else {
      awaited_.erase(index);  // Ready, or Rewound
      allow(settings_.operation_timeout);
    }
  }

  void on_rank_ended(std::uint32_t index) override {
    awaited_.erase(index);
    if (!roster_.ranks[index].joined) fail(ErrorClass::other, text("rank {} is lost", index));
  }

 private:
  enum class Stage : std::uint8_t { fresh, wait, restore, rewind, resume };
  static constexpr std::array stage_names{"", "wait", "restore", "rewind", "resume"};

  void next() override {
    if (stage_ == Stage::resume) return conclude();
    stage_ = static_cast<Stage>(static_cast<int>(stage_) + 1);
    enter(stage_names.at(static_cast<std::size_t>(stage_)));
  }

  void undo() override { finish({}, Sequel::end); }

  // A slow hook is no reason to end a job that runs.
  void conclude() {
    for (const std::uint32_t index : ranks_) {
      if (!roster_.ranks[index].joined) return undo();
    }
    for (const std::string& cause : outcome_.causes) effects_.tell_user(cause);
    finish(Event{"restarted", "the job goes on from its checkpoint"}, Sequel::replan);
  }

  void act() override {
    namespace transit = control::transit;
    if (stage_ == Stage::wait) return;
    for (const SavedRank& saved : saved_.ranks) {
      const std::uint32_t index = saved.index;
      const Roster::Rank& rank = roster_.ranks[index];
      awaited_.insert(index);
      if (stage_ == Stage::restore) {
        order(rank.host, index, transit::Restore{rank.role, saved_.folder, saved.image});
      } else if (stage_ == Stage::rewind) {
        order(rank.host, index, transit::Rewind{});
      } else {
        const control::UnreadInput input = rank.role.reads_input ? saved.input : decltype(input){};
        order(rank.host, index, transit::Go{input, roster_.several_hosts});
      }
    }
    if (stage_ != Stage::resume) return;
    pass_the_point_of_return();
    await_steps(ranks_, control::step::Kind::thaw);
  }

  bool stage_is_done() const override {
    return stage_ == Stage::wait ? roster_.started : awaited_.empty();
  }

  // Starting the daemons has a deadline of its own.
  void time_out() override {
    if (stage_ == Stage::wait) return allow(settings_.operation_timeout);
    Operation::time_out();
  }

  const SavedJob saved_;
  const std::vector<std::uint32_t> ranks_;
  Stage stage_ = Stage::fresh;
};

}  // namespace

std::unique_ptr<Operation> make_restart(const Operation::Context& context, const SavedJob& saved) {
  return std::make_unique<Restarting>(context, saved);
}

}  // namespace shoal::runtime
