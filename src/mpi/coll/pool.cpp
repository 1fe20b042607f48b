#include "mpi/coll/pool.hpp"

#include <sys/mman.h>

#include <cerrno>
#include <cstdlib>
#include <utility>

#include "base/error.hpp"

namespace shoal::mpi::coll {

Pool::~Pool() {
  for (Idle* block : shelves_) {
    while (block) std::free(std::exchange(block, block->next));
  }
}

void* Pool::allocate(std::size_t bytes) {
  if (bytes <= block_bytes_max) {
    const std::size_t length = reuses_blocks ? std::size_t{1} << shelf_for(bytes) : bytes;
    if (void* block = nullptr; posix_memalign(&block, alignment, length) == 0) return block;
  } else {
    // Scratch for a reduction is laid out as its datatype says, and may be nearly all holes.
    void* block = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (block != MAP_FAILED) return block;
  }
  errno = ENOMEM;
  fail_with_errno(text("a collective cannot get {} bytes of working memory", bytes));
}

void Pool::deallocate(void* block, std::size_t bytes) {
  if (bytes <= block_bytes_max) {
    std::free(block);
  } else {
    munmap(block, bytes);
  }
}

}  // namespace shoal::mpi::coll
