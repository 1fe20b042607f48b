// An operation on a job: a series of stages, each of which sends orders and awaits their answers.
// A stage that goes without progress for too long fails. It does no I/O and keeps no clock.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <utility>

#include "base/settings.hpp"
#include "runtime/coordinator/job_effects.hpp"
#include "runtime/coordinator/roster.hpp"

namespace shoal::runtime {

// Who asked for an operation, if a rank did.
struct Petitioner {
  std::uint32_t index = 0;
  std::uint64_t ticket = 0;
};

class Operation {
 public:
  // What an operation asks of its job. The calls may lead to its events, or to the job's end.
  class Owner {
   public:
    virtual void launch(HostId host) = 0;
    // Takes the host for lost, with any ranks that it has.
    virtual void give_up(HostId host, const std::string& cause) = 0;
    // The rank has no process any more.
    virtual void lose_in_transit(std::uint32_t index, const std::string& cause) = 0;
    virtual void send_all(const control::Order& order) = 0;
    virtual void answer(const Petitioner& petitioner, const control::Outcome& outcome) = 0;
    // Gives the new rank's number.
    virtual std::uint32_t enrol(Roster::Rank rank) = 0;
    virtual void retire(std::uint32_t index) = 0;
    // Ends it, unless it has ceased to be one.
    virtual void dismiss(std::uint32_t candidate) = 0;

   protected:
    ~Owner() = default;
  };
  struct Context {
    control::OperationId id;
    Roster& roster;
    const Settings& settings;
    JobEffects& effects;
    Owner& owner;
    std::optional<Petitioner> petitioner = {};
  };
  // What the job is to do after it.
  enum class Sequel : std::uint8_t { nothing, replan, stop, end };

  explicit Operation(const Context& context);
  virtual ~Operation() = default;

  // Events. They only take note, and advance() is to follow.
  void on_step_done(std::uint32_t index, const control::StepDone& done);
  virtual void on_transit(HostId, const control::TransitReport&) {}
  virtual void on_stored(const Stored&) {}
  virtual void on_host_lost(HostId, const std::string& /*cause*/) {}
  virtual void on_rank_ended(std::uint32_t index) { awaited_.erase(index); }
  virtual void on_finishing(std::uint32_t /*index*/) {}
  virtual void on_candidate_lost(std::uint32_t /*index*/, const std::string& /*cause*/) {}
  virtual void on_relieved(const control::Relieved&) {}
  // If so, it sees to the answer.
  virtual bool takes(const Petitioner&, const control::ResizeWord&) { return false; }
  // The job is ending, so there is nothing to take back but files.
  virtual void cancel();

  void advance();
  bool over() const { return over_; }
  Instant deadline() const { return due_; }

  control::OperationId id() const { return id_; }
  // Such as "move".
  virtual const char* name() const = 0;
  const control::Outcome& outcome() const { return outcome_; }
  const std::optional<Event>& event() const { return event_; }
  Sequel sequel() const { return sequel_; }
  // A signal to the rank might now go to a process that will not run again.
  virtual bool is_moving(std::uint32_t /*index*/) const { return false; }
  virtual bool holds_signals() const { return false; }
  // Ranks are parked, or are about to be.
  virtual bool ranks_stand() const { return false; }
  // Ranks may leave MPI_Finalize meanwhile.
  virtual bool lets_ranks_finish() const { return false; }
  // The rest of the request, once this part is done.
  virtual std::optional<control::Request> remainder() const { return {}; }

 protected:
  // Each of these two ends in enter() or finish().
  virtual void next() = 0;
  virtual void undo() = 0;
  // Sends the stage's orders.
  virtual void act() = 0;
  virtual bool stage_is_done() const { return awaited_.empty(); }
  virtual void time_out();
  virtual void take(std::uint32_t /*index*/, const control::StepDone&) {}

