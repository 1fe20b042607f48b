// The part of an image's stream that follows the memory: lengths of files, and their contents.
#pragma once

#include <cstdint>
#include <span>

#include "image/belongings/descriptors.hpp"

namespace shoal::image {

// A call that fails leaves the reason in errno.
class ContentsStream {
 public:
  ContentsStream(int socket, Arena& arena);

  bool send_number(std::uint64_t number) { return send(&number, sizeof number); }
  bool receive_number(std::uint64_t& number) const;

  // Holes are not sent.
  bool send_file(SameFile descriptors);
  // `file` is empty, or negative to drop the contents.
  bool receive_file(int file) const;

  std::uint64_t bytes_sent() const { return bytes_sent_; }

 private:
  bool send(const void* data, std::size_t bytes);
  bool send_extents(int file, off_t length);

  int socket_;
  std::span<char> buffer_;
  std::uint64_t bytes_sent_ = 0;
};

std::span<char> make_copy_buffer(Arena& arena);
bool write_all_at(int file, std::span<const char> bytes, off_t offset);

}  // namespace shoal::image
