// What collectives choose their algorithms by, and how the members change it together after a move.
//
// Each member proposes the number of its next collective, and holds that one back. The coordinator
// answers with the latest of the proposals, which no member can have started. A series that some
// member lacks, as while a communicator is made or freed, keeps its plan until the next move.
#pragma once

#include <functional>
#include <limits>
#include <span>
#include <vector>

#include "base/list.hpp"
#include "base/object.hpp"
#include "control/operations.hpp"
#include "mpi/group/group.hpp"

namespace shoal::mpi {

struct Plan : Object {
  Plan(control::HostMap its_hosts, bool is_crowded)
      : hosts(std::move(its_hosts)), crowded(is_crowded) {}

  bool says(const control::HostMap& other_hosts, bool other_crowded) const {
    return crowded == other_crowded && hosts == other_hosts;
  }

  const control::HostMap hosts;  // by rank in the local group
  const bool crowded;            // some host of the job has more ranks than cores
  // How many consecutive ranks share the first host; 1 if the last rank is there too.
  const int leading_ranks =
      hosts[0] == hosts[hosts.size() - 1] ? 1 : static_cast<int>(hosts.run_from(0).ranks);
};

class Planner;

// A Series, as it passes to a process that replaces this one.
struct SeriesRecord {
  struct Change {
    std::uint64_t collective = 0;
    control::HostMap hosts;
    bool crowded = false;
  };

  std::uint64_t serial = 0;
  std::uint64_t started = 0;
  std::uint64_t started_with_request = 0;
  std::vector<Change> plans;  // the present one, and those that are to come
};

// Collectives that all members of a group start in the same order: a communicator's, or the runs of
// a persistent one. Each group of an intercommunicator has a plan of its own.
class Series : public ListNode<Series> {
 public:
  explicit Series(Ref<const Plan> plan) : plan_(std::move(plan)) {}
  ~Series() { List<Series, Series>::remove(*this); }

  // From now on it takes new plans. `serial` tells it from the others of the group's first member.
  void enrol(Planner& planner, const Group& group, std::uint64_t serial, Ref<const Plan> plan);
  std::uint64_t serial() const { return serial_; }
  SeriesRecord record() const;
  void resume(const SeriesRecord& record);

  // Gives the next collective's number. It may wait for the coordinator, but never for a member.
  std::uint64_t start_next() {
    if (started_ == attention_at_) [[unlikely]]
      catch_up();
    return started_++;
  }
  // The same, but the blocking ones are numbered apart from the others. Programs do start the two
  // kinds in different orders on different ranks, which the standard forbids and other MPIs allow.
  std::uint64_t start_next(bool blocking) {
    const std::uint64_t number = start_next();
    return blocking ? number - started_with_request_ : started_with_request_++;
  }
  // That of the collective that was started last.
  const Plan& plan() const { return *plan_; }

 private:
  friend class Planner;
  static constexpr std::uint64_t never = std::numeric_limits<std::uint64_t>::max();

  struct Change {
    std::uint64_t collective;
    Ref<const Plan> plan;
  };

  [[gnu::cold]] void catch_up();
  const Plan& last_agreed() const { return coming_.empty() ? *plan_ : *coming_.back().plan; }
  void propose(Ref<const Plan> plan);
  void accept_from(std::uint64_t collective);
  void end_proposal();

  std::uint64_t started_ = 0;
  std::uint64_t started_with_request_ = 0;
  std::uint64_t attention_at_ = never;
  Ref<const Plan> plan_;

  Ref<const Plan> proposed_;    // null unless the coordinator's answer is awaited
  std::vector<Change> coming_;  // in order; a member that lags may have several
  Planner* planner_ = nullptr;
  Ref<const Group> group_;
  std::uint64_t serial_ = 0;
};

// All series of a process. The control thread calls it, and it never waits.
class Planner {
 public:
  // The oldest ones are served, so that a program with millions is not held up by each move.
  static constexpr std::size_t proposals_max = 1 << 16;

  // Lets the control thread in until the condition holds.
  using Wait = std::function<void(const std::function<bool()>& condition)>;

  explicit Planner(Wait wait_until) : wait_until_(std::move(wait_until)) {}
  ~Planner();

  // `hosts` is by job-wide number.
  std::vector<control::PlanChange> propose(const control::HostMap& hosts, bool crowded);
  void adopt(std::span<const control::PlanChange> changes);

 private:
  friend class Series;

  Wait wait_until_;
  List<Series, Series> series_;
};

}  // namespace shoal::mpi
