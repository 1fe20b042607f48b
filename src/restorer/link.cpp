#include "restorer/link.hpp"

#include <sys/socket.h>
#include <sys/syscall.h>

#include <cerrno>

#include "image/tether.hpp"
#include "loader/freestanding.hpp"
#include "restorer/machine.hpp"

namespace shoal::restorer {
namespace {

const char* meaning(long error) {
  switch (error) {
    case EPERM: return "Operation not permitted";
    case ENOENT: return "No such file or directory";
    case ENOMEM: return "Cannot allocate memory";
    case EACCES: return "Permission denied";
    case EINVAL: return "Invalid argument";
    case EROFS: return "Read-only file system";
    case ECONNRESET: return "Connection reset by peer";
    default: return nullptr;
  }
}

}  // namespace

void give_up(const char* cause, const char* subject, long error) {
  loader::Text line;
  line << "cannot be rebuilt: " << cause << subject;
  if (const char* words = meaning(error)) {
    line << ": " << words;
  } else if (error != 0) {
    line << ": error " << static_cast<std::size_t>(error);
  }
  line << '\n';
  const image::TetherMessage message{image::Word::failed, static_cast<std::uint32_t>(line.size())};
  const int tether = image::restorer_tether_descriptor;
  if (system_call(SYS_sendto, tether, &message, sizeof message, MSG_NOSIGNAL) > 0) {
    system_call(SYS_sendto, tether, line.data(), line.size(), MSG_NOSIGNAL);
  }
  for (;;) system_call(SYS_exit_group, 1);
}

long must(long result, const char* cause, const char* subject) {
  if (result < 0) give_up(cause, subject, -result);
  return result;
}

void require_well_formed(bool condition) {
  if (!condition) give_up("its image is malformed");
}

void read_image(void* data, std::size_t bytes) {
  for (std::size_t done = 0; done < bytes;) {
    const long got = system_call(SYS_recvfrom, image::restorer_stream_descriptor,
                                 static_cast<char*>(data) + done, bytes - done, MSG_WAITALL);
    if (got == -EINTR) continue;
    if (got == 0) give_up("its image ends too early");
    if (got == -EFAULT) give_up("its image has pages that nothing maps, or memory has run out");
    done += must(got, "cannot read its image");
  }
}

}  // namespace shoal::restorer
