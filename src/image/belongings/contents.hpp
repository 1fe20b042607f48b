// The part of an image's stream that follows the memory: lengths of files, and their contents.
#pragma once

#include <cstdint>
#include <span>

#include "image/belongings/descriptors.hpp"
#include "image/reporter.hpp"

namespace shoal::image {

// A call that fails leaves the reason in errno.
class ContentsStream {
 public:
  ContentsStream(int socket, int tether, std::uint64_t image_bytes = 0);

  bool send_number(std::uint64_t number) { return send(&number, sizeof number); }
  bool receive_number(std::uint64_t& number) const;

  // Holes are not sent.
  bool send_file(SameFile descriptors);
  // Adds them to the end of `file`.
  bool receive_file(int file);

  std::uint64_t image_bytes() const { return image_bytes_; }

 private:
  bool send(const void* data, std::size_t bytes);
  bool send_extents(int file, off_t length);

  int socket_;
  Reporter reporter_;
  std::uint64_t image_bytes_;
  Arena scratch_;
  std::span<char> buffer_;
};

std::span<char> make_copy_buffer(Arena& arena);
bool write_all_at(int file, std::span<const char> bytes, off_t offset);

}  // namespace shoal::image
