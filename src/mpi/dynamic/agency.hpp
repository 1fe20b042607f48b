// What dynamic processes need from the job around the process. The rank layer implements it.
#pragma once

#include <cstdint>
#include <set>
#include <vector>

#include "control/operations.hpp"

namespace shoal::mpi {

class Agency {
 public:
  // Asks the coordinator, and makes progress while it waits for the outcome.
  virtual control::Outcome ask(control::Wish wish) = 0;
  // From now on, this process and those of that job can reach each other.
  virtual void meet(const control::JobCard& card) = 0;
  // Those that it has met among `jobs`.
  virtual std::vector<control::JobCard> cards_of(const std::set<std::uint32_t>& jobs) const = 0;

  // As ask(), but a failure is thrown.
  control::Outcome require(control::Wish wish) { return ask(std::move(wish)).or_throw(); }

 protected:
  ~Agency() = default;
};

}  // namespace shoal::mpi
