// The real transports of one process, as one Network.
#pragma once

#include <memory>

#include "base/settings.hpp"
#include "image/saver.hpp"
#include "transport/channel.hpp"

namespace shoal::transport {

// Who may want to call this process. It listens no more widely than that needs.
enum class Reach : std::uint8_t { nobody, this_host, other_hosts };

class HostNetwork : public Network {
 public:
  static std::unique_ptr<HostNetwork> create(const Settings& settings);

  // Listens at a new address, and returns what to publish in the directory. Throws an Error if the
  // settings leave no way to be reached.
  virtual std::vector<std::uint8_t> listen(Reach reach) = 0;
  virtual void stop_listening() = 0;
  // For the next listen().
  virtual void set_netmask(const std::optional<Ipv4Network>& netmask) = 0;
  virtual void set_transports(std::string_view list) = 0;
  // For the channels that are opened from now on.
  virtual void suit(std::uint32_t local_ranks, bool crowded) = 0;
  // What it holds now that a survey of the process would take for the program's.
  virtual image::FabricUse fabric_use() = 0;
  // From before the process is copied while it runs, until that is over.
  virtual void set_being_copied(bool being_copied) = 0;
  // Readable when the control thread should wake. It may be polled without the gate.
  virtual int event_descriptor() const = 0;
};

}  // namespace shoal::transport
