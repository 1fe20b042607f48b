// Words for the daemon during long work on files. A broken tether shows at the next wait.
#pragma once

#include <cstdint>

#include "base/clock.hpp"
#include "image/belongings/proc.hpp"

namespace shoal::image {

class Reporter {
 public:
  explicit Reporter(int tether) : tether_(tether) {}

  // Keeps the operation from timing out. It may be called often.
  void progress(std::uint64_t image_bytes = 0);
  void remark(const PathText& for_the_user) const;

 private:
  int tether_;
  Instant last_progress_ = Clock::now();
};

}  // namespace shoal::image
