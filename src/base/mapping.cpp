#include "base/mapping.hpp"

#include <sys/mman.h>

#include "base/error.hpp"

namespace shoal {

Mapping::Mapping(int flags, int file, std::size_t bytes)
    : data_(
          static_cast<std::byte*>(::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, flags, file, 0))),
      bytes_(bytes) {
  if (data_ == MAP_FAILED) fail_with_errno(text("cannot map {} bytes", bytes));
}

Mapping::~Mapping() {
  if (data_) ::munmap(data_, bytes_);
}

Mapping Mapping::anonymous(std::size_t bytes) {
  return {MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, bytes};
}

Mapping Mapping::shared(const Fd& file, std::size_t bytes) {
  Mapping mapping(MAP_SHARED, file.get(), bytes);
  ::madvise(mapping.data(), bytes, MADV_DONTFORK);
  return mapping;
}

}  // namespace shoal
