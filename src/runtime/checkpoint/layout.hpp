// The names in a checkpoint's folder. docs/checkpoints.md describes the format.
#pragma once

#include <array>
#include <string_view>

namespace shoal::runtime::checkpoint {

// In the user's folder. The manifest's name is frozen for ever.
inline constexpr std::string_view manifest_name = "shoal-manifest.json";
inline constexpr std::string_view store_name = "shoal-store";

// In the store.
inline constexpr std::string_view lock_name = "lock";
inline constexpr std::string_view pool_name = "files";
inline constexpr std::string_view build_prefix = "build-";
inline constexpr std::string_view save_prefix = "save-";

// In a build, beside all of lib/shoal. The first is the manifest's program.
inline constexpr std::array build_files{"bin/mpiexec", "bin/shoal", "libexec/shoal-daemon",
                                        "libexec/shoal-restorer", "lib/libmpi_abi.so.1"};

// In a save, beside the images.
inline constexpr std::string_view job_name = "job";
inline constexpr std::string_view claims_name = "uses";

}  // namespace shoal::runtime::checkpoint
