// Folders in which a user's jobs leave keys for each other.
#pragma once

#include <filesystem>

namespace shoal::runtime {

// Throws an Error unless it is this user's, and no other can write there.
void require_private_folder(const std::filesystem::path& folder);

// The same, after making it if it is missing.
void make_private_folder(const std::filesystem::path& folder);

}  // namespace shoal::runtime
