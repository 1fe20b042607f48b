// The fields of those rank messages that daemons pass on.
#pragma once

#include "control/archive.hpp"
#include "control/rank_messages.hpp"

namespace shoal::control {

void fields(Archive& archive, Lookup& message);
void fields(Archive& archive, Abort& message);
void fields(Archive& archive, Location& message);
void fields(Archive& archive, Verdict& message);
void fields(Archive& archive, Inquiry& message);
void fields(Archive& archive, Admitted& message);
void fields(Archive& archive, Watch& message);
void fields(Archive& archive, JobLost& message);

// In operations.cpp.
void fields(Archive& archive, Petition& message);
void fields(Archive& archive, Outcome& outcome);
void fields(Archive& archive, Step& step);
void fields(Archive& archive, StepDone& done);
void fields(Archive& archive, Standing& standing);

}  // namespace shoal::control
