// Runs an algorithm in each of the three forms.
#pragma once

#include <tuple>
#include <vector>

#include "base/rounding.hpp"
#include "mpi/coll/collectives.hpp"
#include "mpi/coll/reduction.hpp"
#include "mpi/coll/schedule.hpp"

namespace shoal::mpi {
struct Neighbours;
}

namespace shoal::mpi::coll {

// A nonblocking or persistent collective.
class ScheduleRequest : public Request, private Schedule, private engine::ProgramTask {
 public:
  void start() final;

 protected:
  ScheduleRequest(Communicator& comm, bool persistent);

  virtual Task run(Team& team) = 0;

  // Each makes an argument safe to use after the call has returned.
  void keep(Buffer& buffer) { hold(buffer.type); }
  void keep(Blocks& blocks);
  void keep(IntView& values);
  void keep(Reduction& reduction);
  void keep(Shares& shares) { keep(shares.counts); }
  void keep(int& /*root*/) {}
  void keep(const Neighbours*& /*those of the communicator*/) {}
  void keep(std::vector<std::byte>& /*record*/) {}
  void keep(RecordsReady& /*callback*/) {}

 private:
  void hold(const Object* object);
  void wake() final;
  void run_on_program_thread() final;
  void settle();
  std::string failure_cause() const final;

  Team team_;
  Ref<const Plan> plan_;          // of a nonblocking one
  std::unique_ptr<Series> runs_;  // of a persistent one
  Task task_;
  Rounding rounding_;  // of the thread that started it
  Ref<ScheduleRequest> under_way_;
  bool runs_programs_code_ = false;
  // What the algorithm threw, if anything.
  ErrorClass thrown_ = ErrorClass::success;
  std::string thrown_cause_;

  std::vector<Ref<const Object>> held_;
  std::vector<std::vector<Count>> arrays_;
  std::vector<std::vector<const datatype::Datatype*>> type_arrays_;
};

// `intra` and `inter` are the algorithms for the two kinds of communicator. The second is null for
// a collective that refuses that kind.
template <auto intra, auto inter, class... Arguments>
Task run_either(const Communicator& comm, Team& team, const Arguments&... arguments) {
  if constexpr (!std::is_null_pointer_v<decltype(inter)>) {
    if (comm.is_inter()) return inter(team, arguments...);
  }
  return intra(team, arguments...);
}

template <auto intra, auto inter, class... Arguments>
class RequestFor final : public ScheduleRequest {
 public:
  RequestFor(Communicator& comm, bool persistent, const Arguments&... arguments)
      : ScheduleRequest(comm, persistent), arguments_(arguments...) {
    std::apply([&](Arguments&... each) { (keep(each), ...); }, arguments_);
  }

  [[gnu::noinline]] static Ref<Request> make(Form form, Communicator& comm,
                                             const Arguments&... arguments) {
    Ref<Request> request = new RequestFor(comm, form == Form::persistent, arguments...);
    if (form == Form::nonblocking) request->start();
    return request;
  }

 private:
  Task run(Team& team) override {
    return std::apply(
        [&](const Arguments&... each) {
          return run_either<intra, inter>(*communicator_, team, each...);
        },
        arguments_);
  }

  std::tuple<Arguments...> arguments_;
};

// For a call that moves no data here. Says whether that is all there is to it.
inline bool passes_empty(Form form, Communicator& comm) {
  if (form != Form::blocking || comm.is_inter() || comm.is_revoked()) return false;
  comm.next_collective_tag(true);
  return true;
}

// The arguments have been checked: a call that is refused takes no tag, so that the program can
// make it again.
template <auto intra, auto inter, class... Arguments>
Ref<Request> launch(Form form, Communicator& comm, const Arguments&... arguments) {
  if (form != Form::blocking)
    return RequestFor<intra, inter, Arguments...>::make(form, comm, arguments...);
  Schedule schedule(comm, true);
  Team team(schedule, comm, Tags(comm, 0));
  try {
    schedule.conclude(run_either<intra, inter>(comm, team, arguments...));
  } catch (...) {
    // An algorithm that is no coroutine throws past conclude().
    schedule.abandon();
    throw;
  }
  return {};
}

}  // namespace shoal::mpi::coll
