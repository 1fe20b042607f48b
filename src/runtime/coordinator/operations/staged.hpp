// An operation that is written as a list of stages, and that may bring processes to hosts.
#pragma once

#include <deque>
#include <functional>
#include <set>

#include "runtime/coordinator/operations/operation.hpp"

namespace shoal::runtime {

// Every operation takes those that it needs in this order.
// clang-format off
enum class Stage : std::uint8_t {
  fresh, wait, survey, launch, widen, start, expect, check, ask, copy, freeze, commit, resume,
  settle, release, undo,
};
// clang-format on

class Staged : public Operation {
 public:
  using Operation::Operation;

  void on_host_lost(HostId host, const std::string& cause) override;

 protected:
  using Action = std::function<void()>;

  // Each adds to the list. An Error from an action fails the operation. Without `is_done` a stage
  // lasts while answers are awaited, and without `time_out` their absence is the cause.
  void then(Stage stage, Action act, std::function<bool()> is_done = {}, Action time_out = {});
  // Work between stages, which may add to the list.
  void then(Action work);
  // Until those that `ranks` gives have called MPI_Init.
  void then_wait_for(const std::function<std::vector<std::uint32_t>()>& ranks);
  // Until each of `targets_` has a daemon.
  void then_launch();
  // If the job is to have ranks on these hosts, and has been on one so far.
  void then_widen(const std::set<HostId>& hosts);

  // When the list is empty, and all went well. It ends in finish().
  virtual void conclude() = 0;
  // After a failure, with the list cleared. It may add Stage::undo.
  virtual void take_back() {}

  // A host of the job. Throws an Error that names those that there are.
  HostId known_host(const std::string& name) const;
  // The same, but also one that is drained.
  HostId listed_host(const std::string& name) const;
  // A rank that has not ended. Throws an Error that says what is wrong with the number.
  const Roster::Rank& active_rank(std::uint32_t index) const;
  // Adds a host to the job, or renews it. It is withdrawn if the operation is taken back.
  HostId add_host(const HostSpec& spec);
  // It is launched anew for the next operation, and the job's end does not wait for it.
  void give_up_if_idle(HostId host, const std::string& cause);
  std::string silence() const;
  void fail_for_awaited() { Operation::time_out(); }

  Stage stage_ = Stage::fresh;
  std::set<HostId> targets_;

 private:
  struct Entry {
    Stage stage = Stage::fresh;
    Action act;
    std::function<bool()> is_done = {};
    Action time_out = {};
  };

  void next() final;
  void undo() final;
  void act() final { attempt(current_.act); }
  bool stage_is_done() const final;
  void time_out() final;
  void attempt(const Action& action);
  void restore_hosts();

  std::deque<Entry> entries_;
  Entry current_;
  bool undoing_ = false;
  std::vector<std::pair<HostId, Roster::Host>> hosts_before_;
};

}  // namespace shoal::runtime
