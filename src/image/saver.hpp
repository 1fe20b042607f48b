// Saves the calling process into a stream, from which the restorer rebuilds it.
//
// The calls come in the order below, one at a time, on any thread. Each blocks. To cut one short,
// shut the stream down.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "base/fd.hpp"

namespace shoal::image {

struct FileIdentity {
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
};

// What libfabric holds while the process runs. It cannot be told from what the program holds, but
// it is gone by stop_and_copy(), which is where such things of the program's are then refused.
struct FabricUse {
  bool devices = false;               // descriptors and mappings of RDMA devices
  bool sockets = false;               // internet sockets
  std::vector<int> descriptors = {};  // others
  std::string library = {};           // that the new process cannot do without, if any
};

struct SaveOptions {
  bool checkpoint = false;
  int cpu_baseline = 0;  // as in Settings
  // Descriptors for these become the new process's standard input, output and error.
  std::array<FileIdentity, 3> streams{};
  FabricUse fabric = {};
};

// The names of the memory files whose mappings are Shoal's own, and are gone by stop_and_copy(),
// begin with this. For descriptors, see mark_as_shoals() in base/fd.hpp.
inline constexpr const char* own_mapping_prefix = "shoal-";

// Each line completes "rank N ...". It is empty on success.
using Failures = std::vector<std::string>;

// What stands in the way, as far as the process itself can tell. It stops nothing.
Failures find_obstacles(const SaveOptions& options);

class Saver {
 public:
  Saver(Fd stream, Fd tether, const SaveOptions& options);
  ~Saver();

  // Looks for obstacles, and asks the other end whether it can take the process.
  Failures offer();
  // It may be left out. It does nothing where the kernel cannot track writes.
  Failures copy_while_running();

  struct Result {
    Failures failures;
    // Set in a new process, where this is the tether to its daemon, read up to the word `go`.
    // There, each descriptor that was marked as Shoal's is /dev/null.
    Fd new_tether;
  };
  // Parks all other threads, and follows tether.hpp. It returns once they run again: in this
  // process unless it is told to leave, and in every process that is rebuilt from the image.
  Result stop_and_copy();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace shoal::image
