// Mappings through which a process writes to a file. Nothing here allocates or throws. All regions
// are planned.
#pragma once

#include "image/memory/regions.hpp"

namespace shoal::image {

// With the threads parked.

// Gives Route::descriptor to those that the process also has open. They are by file.
void find_descriptors(std::span<Region*> nameless);
// For another host to see.
bool flush_mapped_files(std::span<const Region> regions, Obstacles& obstacles);
// For a checkpoint: what the process has in these files is as much its state as its memory is.
bool send_mapped_contents(std::span<const Region> regions, int stream, std::uint64_t& image_bytes,
                          Obstacles& obstacles);

// In the new process.

bool map_from_descriptors(std::span<const Region> regions, Obstacles& obstacles);

// Holds a checkpoint's contents until all ranks are known to restart.
class MappedContents {
 public:
  bool receive(std::span<const Region> regions, int stream, Obstacles& obstacles);
  bool rewind(Obstacles& obstacles) const;

 private:
  struct Piece {
    const Region* region;
    std::span<char> bytes;
  };

  Arena arena_;
  std::pmr::vector<Piece> pieces_{&arena_};
};

}  // namespace shoal::image
