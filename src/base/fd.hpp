#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <utility>

namespace shoal {

// Owns a file descriptor.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int number) : number_(number) {}
  Fd(Fd&& other) noexcept : number_(other.release()) {}
  Fd& operator=(Fd&& other) noexcept {
    reset(other.release());
    return *this;
  }
  ~Fd() { reset(); }

  int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }
  int release() { return std::exchange(number_, -1); }
  void reset(int number = -1) {
    if (number_ >= 0) ::close(number_);
    number_ = number;
  }

 private:
  int number_ = -1;
};

// Tells Shoal's own descriptors in a rank from the program's, so that they keep no process from
// being saved. The mark is the signal for O_ASYNC, which they do not use.
inline constexpr int shoals_mark = 33;
inline void mark_as_shoals(int descriptor) { ::fcntl(descriptor, F_SETSIG, shoals_mark); }
inline bool is_shoals(int descriptor) { return ::fcntl(descriptor, F_GETSIG) == shoals_mark; }

}  // namespace shoal
