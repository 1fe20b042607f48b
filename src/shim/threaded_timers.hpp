// Timers that start a thread when they fire (SIGEV_THREAD). glibc aims them at a helper thread by
// an id that it keeps out of reach, so those that are made after a move get a helper of the shim's.
#pragma once

namespace shoal::shim {

// In a child, which has neither the timers nor the helper.
void forget_threaded_timers();

}  // namespace shoal::shim
