// What an MPI_Request stands for. Point-to-point calls and collectives each derive their own.
#pragma once

#include <memory>
#include <string>

#include "base/object.hpp"
#include "mpi/comm/communicator.hpp"

namespace shoal::mpi {

// Whether the program must attend to it before it waits for anything else.
constexpr bool is_disruption(ErrorClass error) { return error >= ErrorClass::proc_failed; }

// For a binding that gives an operation a copy of the program's buffer. It lives as long as its
// request, and runs with the gate held.
class RequestWatcher {
 public:
  virtual ~RequestWatcher() = default;
  virtual void before_start() = 0;
  // Whenever the program is about to hear of the operation's end.
  virtual void after_end() = 0;
};

// An operation that is under way keeps its own request alive, so that the program may free its
// handle at any time. One request may stand behind many handles: all sends that went at once share
// one.
class Request : public Object {
 public:
  enum class State : std::uint8_t { inactive, active, complete };

  State state() const { return state_; }
  bool is_persistent() const { return persistent_; }
  const Status& status() const { return status_; }
  // Whose error handler hears of a failure. May be null.
  Communicator* communicator() const { return communicator_.get(); }

  // MPI_Start and MPI_Cancel. Both throw unless overridden. start() is for an inactive persistent
  // request, and makes it active or complete.
  virtual void start();
  virtual void cancel();
  // MPI_Request_free, before the handle goes. A wait or test that ends the request calls it too,
  // unless is_plain().
  virtual void let_go() {}

  // Whether status() is all there is to say about this complete request.
  bool is_plain() const { return status_.error == ErrorClass::success && !needs_concluding_; }
  // Gives the outcome of a complete request, and throws if that is a failure.
  virtual void report(Status& status);
  // A receive from any_source counts as complete while a possible sender's loss is unacknowledged,
  // so that waits return. But it stays posted, and no wait ends it.
  bool is_held_up() const { return status_.error == ErrorClass::proc_failed_pending; }
  // The same, unless it has been matched meanwhile. In that case this waits for its end.
  virtual bool stays_held_up() { return false; }
  // After a wait or test has ended a persistent request.
  void deactivate() { state_ = State::inactive; }

  // A request has one watcher at most.
  void watch_with(std::unique_ptr<RequestWatcher> watcher);
  RequestWatcher* watcher() const { return watcher_.get(); }

 protected:
  void complete(const Status& status) {
    status_ = status;
    state_ = State::complete;
    if (is_disruption(status.error)) [[unlikely]]
      count_loss();
  }
  // What the user reads when the status holds an error.
  virtual std::string failure_cause() const;

  Ref<Communicator> communicator_;
  Status status_;
  State state_ = State::active;
  bool persistent_ = false;
  bool needs_concluding_ = false;

 private:
  void count_loss() const;

  std::unique_ptr<RequestWatcher> watcher_;
};

// MPI_Start, and MPI_Startall for each request in turn. Throws unless it is persistent and
// inactive.
void start(Request& request);

}  // namespace shoal::mpi
