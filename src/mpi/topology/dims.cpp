// MPI_Dims_create. The most balanced grid is the one whose longest and shortest sides differ least.
// Among those, its shortest side is as long as can be, then its second shortest, and so on.
#include <algorithm>
#include <climits>

#include "mpi/topology/topology.hpp"

namespace shoal::mpi {
namespace {

// An int has no more factors than this above 1, so further sides are all 1.
constexpr std::size_t sides_max = 31;

// base^exponent, or something above INT_MAX.
Count capped_power(Count base, std::size_t exponent) {
  Count power = 1;
  for (; exponent > 0 && power <= INT_MAX; --exponent) power *= base;
  return power;
}

std::vector<int> divisors_of(int number) {
  std::vector<int> divisors;
  for (int divisor = 1; divisor <= number / divisor; ++divisor) {
    if (number % divisor != 0) continue;
    divisors.push_back(divisor);
    if (divisor != number / divisor) divisors.push_back(number / divisor);
  }
  std::ranges::sort(divisors);
  return divisors;
}

// Tries the non-increasing factorizations in lexicographic order, and skips those that cannot win.
class Search {
 public:
  Search(int nodes, std::size_t sides) : divisors_(divisors_of(nodes)), sides_(sides) {
    extend(0, nodes, nodes);
  }
  const std::vector<int>& best() const { return best_; }

 private:
  void extend(std::size_t place, int nodes_left, int side_max) {
    const std::size_t places_after = sides_.size() - place - 1;
    if (places_after == 0) return finish(nodes_left);
    for (const int side : divisors_) {
      if (side > side_max) break;
      if (nodes_left % side != 0 || capped_power(side, places_after + 1) < nodes_left) continue;
      sides_[place] = side;
      // A longer side here leaves still less for the shortest.
      if (capped_power(shortest_to_win(), places_after) > nodes_left / side) break;
      extend(place + 1, nodes_left / side, side);
    }
  }

  void finish(int last_side) {
    sides_.back() = last_side;
    if (last_side < shortest_to_win()) return;
    if (std::lexicographical_compare(best_.rbegin(), best_.rend(), sides_.rbegin(),
                                     sides_.rend())) {
      best_ = sides_;
    }
  }

  int shortest_to_win() const {
    return best_.empty() ? 1 : best_.back() + (sides_.front() - best_.front());
  }

  std::vector<int> divisors_;
  std::vector<int> sides_;
  std::vector<int> best_;
};

}  // namespace

void choose_dims(int nodes, std::span<int> dims) {
  if (nodes <= 0) fail(ErrorClass::arg, "a grid cannot have {} nodes", nodes);
  int nodes_left = nodes;
  for (const int side : dims) {
    if (side < 0) fail(ErrorClass::dims, "a dimension cannot have length {}", side);
    if (side == 0) continue;
    if (nodes_left % side != 0) {
      fail(ErrorClass::dims, "the given dimensions do not divide {} nodes", nodes);
    }
    nodes_left /= side;
  }
  const auto open = static_cast<std::size_t>(std::ranges::count(dims, 0));
  if (open == 0) {
    if (nodes_left == 1) return;
    fail(ErrorClass::dims, "the given dimensions make {} nodes, not {}", nodes / nodes_left, nodes);
  }
  const Search search(nodes_left, std::min(open, sides_max));
  auto chosen = search.best().begin();
  for (int& side : dims) {
    if (side == 0) side = chosen == search.best().end() ? 1 : *chosen++;
  }
}

}  // namespace shoal::mpi
