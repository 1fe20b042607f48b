#include "mpi/coll/launch.hpp"

#include "base/limits.hpp"

namespace shoal::mpi::coll {

ScheduleRequest::ScheduleRequest(Communicator& comm, bool persistent)
    : Schedule(comm, false),
      team_(*this, comm, Tags(comm, persistent ? Tags::persistent_bit : Tags::nonblocking_bit)) {
  if (persistent) {
    runs_ = comm.new_series(team_.tag());
  } else {
    plan_ = &comm.plan();
  }
  communicator_ = &comm;
  persistent_ = persistent;
  state_ = State::inactive;
}

void ScheduleRequest::hold(const Object* object) {
  if (!object) return;
  if (held_.empty()) held_.reserve(2);
  if (held_.empty() || held_.back().get() != object) held_.emplace_back(object);
}

void ScheduleRequest::keep(IntView& values) {
  if (values.empty()) return;
  std::vector<Count>& copy = arrays_.emplace_back(values.size());
  for (std::size_t i = 0; i < copy.size(); ++i) copy[i] = values[i];
  values = IntView(copy.data(), copy.size());
}

void ScheduleRequest::keep(Blocks& blocks) {
  hold(blocks.type);
  keep(blocks.counts);
  keep(blocks.displacements);
  if (blocks.types.empty()) return;
  blocks.types = type_arrays_.emplace_back(blocks.types.begin(), blocks.types.end());
  for (const datatype::Datatype* type : blocks.types) hold(type);
}

void ScheduleRequest::keep(Reduction& reduction) {
  hold(reduction.type);
  hold(reduction.op);
  runs_programs_code_ = reduction.op->is_user_defined();
}

void ScheduleRequest::start() {
  forget_failure();
  team_.heed_revoke();
  thrown_ = ErrorClass::success;
  // A user-defined operator lets other threads in, and they may look at the request.
  state_ = State::active;
  rounding_ = {};
  try {
    if (runs_) {
      runs_->start_next();
      team_.follow(runs_->plan());
    }
    task_ = run(team_);
  } catch (...) {
    state_ = State::inactive;
    throw;
  }
  under_way_ = this;
  engine_.flush();
  settle();
}

void ScheduleRequest::wake() {
  if (runs_programs_code_) return engine_.defer(*this);
  rounding_.apply_to([&] { resume(); });
  settle();
}

void ScheduleRequest::run_on_program_thread() {
  engine::Engine& engine = engine_;
  resume();
  settle();
  engine.flush();
  engine.notify();
}

// Completes the request if the algorithm has ended, and may destroy it.
void ScheduleRequest::settle() {
  if (!task_.done()) return;
  try {
    task_.await_resume();
  } catch (const Error& failure) {
    thrown_ = failure.error_class();
    thrown_cause_ = failure.what();
  } catch (const std::bad_alloc& failure) {
    thrown_ = ErrorClass::no_mem;
    thrown_cause_ = cause_of(failure);
  } catch (...) {
    thrown_ = ErrorClass::other;
    thrown_cause_ = "the operator threw an exception";
  }
  task_ = {};
  cancel_transfers();
  if (pending(Lane::both) != 0) return sleep({}, Lane::both, 0);

  release_orphans();
  complete({.error = thrown_ != ErrorClass::success ? thrown_ : error()});
  const Ref<ScheduleRequest> perhaps_last = std::move(under_way_);
}

std::string ScheduleRequest::failure_cause() const {
  return thrown_ != ErrorClass::success ? thrown_cause_ : describe_failure();
}

}  // namespace shoal::mpi::coll
