// What a job's control traffic and memory come to. Only the program in scale/ counts memory.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace shoal::sim {

struct Traffic {
  void add(const std::vector<std::uint8_t>& frame) {
    ++messages;
    bytes += frame.size();
  }

  std::uint64_t messages = 0;
  std::uint64_t bytes = 0;
};

struct HeapAccount {
  std::uint64_t held_bytes = 0;
  std::uint64_t allocated_bytes = 0;  // ever
};

// While it lives, what is allocated goes on that account; with null, on none.
class Charge {
 public:
  explicit Charge(HeapAccount* account) : before_(std::exchange(payer, account)) {}
  Charge(const Charge&) = delete;
  ~Charge() { payer = before_; }

  static inline HeapAccount* payer = nullptr;

 private:
  HeapAccount* before_;
};

struct Meter {
  // Both ways.
  Traffic at_coordinator;
  Traffic at_ranks;

  HeapAccount coordinator;
  HeapAccount ranks;  // all together
};

}  // namespace shoal::sim
