// Files that have no name, and memfds. Their contents travel.
#pragma once

#include "image/belongings/contents.hpp"
#include "image/belongings/descriptors.hpp"

namespace shoal::image {

class UnlinkedFiles {
 public:
  explicit UnlinkedFiles(Arena& arena) : files_(&arena) {}

  void look(const Descriptors& descriptors);
  // Copies would part processes that talk through such a file. It is slow, for it looks
  // at all of the user's descriptors on this host.
  void look_for_sharers(Arena& arena, Obstacles& obstacles) const;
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
