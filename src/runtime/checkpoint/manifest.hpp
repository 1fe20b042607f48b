// The manifest: all that a `shoal` of any later release reads of a checkpoint. It says which files
// make up the checkpoint's own build, and which of them to run. Its format is frozen for ever.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "runtime/checkpoint/disk.hpp"

namespace shoal::runtime::checkpoint {

inline constexpr std::uint32_t format_version = 1;

// Paths are relative to the checkpoint's folder, and stay inside it.
struct Manifest {
  Path program;                    // run as PROGRAM --restart FOLDER FLAG...
  Path state;                      // where that program finds the rest
  std::map<Path, Contents> files;  // the two above among them

  bool operator==(const Manifest&) const = default;
};

// For people; no program reads it.
struct About {
  std::string job;
  std::size_t ranks = 0;
};

std::string format_manifest(const Manifest& manifest, const About& about);
// These throw an Error that says why the checkpoint is refused. `path` is for that message.
Manifest parse_manifest(std::string_view json, const Path& path);
Manifest read_manifest(const Path& folder);
// Checks the owner, mode and contents of each listed file, and the folders that lead to it.
void verify_files(const Path& folder, const Manifest& manifest);

}  // namespace shoal::runtime::checkpoint
