// Whether this host has a fabric for Shoal, and the opening of it.
#pragma once

#include "base/settings.hpp"
#include "transport/ofi/endpoint.hpp"
#include "transport/ofi/library.hpp"

namespace shoal::transport::ofi {

// Which of libfabric's providers may be taken, and which is preferred.
struct Wish {
  std::string provider;  // empty: any
  bool takes_software = false;
  std::optional<Ipv4Network> network;
};

// In libfabric.cpp, the only file that needs libfabric's headers. Both throw an Error.
void require_support();
std::unique_ptr<Endpoint> open_endpoint(const Library& library, const Wish& wish);

class Fabric {
 public:
  // Whether to try at all. It loads nothing.
  static bool is_wanted(const Settings& settings);

  // One at a time. Throws an Error.
  std::unique_ptr<Endpoint> open(const Settings& settings);
  // After the endpoint has gone. The process then holds nothing of any device.
  void close();

  // The file that the next open() will load again, if it will.
  std::string needed_path() const { return library_ && saw_device_ ? library_->path() : ""; }

 private:
  std::unique_ptr<Endpoint> try_to_open(const Wish& wish);

  // The providers look for devices only as they are loaded, and never let go of them. Without a
  // device the library stays, for it may take a third of a second to load.
  std::unique_ptr<Library> library_;
  bool saw_device_ = false;
  bool small_queues_ = false;
  std::vector<char*> environment_;
};

}  // namespace shoal::transport::ofi
