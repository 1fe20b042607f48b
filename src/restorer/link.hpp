// The restorer's two sockets: the image comes on one, and a failure is told on the other.
#pragma once

#include <cstddef>

namespace shoal::restorer {

// Tells the daemon "cannot be rebuilt: CAUSE SUBJECT: what `error` means", and exits.
[[noreturn]] void give_up(const char* cause, const char* subject = "", long error = 0);

// Returns the result of a system call, or gives up if it is a failure.
long must(long result, const char* cause, const char* subject = "");

void require_well_formed(bool condition);

void read_image(void* data, std::size_t bytes);

}  // namespace shoal::restorer
