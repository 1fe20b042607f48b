// A deputy starts further hosts for mpiexec, so that daemons start as a tree.
#pragma once

#include "control/daemon_messages.hpp"

namespace shoal::runtime {

// Splits one off this process, which must have one thread and be no subreaper yet. The deputy is
// then no descendant of the daemon, whose end or death leaves the hosts that it started alone. It
// lives until mpiexec hangs up. If it fails, mpiexec starts those hosts itself.
void split_off_deputy(const control::Summons& summons);

}  // namespace shoal::runtime
