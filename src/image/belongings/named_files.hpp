// Files, folders and devices that the new process opens again by name.
#pragma once

#include "image/belongings/contents.hpp"
#include "image/belongings/descriptors.hpp"
#include "image/offer.hpp"

namespace shoal::image {

class NamedFiles {
 public:
  NamedFiles(Arena& arena, bool checkpoint)
      : arena_(arena), checkpoint_(checkpoint), files_(&arena), others_(&arena) {}

  void look(const Descriptors& descriptors);
  void list_needs(std::vector<NeededPath>& needed) const;

  // Makes what was written visible to other hosts, and for a checkpoint durable.
  bool flush(Obstacles& obstacles) const;
  // The lengths are taken here. Every rank has flushed and stands by now, so ranks that write one
  // file agree on its length.
  bool send(ContentsStream& stream, Obstacles& obstacles) const;

  bool restore(const ContentsStream& stream, Obstacles& obstacles);
  bool rewind(int tether, Obstacles& obstacles) const;

 private:
  struct File {
    SameFile descriptors;
    bool read = false;
    bool written = false;
    bool only_appended = true;
    bool travels = false;      // a temporary file, which a restart may not find
    std::uint64_t length = 0;  // known to the new process

    const Descriptor& first() const { return *descriptors.front(); }
  };

  bool restore_file(File& file, const ContentsStream& stream, Obstacles& obstacles) const;

  Arena& arena_;
  bool checkpoint_;
  std::pmr::vector<File> files_;
  std::pmr::vector<const Descriptor*> others_;
};

}  // namespace shoal::image
