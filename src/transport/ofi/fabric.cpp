#include "transport/ofi/fabric.hpp"

#include <malloc.h>

#include "base/error.hpp"
#include "base/signals.hpp"
#include "image/sanitizer.hpp"

namespace shoal::transport::ofi {

bool Fabric::is_wanted(const Settings& settings) {
  return settings.allow_ofi &&
         (!settings.allow_tcp || !settings.ofi_provider.empty() || has_rdma_device());
}

std::unique_ptr<Endpoint> Fabric::try_to_open(const Wish& wish) try {
  const Overlay overlay(environment_, small_queues_);
  // For the threads that a provider starts.
  const AllSignalsBlocked blocked;
  // Providers never free what they allocate as they start, and a program would be failed for that.
  const image::LeaksExcused excused;
  if (!library_) library_ = std::make_unique<Library>();
  return open_endpoint(*library_, wish);
} catch (const Error&) {
  close();
  throw;
}

std::unique_ptr<Endpoint> Fabric::open(const Settings& settings) {
  require_support();
  saw_device_ = has_rdma_device();
  if (saw_device_) library_.reset();
  Wish wish{settings.ofi_provider, !settings.ofi_provider.empty(), settings.netmask};
  // ofi_rxm sizes a queue for 1,024 peers, which is more than some devices allow.
  for (int attempt = 0; saw_device_ && attempt < 2; ++attempt) {
    try {
      return try_to_open(wish);
    } catch (const Error& error) {
      const bool may_help = attempt == 0 && error.error_class() == ErrorClass::no_mem;
      if (!may_help && settings.allow_tcp) throw;
      if (!may_help) break;
      small_queues_ = !small_queues_;
    }
  }
  wish.takes_software |= !settings.allow_tcp;
  return try_to_open(wish);
}

// A provider has freed tens of megabytes, which would go into the image, and which the next open()
// may not find again, on another thread.
void Fabric::close() {
  if (saw_device_) library_.reset();
  ::malloc_trim(0);
}

}  // namespace shoal::transport::ofi
