// Files that have no name, and memfds. Their contents travel, and each process gets its own copy.
#pragma once

#include "image/belongings/contents.hpp"
#include "image/belongings/descriptors.hpp"

namespace shoal::image {

class UnlinkedFiles {
 public:
  explicit UnlinkedFiles(Arena& arena) : files_(&arena) {}

  void look(const Descriptors& descriptors);
  bool send(ContentsStream& stream, Obstacles& obstacles) const;

  bool restore(ContentsStream& stream, Obstacles& obstacles) const;
  // After their mappings are back, which a seal may forbid.
  bool seal(Obstacles& obstacles) const;

 private:
  struct File {
    SameFile descriptors;
    int seals = 0;
  };

  std::pmr::vector<File> files_;
};

// In the folder of `path`, which the program may have chosen for its room, or else a temporary one.
Fd make_unlinked_near(std::string_view path);

}  // namespace shoal::image
