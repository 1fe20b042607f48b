// What passes from a process that is replaced to its successor: Shoal's record, and the program's
// state. It travels in pieces, by way of the coordinator.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <string>
#include <string_view>

namespace shoal::rank {

class Testament {
 public:
  // `state` stays where it is.
  Testament(std::string record, std::string_view state, std::size_t piece_bytes = 1 << 20);

  // Empty at the end.
  std::string next_piece();

 private:
  std::string record_;
  std::string_view state_;
  std::size_t piece_bytes_;
  bool begun_ = false;
  std::size_t record_sent_ = 0;
};

class Inheritance {
 public:
  // Throws if there is no memory for it all.
  void add(std::string_view piece);

  std::string take_record() { return std::move(record_); }
  std::uint64_t state_bytes() const { return state_bytes_; }
  // For the program, which frees it. Null if it is empty, or has been taken.
  void* take_state() { return state_.release(); }

 private:
  bool begun_ = false;
  std::uint64_t record_bytes_ = 0;
  std::uint64_t state_bytes_ = 0;
  std::uint64_t state_filled_ = 0;
  std::string record_;
  std::unique_ptr<char, void (*)(void*)> state_{nullptr, std::free};
};

}  // namespace shoal::rank
