// The real transports of one process, as one Network.
#pragma once

#include <memory>

#include "base/settings.hpp"
#include "transport/channel.hpp"

namespace shoal::transport {

// Who may want to call this process. It listens no more widely than that needs.
enum class Reach : std::uint8_t { nobody, this_host, other_hosts };

class HostNetwork : public Network {
 public:
  // Throws an Error if the settings leave no way to be reached.
  static std::unique_ptr<HostNetwork> create(const Settings& settings, Reach reach,
                                             std::uint32_t local_ranks, bool crowded);

  // What to publish in the directory.
  virtual std::vector<std::uint8_t> address() const = 0;
  // Readable when the control thread should wake. It may be polled without the gate.
  virtual int event_descriptor() const = 0;
};

}  // namespace shoal::transport
