// A process's words on the tether. Nothing here allocates or throws, and a broken tether shows at
// the next wait.
#pragma once

#include <cstdint>
#include <string_view>

#include "base/clock.hpp"
#include "image/tether.hpp"

namespace shoal::image {

void tell_daemon(int tether, Word word, std::uint64_t image_bytes = 0, std::string_view text = {});

// For long work.
class Reporter {
 public:
  explicit Reporter(int tether) : tether_(tether) {}

  // Keeps the operation from timing out. It may be called often.
  void progress(std::uint64_t image_bytes = 0);
  void remark(std::string_view for_the_user) const;

 private:
  int tether_;
  Instant last_progress_ = Clock::now();
};

}  // namespace shoal::image
