// Keeps the registrations of the program's buffers for the next message, since pinning is dear.
//
// A registration holds pages, not addresses. So one is kept only while the kernel would tell of a
// change in what its addresses mean. Where it would not, memory is registered for each transfer.
#pragma once

#include <list>

#include "transport/ofi/endpoint.hpp"
#include "transport/ofi/unmap_watch.hpp"

namespace shoal::transport::ofi {

class RegistrationCache {
 public:
  static constexpr std::size_t entries_max = 256;

  RegistrationCache(Registrar& registrar, std::size_t bytes_max)
      : registrar_(registrar), bytes_max_(bytes_max) {}

  // Null if the memory cannot be registered. It is valid for as long as the caller holds it.
  std::shared_ptr<const Registration> get(Bytes memory, Access access);
  void clear();
  // While suspended it keeps and watches nothing, so that the process's writes can be tracked.
  void suspend(bool suspended);
  bool is_suspended() const { return suspended_; }

 private:
  struct Entry {
    PageRange range;
    Access access;
    std::shared_ptr<const Registration> registration;
  };

  bool drop_stale_entries();
  void drop(std::list<Entry>::iterator entry);

  Registrar& registrar_;
  std::size_t bytes_max_;
  bool suspended_ = false;
  std::optional<UnmapWatch> watch_;
  std::vector<PageRange> taken_;
  std::list<Entry> entries_;  // the most lately used first
  std::size_t bytes_ = 0;
};

}  // namespace shoal::transport::ofi
