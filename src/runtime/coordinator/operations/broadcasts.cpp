// The operations that are one step for every rank: pause, resume and notify.
#include "runtime/coordinator/operations/operation.hpp"

namespace shoal::runtime {
namespace {

class Broadcast : public Operation {
 public:
  using Operation::Operation;

 protected:
  enum class Stage : std::uint8_t { fresh, wait, step, undo };

  // Those that must have called MPI_Init first.
  virtual std::vector<std::uint32_t> needed_ranks() const { return {}; }
  virtual void conclude() = 0;

  void next() override {
    switch (stage_) {
      case Stage::fresh: stage_ = Stage::wait; return enter("wait");
      case Stage::wait: stage_ = Stage::step; return enter(name());
      case Stage::step: return conclude();
      case Stage::undo: return finish();
    }
  }
  void undo() override { finish(); }
  bool stage_is_done() const override {
    if (stage_ != Stage::wait) return awaited_.empty();
    return can_begin_with(needed_ranks());
  }
  void time_out() override {
    if (stage_ == Stage::wait) return fail_for_absentees(needed_ranks());
    Operation::time_out();
  }

  Stage stage_ = Stage::fresh;
};

class Pausing final : public Broadcast {
 public:
  using Broadcast::Broadcast;
  const char* name() const override { return "pause"; }

 private:
  void act() override {
    if (stage_ == Stage::step && !roster_.paused) step_all(control::step::Pause{});
    if (stage_ == Stage::undo) step_all(control::step::Resume{});
  }
  void conclude() override {
    if (std::exchange(roster_.paused, true)) return finish();
    finish(Event{"paused", "the job is paused"});
  }
  void undo() override {
    if (std::exchange(stage_, Stage::undo) != Stage::step || roster_.paused) return finish();
    enter("undo");
  }
};

class Resuming final : public Broadcast {
 public:
  using Broadcast::Broadcast;
  const char* name() const override { return "resume"; }

 private:
  void act() override {
    if (stage_ != Stage::step) return;
    pass_the_point_of_return();
    was_paused_ = std::exchange(roster_.paused, false);
    if (was_paused_) step_all(control::step::Resume{});
  }
  void conclude() override {
    if (!was_paused_) return finish();
    finish(Event{"resumed", "the job is resumed"});
  }

  bool was_paused_ = false;
};

class Notifying final : public Broadcast {
 public:
  Notifying(const Context& context, control::request::Notify request)
      : Broadcast(context), request_(std::move(request)) {
    if (request_.data.size() <= control::notice_bytes_max) return;
    fail(ErrorClass::arg, text("a notice of {} bytes is over the limit of {}", request_.data.size(),
                               control::notice_bytes_max));
  }
  const char* name() const override { return "notify"; }

 private:
  std::vector<std::uint32_t> needed_ranks() const override { return roster_.all_ranks(); }
  void act() override {
    if (stage_ != Stage::step) return;
    pass_the_point_of_return();
    step_all(control::step::Notice{request_.tag, std::move(request_.data)});
  }
  void take(std::uint32_t, const control::StepDone& done) override {
    outcome_.callbacks += done.had_callback;
  }
  void conclude() override {
    finish(Event{"notified", text("notice {} ran the callbacks of {} of {} ranks", request_.tag,
                                  outcome_.callbacks, roster_.active_ranks().size())});
  }

  control::request::Notify request_;
};

}  // namespace

std::unique_ptr<Operation> make_operation(const Operation::Context& context,
                                          control::request::Pause) {
  return std::make_unique<Pausing>(context);
}

std::unique_ptr<Operation> make_operation(const Operation::Context& context,
                                          control::request::Resume) {
  return std::make_unique<Resuming>(context);
}

std::unique_ptr<Operation> make_operation(const Operation::Context& context,
                                          control::request::Notify request) {
  return std::make_unique<Notifying>(context, std::move(request));
}

}  // namespace shoal::runtime
