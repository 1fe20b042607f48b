#include "image/abilities.hpp"

#include <sys/prctl.h>

#include <memory>

#include "image/memory/pagemap.hpp"

namespace shoal::image {

bool kernel_can_restore() {
  unsigned int map_bytes = 0;
  return ::prctl(PR_SET_MM, PR_SET_MM_MAP_SIZE, &map_bytes, 0L, 0L) == 0;
}

bool kernel_can_track_writes() {
  const auto pagemap = std::make_unique<Pagemap>();
  return pagemap->open() && pagemap->start_tracking();
}

}  // namespace shoal::image
