// Reading and writing that may wait, for descriptors that others share and that so must stay as
// they are. They work on non-blocking ones too.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <string_view>

namespace shoal::runtime {

// As read(2), but it waits through EAGAIN and EINTR.
ssize_t read_some(int fd, void* buffer, std::size_t size);
// False if the input ends or fails first.
bool read_exactly(int fd, void* buffer, std::size_t size);
// False, with errno set, if a write fails.
bool write_all(int fd, std::string_view bytes);

}  // namespace shoal::runtime
