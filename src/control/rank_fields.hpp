// The fields of those rank messages that daemons pass on.
#pragma once

#include "control/archive.hpp"
#include "control/rank_messages.hpp"

namespace shoal::control {

void fields(Archive& archive, Lookup& message);
void fields(Archive& archive, Abort& message);
void fields(Archive& archive, HostRun& run);
void fields(Archive& archive, Location& message);

}  // namespace shoal::control
