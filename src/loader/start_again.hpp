// The dynamic linker has read its variables before it loads the loader. To change one, the program
// is started again, which is harmless while none of its code has run.
#pragma once

namespace shoal::loader {

// As LD_PRELOAD has it. A path would be split at its spaces.
inline constexpr const char* shim_name = "libshoal-shim.so";

// With `assignment` in place of the variable's, if any. It returns only if that cannot be done.
void start_again_with(char* assignment, char** arguments, char** environment);

// For a rank that is started by a script which sets LD_PRELOAD anew.
void ensure_shim(char** arguments, char** environment);

}  // namespace shoal::loader
