#include "image/parked.hpp"

#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "base/text.hpp"

namespace shoal::image {

Arena::~Arena() {
  while (Block* block = newest_) {
    newest_ = block->previous;
    ::munmap(block, block->bytes);
  }
}

void* Arena::do_allocate(std::size_t bytes, std::size_t alignment) {
  constexpr std::size_t first_block_bytes = 256 << 10;
  const auto aligned = [&](std::size_t offset) { return (offset + alignment - 1) & -alignment; };
  if (!newest_ || aligned(used_) + bytes > newest_->bytes) {
    const std::size_t size =
        std::max(newest_ ? 2 * newest_->bytes : first_block_bytes, aligned(sizeof(Block)) + bytes);
    void* memory = ::mmap(nullptr, size, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED) {
      warn("no memory is left to save this process");
      std::abort();
    }
    newest_ = new (memory) Block{newest_, size};
    used_ = sizeof(Block);
  }
  used_ = aligned(used_) + bytes;
  return reinterpret_cast<std::byte*>(newest_) + used_ - bytes;
}

bool Obstacles::add_line(fmt::string_view pattern, fmt::format_args arguments) {
  if (size_ + 1 >= text_.size()) return false;
  char* const line = text_.data() + size_;
  char* const end = fmt::vformat_to_n(line, text_.size() - size_ - 1, pattern, arguments).out;
  std::replace(line, end, '\n', ' ');
  *end = '\n';
  size_ += end + 1 - line;
  return false;
}

const char* errno_text() {
  const char* description = ::strerrordesc_np(errno);
  return description ? description : "unknown error";
}

// Not through send(), in which a sanitizer would look at the data.
bool send_all(int socket, const void* data, std::size_t bytes, int flags) {
  for (std::size_t done = 0; done < bytes;) {
    const long sent = ::syscall(SYS_sendto, socket, static_cast<const char*>(data) + done,
                                bytes - done, flags | MSG_NOSIGNAL, nullptr, 0);
    if (sent < 0 && errno != EINTR) return false;
    if (sent > 0) done += sent;
  }
  return true;
}

bool receive_all(int socket, void* data, std::size_t bytes) {
  for (std::size_t done = 0; done < bytes;) {
    const ssize_t got = ::recv(socket, static_cast<char*>(data) + done, bytes - done, 0);
    if (got == 0) errno = ECONNRESET;
    if (got == 0 || (got < 0 && errno != EINTR)) return false;
    if (got > 0) done += got;
  }
  return true;
}

}  // namespace shoal::image
