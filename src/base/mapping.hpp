#pragma once

#include <cstddef>
#include <utility>

#include "base/fd.hpp"

namespace shoal {

// A memory file of this name belongs to one process. Others map it on loan and leave it alone while
// its owner is held, so they do not keep the owner from being saved.
inline constexpr const char* lent_memory_name = "mpi-lent-window";

// Owns a range of mapped memory.
class Mapping {
 public:
  static Mapping anonymous(std::size_t bytes);
  // Left out of any child that the program forks.
  static Mapping shared(const Fd& file, std::size_t bytes);

  Mapping(Mapping&& other) noexcept
      : data_(std::exchange(other.data_, nullptr)), bytes_(other.bytes_) {}
  Mapping& operator=(Mapping&& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~Mapping();

  std::byte* data() const { return data_; }
  std::size_t size() const { return bytes_; }

 private:
  Mapping(int flags, int file, std::size_t bytes);

  std::byte* data_;
  std::size_t bytes_;
};

}  // namespace shoal
