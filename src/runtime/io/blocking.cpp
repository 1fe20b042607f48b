#include "runtime/io/blocking.hpp"

#include <poll.h>
#include <unistd.h>

#include <cerrno>

namespace shoal::runtime {
namespace {

bool wait_to_retry(int fd, short events) {
  if (errno != EAGAIN) return errno == EINTR;
  pollfd wanted{fd, events, 0};
  ::poll(&wanted, 1, -1);
  return true;
}

}  // namespace

ssize_t read_some(int fd, void* buffer, std::size_t size) {
  for (;;) {
    const ssize_t count = ::read(fd, buffer, size);
    if (count >= 0 || !wait_to_retry(fd, POLLIN)) return count;
  }
}

bool read_exactly(int fd, void* buffer, std::size_t size) {
  for (std::size_t done = 0; done < size;) {
    const ssize_t count = read_some(fd, static_cast<char*>(buffer) + done, size - done);
    if (count <= 0) return false;
    done += count;
  }
  return true;
}

bool write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(fd, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(count);
    } else if (!wait_to_retry(fd, POLLOUT)) {
      return false;
    }
  }
  return true;
}

}  // namespace shoal::runtime
