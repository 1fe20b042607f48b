// Memory for coroutine frames, transfers and scratch buffers. Blocks are kept for the next call:
// malloc is too slow for a small collective, and fresh pages are too slow for a large one.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <new>

namespace shoal::mpi::coll {

class Pool {
 public:
  static constexpr std::size_t alignment = 64;

  Pool() = default;
  Pool(const Pool&) = delete;
  ~Pool();

  // Throws ErrorClass::no_mem.
  void* take(std::size_t bytes) {
    const int shelf = shelf_for(bytes);
    Idle* const block = shelves_[shelf];
    if (!block) [[unlikely]]
      return allocate(bytes);
    shelves_[shelf] = block->next;
    idle_bytes_ -= std::size_t{1} << shelf;
    return block;
  }

  void give_back(void* block, std::size_t bytes) {
    const int shelf = shelf_for(bytes);
    if (!reuses_blocks || bytes > block_bytes_max || idle_bytes_ > idle_bytes_max) [[unlikely]]
      return deallocate(block, bytes);
    shelves_[shelf] = new (block) Idle{shelves_[shelf]};
    idle_bytes_ += std::size_t{1} << shelf;
  }

 private:
#ifdef __SANITIZE_ADDRESS__
  // The sanitizer must see each block's true length and lifetime.
  static constexpr bool reuses_blocks = false;
#else
  static constexpr bool reuses_blocks = true;
#endif
  static constexpr std::size_t block_bytes_max = std::size_t{8} << 20;
  static constexpr std::size_t idle_bytes_max = std::size_t{24} << 20;

  struct Idle {
    Idle* next;
  };

  // Shelf n has blocks of 2^n bytes.
  static int shelf_for(std::size_t bytes) {
    return 64 - std::countl_zero((bytes - (bytes != 0)) | (alignment - 1));
  }
  static void* allocate(std::size_t bytes);
  static void deallocate(void* block, std::size_t bytes);

  std::array<Idle*, 65> shelves_{};
  std::size_t idle_bytes_ = 0;
};

}  // namespace shoal::mpi::coll
