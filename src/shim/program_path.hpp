// In a new process /proc/self/exe is the restorer, and only a privileged process may change that.
// Programs read the link to find their own files, so the shim answers with the program's path.
#pragma once

namespace shoal::shim {

void note_program_path();

}  // namespace shoal::shim
