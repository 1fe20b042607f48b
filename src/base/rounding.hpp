// How a thread rounds, and whether it flushes tiny numbers to zero. Shoal's own thread may combine
// a program's operands, and must then do so as the program's thread would.
#pragma once

#include <fpu_control.h>
#include <xmmintrin.h>

namespace shoal {

class Rounding {
 public:
  // The calling thread's.
  Rounding() { _FPU_GETCW(x87_); }

  // Leaves the traps alone, for Shoal's thread takes no signal.
  template <class Work>
  void apply_to(Work work) const {
    const Rounding own;
    const bool differs = ((own.sse_ ^ sse_) & sse_bits) != 0 || ((own.x87_ ^ x87_) & x87_bits) != 0;
    if (differs) [[unlikely]]
      adopt();
    work();
    if (differs) [[unlikely]]
      own.adopt();
  }

 private:
  static constexpr unsigned sse_bits = 0xe040;  // flush to zero, direction, denormals are zero
  static constexpr unsigned x87_bits = 0x0f00;  // direction, precision

  void adopt() const {
    const Rounding now;
    _mm_setcsr((now.sse_ & ~sse_bits) | (sse_ & sse_bits));
    const fpu_control_t word = (now.x87_ & ~x87_bits) | (x87_ & x87_bits);
    _FPU_SETCW(word);
  }

  unsigned sse_ = _mm_getcsr();
  fpu_control_t x87_ = 0;
};

}  // namespace shoal
