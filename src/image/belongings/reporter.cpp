#include "image/belongings/reporter.hpp"

#include "image/parked.hpp"
#include "image/tether.hpp"

namespace shoal::image {

void Reporter::progress(std::uint64_t image_bytes) {
  const Instant now = Clock::now();
  if (now - last_progress_ < std::chrono::milliseconds(250)) return;
  last_progress_ = now;
  const TetherMessage message{.word = Word::progress, .image_bytes = image_bytes};
  send_all(tether_, &message, sizeof message);
}

void Reporter::remark(const PathText& for_the_user) const {
  const std::string_view text = for_the_user.view();
  const TetherMessage message{Word::remark, static_cast<std::uint32_t>(text.size())};
  if (send_all(tether_, &message, sizeof message)) send_all(tether_, text.data(), text.size());
}

}  // namespace shoal::image
