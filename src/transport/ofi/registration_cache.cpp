#include "transport/ofi/registration_cache.hpp"

#include <algorithm>

namespace shoal::transport::ofi {
namespace {

PageRange pages_of(Bytes memory) {
  const auto start = reinterpret_cast<std::uintptr_t>(memory.data());
  return {start & -PageRange::page_bytes,
          (start + memory.size() + PageRange::page_bytes - 1) & -PageRange::page_bytes};
}

}  // namespace

// Says whether those that are left can be trusted.
bool RegistrationCache::drop_stale_entries() {
  if (!watch_) {
    try {
      watch_.emplace();
    } catch (const std::exception&) {
      bytes_max_ = 0;
      return false;
    }
  }
  const bool settled = watch_->collect(taken_);
  for (const PageRange range : taken_) {
    for (auto entry = entries_.begin(); entry != entries_.end();) {
      if (const auto looked_at = entry++; looked_at->range.overlaps(range)) drop(looked_at);
    }
  }
  return settled;
}

std::shared_ptr<const Registration> RegistrationCache::get(Bytes memory, Access access) {
  const PageRange range = pages_of(memory);
  bool keep = !suspended_ && range.bytes() <= bytes_max_ && drop_stale_entries();
  if (keep) {
    const auto found = std::ranges::find_if(entries_, [&](const Entry& entry) {
      return entry.access == access && entry.range.contains(range);
    });
    if (found != entries_.end()) {
      entries_.splice(entries_.begin(), entries_, found);
      return found->registration;
    }
    keep = watch_->watch(range);
  }
  if (keep) {
    memory = {reinterpret_cast<const std::byte*>(range.start), range.bytes()};
    while (entries_.size() == entries_max || bytes_ + range.bytes() > bytes_max_) {
      drop(std::prev(entries_.end()));
    }
  }
  std::shared_ptr<const Registration> made = registrar_.register_memory(memory, access);
  if (!made && !entries_.empty()) {
    clear();
    made = registrar_.register_memory(memory, access);
  }
  if (made && keep) {
    entries_.push_front({range, access, made});
    bytes_ += range.bytes();
  }
  return made;
}

void RegistrationCache::drop(std::list<Entry>::iterator entry) {
  bytes_ -= entry->range.bytes();
  entries_.erase(entry);
}

void RegistrationCache::clear() {
  entries_.clear();
  bytes_ = 0;
}

void RegistrationCache::suspend(bool suspended) {
  suspended_ = suspended;
  if (!suspended) return;
  clear();
  watch_.reset();
}

}  // namespace shoal::transport::ofi
