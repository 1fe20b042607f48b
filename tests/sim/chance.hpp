#pragma once

#include <cstdint>
#include <initializer_list>
#include <stdexcept>

#include "base/text.hpp"

namespace shoal::sim {

// The one source of randomness in a run (SplitMix64), so that a seed repeats it exactly.
class Chance {
 public:
  explicit Chance(std::uint64_t seed) : state_(seed) {}

  std::uint64_t next() {
    std::uint64_t bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
  }
  int below(std::size_t bound) { return static_cast<int>(next() % bound); }
  int between(int least, int most) { return least + below(most - least + 1); }
  bool one_in(int times) { return below(times) == 0; }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

 private:
  std::uint64_t state_;
};

struct Failure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <class... Args>
void require(bool holds, fmt::format_string<Args...> pattern, Args&&... arguments) {
  if (!holds) throw Failure(text(pattern, std::forward<Args>(arguments)...));
}

}  // namespace shoal::sim
