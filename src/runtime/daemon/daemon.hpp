#pragma once

#include "base/fd.hpp"
#include "control/daemon_messages.hpp"

namespace shoal::runtime {

// Runs a host's share of a job, as told over `parent`. When it returns, the ranks are gone.
void run_daemon(const control::Summons& summons, Fd parent);

}  // namespace shoal::runtime
