// What this kernel, and any sandbox around this process, allow.
#pragma once

namespace shoal::image {

// Without it no process can be saved or rebuilt.
bool kernel_can_restore();
// So that memory can be copied while its process runs.
bool kernel_can_track_writes();

}  // namespace shoal::image