  void enter(const char* stage_name);
  void finish(std::optional<Event> event = {}, Sequel sequel = Sequel::nothing);
  // Notes a cause. The operation is undone when the stage ends, or with fail() at once.
  void blame(ErrorClass error, const std::string& cause);
  void fail(ErrorClass error, const std::string& cause);
  // From here on, a failure is only noted.
  void pass_the_point_of_return() { may_undo_ = false; }
  void allow(Duration time);
  void note_progress(std::uint32_t index, std::uint64_t bytes);
  bool has_acted() const { return acted_; }

  // Sends the step, and awaits its answers.
  void step_all(decltype(control::Step::what) what);
  void step_each(const std::vector<std::uint32_t>& ranks,
                 const decltype(control::Step::what)& what);
  void await_steps(const std::vector<std::uint32_t>& ranks, control::step::Kind kind);
  void order(HostId host, std::uint32_t index, decltype(control::TransitOrder::what) what);
  // For stage_is_done(), which follows every event. If one of `items` is late, the stage is not
  // asked again while that one is. It is the middle one, so that they are seldom gone through.
  template <class Items, class IsLate>
  bool none_is(const Items& items, IsLate is_late) const {
    std::vector<typename Items::value_type> late;
    for (const auto& item : items) {
      if (is_late(item)) late.push_back(item);
    }
    if (!late.empty())
      is_held_up_ = [is_late, one = late[late.size() / 2]] { return is_late(one); };
    return late.empty();
  }
  // The ranks that have yet to call MPI_Init.
  std::vector<std::uint32_t> absent(const std::vector<std::uint32_t>& ranks) const;
  // They have all called it, and no rank is half way out of the job.
  bool can_begin_with(const std::vector<std::uint32_t>& ranks) const;
  void fail_for_absentees(const std::vector<std::uint32_t>& ranks);

  const control::OperationId id_;
  Roster& roster_;
  const Settings& settings_;
  JobEffects& effects_;
  Owner& owner_;
  const std::optional<Petitioner> petitioner_;
  control::Outcome outcome_;
  std::set<std::uint32_t> awaited_;
  // The class of a failure that a rank reports.
  ErrorClass rank_error_ = ErrorClass::other;

 private:
  bool is_absent(std::uint32_t index) const;

  const char* stage_name_ = nullptr;
  mutable std::function<bool()> is_held_up_;
  std::optional<control::step::Kind> awaited_kind_;
  Instant due_;  // to act, and then for the answers
  bool acted_ = true;
  bool hurry_ = false;
  bool may_undo_ = true;
  bool over_ = false;
  std::size_t causes_left_out_ = 0;
  std::map<std::uint32_t, std::uint64_t> bytes_by_rank_;
  std::uint64_t bytes_so_far_ = 0;
  std::optional<Event> event_;
  Sequel sequel_ = Sequel::nothing;
};

std::unique_ptr<Operation> make_operation(const Operation::Context& context,
                                          control::request::Pause);
std::unique_ptr<Operation> make_operation(const Operation::Context& context,
                                          control::request::Resume);
std::unique_ptr<Operation> make_operation(const Operation::Context& context,
                                          control::request::Notify request);
std::unique_ptr<Operation> make_operation(const Operation::Context& context,
                                          control::request::Move request);
std::unique_ptr<Operation> make_operation(const Operation::Context& context,
                                          control::request::Checkpoint request);
std::unique_ptr<Operation> make_operation(const Operation::Context& context,
                                          control::request::Spawn request);
std::unique_ptr<Operation> make_operation(const Operation::Context& context,
                                          control::request::Grow request);
std::unique_ptr<Operation> make_operation(const Operation::Context& context,
                                          control::request::Drain request);
std::unique_ptr<Operation> make_operation(const Operation::Context& context,
                                          control::request::Resize request);
std::unique_ptr<Operation> make_operation(const Operation::Context& context,
                                          control::request::Replace request);

// Starts the standbys that the job lacks.
std::unique_ptr<Operation> make_reserve(const Operation::Context& context);
std::unique_ptr<Operation> make_restart(const Operation::Context& context, const SavedJob& saved);
// Has the communicators agree on plans that suit the ranks' new places.
std::unique_ptr<Operation> make_replan(const Operation::Context& context);

}  // namespace shoal::runtime
