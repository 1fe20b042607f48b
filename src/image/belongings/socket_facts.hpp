// What the kernel tells about a socket.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string_view>

#include "image/parked.hpp"

namespace shoal::image {

int socket_option(int socket, int name);  // of SOL_SOCKET; -1 if it has none

// One end of what socketpair(2) made.
struct PairEnd {
  ino_t peer = 0;  // zero once the other end is closed
  bool receives = true;
  bool sends = true;
};
std::optional<PairEnd> as_pair_end(int socket, ino_t inode);

// The C library's connections to nscd, sssd and syslog, which it makes again when they break.
bool leads_to_host_service(int socket);

// Names its kind and addresses.
void refuse_socket(int socket, Obstacles& obstacles);

}  // namespace shoal::image
