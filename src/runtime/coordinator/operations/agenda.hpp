// A job's operations: they wait in order, and run one at a time.
#pragma once

#include <deque>

#include "runtime/coordinator/operations/operation.hpp"

namespace shoal::runtime {

class Agenda {
 public:
  class Owner : public Operation::Owner {
   public:
    // Why no operation can begin any more, or null.
    virtual const char* closed_because() = 0;
    virtual void conclude(const Operation& operation) = 0;

   protected:
    ~Owner() = default;
  };

  Agenda(Roster& roster, const Settings& settings, JobEffects& effects, Owner& owner,
         control::OperationId last_id)
      : roster_(roster), settings_(settings), effects_(effects), owner_(owner), last_id_(last_id) {}

  // The operation begins in a later advance().
  control::OperationId submit(control::Request request, std::optional<Petitioner> petitioner);
  // For one that nobody waits for. If it fails, the user is told `complaint` and the causes.
  void submit_own(control::Request request, std::string complaint);
  void begin_with_restart(const SavedJob& saved);

  // The running operation, if it has that number.
  Operation* find(control::OperationId id) {
    return running_ && running_->id() == id ? running() : nullptr;
  }
  Operation* running() const { return running_.get(); }
  control::OperationId last_id() const { return last_id_; }
  std::size_t waiting() const { return queue_.size(); }

  // Follows any event. It sets the timer.
  void advance();

 private:
  struct Entry {
    control::OperationId id = 0;
    control::Request request;
    std::optional<Petitioner> petitioner;
    std::string complaint = {};
    std::vector<std::uint32_t> leavers = {};  // in the part that is done
  };

  Operation::Context context(control::OperationId id) const {
    return {id, roster_, settings_, effects_, owner_};
  }
  void begin(control::Request request);
  void wind_up();
  void answer(control::Outcome outcome);

  Roster& roster_;
  const Settings& settings_;
  JobEffects& effects_;
  Owner& owner_;
  std::deque<Entry> queue_;
  std::unique_ptr<Operation> running_;
  std::optional<Entry> current_;  // if the running one came through the queue
  control::OperationId last_id_;
  Instant timer_ = Instant::max();
};

}  // namespace shoal::runtime
