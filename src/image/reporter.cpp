#include "image/reporter.hpp"

#include "image/parked.hpp"

namespace shoal::image {

void tell_daemon(int tether, Word word, std::uint64_t image_bytes, std::string_view text) {
  const TetherMessage message{word, static_cast<std::uint32_t>(text.size()), image_bytes};
  if (send_all(tether, &message, sizeof message)) send_all(tether, text.data(), text.size());
}

void Reporter::progress(std::uint64_t image_bytes) {
  const Instant now = Clock::now();
  if (now - last_progress_ < std::chrono::milliseconds(250)) return;
  last_progress_ = now;
  tell_daemon(tether_, Word::progress, image_bytes);
}

void Reporter::remark(std::string_view for_the_user) const {
  tell_daemon(tether_, Word::remark, 0, for_the_user);
}

}  // namespace shoal::image
