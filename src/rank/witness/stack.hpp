// The calling thread's stack, as a control::Stack. Names and lines are looked up in another
// process. Nothing here allocates or takes a lock, so a signal handler may use it.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

namespace shoal::rank {

struct Backtrace {
  struct Frame {
    std::uintptr_t place = 0;     // within the instruction that is being run
    std::uintptr_t function = 0;  // where the code around it starts
    std::uintptr_t bottom = 0;    // the lowest address of its part of the stack
    bool interrupted = false;     // by a signal
  };

  void take();
  std::span<const Frame> frames() const { return std::span(room).first(count); }

  std::array<Frame, 48> room;
  std::size_t count = 0;
};

// Whether a loaded file has that address, and whether it is this library.
bool is_loaded(std::uintptr_t place);
bool is_in_this_library(std::uintptr_t place);

// Writes whole lines, for as long as they fit.
class StackWriter {
 public:
  explicit StackWriter(std::span<char> room) : room_(room) {}

  void add_frame(std::uintptr_t place);
  void add_number(std::uint64_t number, char after);
  std::string_view written() const { return {room_.data(), whole_}; }

 private:
  void add(char letter);
  void add_path(const char* name);

  std::span<char> room_;
  std::size_t used_ = 0;
  std::size_t whole_ = 0;
};

}  // namespace shoal::rank
