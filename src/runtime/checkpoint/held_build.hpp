// Shoal's own programs and libraries, as they were when a job started.
#pragma once

#include <map>
#include <vector>

#include "runtime/checkpoint/disk.hpp"

namespace shoal::runtime::checkpoint {

// It keeps the files open, so deleting or replacing them takes nothing away from it.
class HeldBuild {
 public:
  // Reads nothing and never throws: most jobs write no checkpoint.
  explicit HeldBuild(Path prefix);

  // A folder's name, which is the same wherever the same build is.
  std::string name();
  // Makes a whole and synced copy in `folder`, and keeps what is right there already. `scratch` is
  // an empty folder on the same file system. Gives each file's contents, by its path in the copy.
  std::map<Path, Contents> copy_to(const Path& folder, const Path& scratch);

 private:
  struct File {
    Fd descriptor;
    struct stat status {};
    Path link;  // what it points to, if it is a symbolic link
    Contents contents;
  };

  void hold(const Path& path);
  void require_unchanged(const Path& path, const File& file) const;
  void copy_file(const Path& path, const File& file, const Path& destination, const Path& draft);

  Path prefix_;
  std::map<Path, File> files_;
  std::string failure_;
  std::string name_;
};

}  // namespace shoal::runtime::checkpoint
