// A process's mappings, as /proc lists them. Nothing here allocates or throws.
#pragma once

#include <span>
#include <string_view>

#include "image/memory/ranges.hpp"
#include "image/parked.hpp"

namespace shoal::image {

enum class Backing : std::uint8_t {
  anonymous,  // and private
  file,
  nameless,  // a deleted file, or shared memory
  vdso,      // or its data
  kernels,   // the new process gets its own, or needs none
  system_v,
  device,
};

// How a region gets into the new process.
enum class Route : std::uint8_t {
  none,
  anonymous,
  held,        // the other end has the file
  path,        // the file is opened by its name, whatever is in it
  pages,       // all of them travel, and become anonymous memory
  memory,      // all of them travel, into a new file in memory
  descriptor,  // mapped from one of the process's descriptors, once that is back
};

struct Region {
  Range range;
  std::uint64_t offset = 0;
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  std::string_view name;  // a NUL follows
  std::uint8_t protection = 0;
  bool shared = false;
  Backing backing = Backing::anonymous;

  // Set by whoever plans a copy.
  Route route = Route::none;
  bool writes_file = false;
  int source = -1;  // the number of the held file, or the descriptor

  bool is_stack() const { return name == "[stack]"; }
  bool is_same_file(const Region& other) const {
    return device == other.device && inode == other.inode;
  }
};

// Reads a region's first line in maps or smaps.
Region parse_region(std::string_view line);

// Says so if it is of a kind that cannot be saved.
bool check_region(const Region& region, Obstacles& obstacles);

// It lives in a mapping that is itself in the list, so that it is whole in an image.
class Regions {
 public:
  Regions() = default;
  Regions(const Regions&) = delete;
  ~Regions();

  // By address. The first thread may have ended, and /proc/self is empty then.
  bool read(const char* path = "/proc/thread-self/maps");
  std::span<Region> all() const { return regions_; }
  // Room for a pointer to each.
  std::span<Region*> spare_pointers() const {
    return {reinterpret_cast<Region**>(regions_.data() + regions_.size()), regions_.size()};
  }

 private:
  bool reserve(std::size_t bytes);
  bool parse(std::size_t text_bytes);

  std::span<char> space_;
  std::span<Region> regions_;
};

}  // namespace shoal::image
