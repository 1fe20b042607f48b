// Files, folders and devices that the new process opens again by name.
#pragma once

#include "image/belongings/contents.hpp"
#include "image/belongings/descriptors.hpp"
#include "image/belongings/rewinder.hpp"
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

  bool restore(ContentsStream& stream, Rewinder& rewinder, Obstacles& obstacles);
  bool rewind(Rewinder& rewinder, Obstacles& obstacles);

 private:
  struct File {
    SameFile descriptors;
    bool read = false;
    bool written = false;
    bool only_appended = true;
    bool is_temporary = false;  // a restart need not find its folder
    bool travels = false;       // the checkpoint has its contents
    SavedContents saved{};      // known to the new process; the length alone unless it travels

    const Descriptor& first() const { return *descriptors.front(); }
    const char* path() const { return first().path.c_str(); }
  };

  bool restore_file(File& file, ContentsStream& stream, Rewinder& rewinder, Obstacles& obstacles);
  bool receive_contents(File& file, ContentsStream& stream);
  bool check_length(const File& file, Obstacles& obstacles) const;

  Arena& arena_;
  bool checkpoint_;
  std::pmr::vector<File> files_;
  std::pmr::vector<const Descriptor*> others_;
  Fd store_;  // of the contents that travel, from restore() until rewind()
};

}  // namespace shoal::image
