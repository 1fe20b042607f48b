#include "image/belongings/contents.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "image/belongings/proc.hpp"

namespace shoal::image {
namespace {

// A file is its length, and then these, each followed by its bytes. An empty one ends it.
struct FileExtent {
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;
};

}  // namespace

std::span<char> make_copy_buffer(Arena& arena) {
  constexpr std::size_t bytes = 256 << 10;
  return {static_cast<char*>(arena.allocate(bytes)), bytes};
}

bool write_all_at(int file, std::span<const char> bytes, off_t offset) {
  while (!bytes.empty()) {
    const ssize_t written = ::pwrite(file, bytes.data(), bytes.size(), offset);
    if (written < 0) return false;
    bytes = bytes.subspan(written);
    offset += written;
  }
  return true;
}

ContentsStream::ContentsStream(int socket, int tether, std::uint64_t image_bytes)
    : socket_(socket),
      reporter_(tether),
      image_bytes_(image_bytes),
      buffer_(make_copy_buffer(scratch_)) {}

bool ContentsStream::send(const void* data, std::size_t bytes) {
  image_bytes_ += bytes;
  reporter_.progress(image_bytes_);
  return send_all(socket_, data, bytes);
}

bool ContentsStream::receive_number(std::uint64_t& number) const {
  return receive_all(socket_, &number, sizeof number);
}

// One of the program's descriptors serves if it can, since closing another drops its fcntl locks.
bool ContentsStream::send_file(SameFile descriptors) {
  const auto reader = std::ranges::find_if(descriptors, [](const Descriptor* each) {
    return each->reads() && !(each->flags & O_DIRECT);
  });
  Fd opened;
  if (reader == descriptors.end()) {
    opened.reset(::open(link_to_descriptor(descriptors[0]->number).c_str(), O_RDONLY | O_CLOEXEC));
    if (!opened) return false;
  }
  const int file = opened ? opened.get() : (*reader)->number;
  struct stat status {};
  if (::fstat(file, &status) != 0) return false;
  const off_t offset = ::lseek(file, 0, SEEK_CUR);
  const FileExtent end;
  const bool sent =
      send_number(status.st_size) && send_extents(file, status.st_size) && send(&end, sizeof end);
  ::lseek(file, offset, SEEK_SET);
  return sent;
}

bool ContentsStream::send_extents(int file, off_t length) {
  for (off_t at = 0, hole = 0; at < length;) {
    if (at >= hole) {
      at = ::lseek(file, at, SEEK_DATA);
      if (at < 0) return errno == ENXIO;
      hole = ::lseek(file, at, SEEK_HOLE);
      if (hole < 0) return false;
    }
    const ssize_t got = ::pread(file, buffer_.data(), std::min(hole - at, std::ssize(buffer_)), at);
    if (got <= 0) return got == 0;
    const FileExtent extent{static_cast<std::uint64_t>(at), static_cast<std::uint64_t>(got)};
    if (!send(&extent, sizeof extent) || !send(buffer_.data(), got)) return false;
    at += got;
  }
  return true;
}

bool ContentsStream::receive_file(int file) {
  const off_t start = ::lseek(file, 0, SEEK_END);
  std::uint64_t length = 0;
  if (start < 0 || !receive_number(length)) return false;
  for (FileExtent extent; receive_all(socket_, &extent, sizeof extent);) {
    if (extent.bytes == 0) return ::ftruncate(file, start + static_cast<off_t>(length)) == 0;
    if (extent.bytes > buffer_.size()) {
      errno = EBADMSG;
      return false;
    }
    const std::span bytes = buffer_.first(extent.bytes);
    if (!receive_all(socket_, bytes.data(), bytes.size())) return false;
    if (!write_all_at(file, bytes, start + static_cast<off_t>(extent.offset))) return false;
    reporter_.progress();
  }
  return false;
}

}  // namespace shoal::image
