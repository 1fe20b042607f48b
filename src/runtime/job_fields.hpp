// The parts of a JobSpec that go both to daemons and into checkpoints.
#pragma once

#include "control/archive.hpp"
#include "runtime/job_spec.hpp"

namespace shoal::runtime {

void fields(control::Archive& archive, Application& application);
void fields(control::Archive& archive, BindingSpec& binding);

}  // namespace shoal::runtime
