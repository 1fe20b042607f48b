// Tells what is behind a descriptor.
#pragma once

#include "image/belongings/descriptors.hpp"

namespace shoal::image {

// Fills in `descriptor` from its number. Returns false if it has been closed meanwhile, or is of a
// kind that cannot move, which is then named in `obstacles`.
bool identify(Descriptor& descriptor, const std::array<FileIdentity, 3>& streams,
              Obstacles& obstacles);

}  // namespace shoal::image
