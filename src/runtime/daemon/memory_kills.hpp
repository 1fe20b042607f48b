// A process that the kernel kills for lack of memory gets a plain SIGKILL. This tells the two
// apart.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace shoal::runtime {

class MemoryKills {
 public:
  // Words that name the limit, if the host has had such a kill since the last time.
  std::optional<std::string> news();

 private:
  static std::uint64_t count();

  std::uint64_t known_ = count();
};

}  // namespace shoal::runtime
