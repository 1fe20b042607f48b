// Digests of files, by which two hosts tell that they have the same library.
#include <sys/stat.h>

#define XXH_STATIC_LINKING_ONLY
#include <xxhash.h>

#include <cerrno>
#include <cstring>
#include <ctime>
#include <map>
#include <mutex>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "image/offer.hpp"

namespace shoal::image {
namespace {

Digest read_digest(int descriptor) {
  XXH3_state_t state;
  XXH3_INITSTATE(&state);
  XXH3_128bits_reset(&state);
  std::vector<char> buffer(96 << 10);
  for (off_t offset = 0;;) {
    const ssize_t got = ::pread(descriptor, buffer.data(), buffer.size(), offset);
    if (got == 0) break;
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) fail_with_errno("cannot read a mapped file");
    XXH3_128bits_update(&state, buffer.data(), got);
    offset += got;
  }
  XXH128_canonical_t canonical;
  XXH128_canonicalFromHash(&canonical, XXH3_128bits_digest(&state));
  Digest digest;
  std::memcpy(digest.data(), canonical.digest, digest.size());
  return digest;
}

using FileVersion = std::array<std::uint64_t, 5>;

FileVersion version_of(const struct stat& status) {
  const auto nanoseconds = [](const timespec& time) {
    return static_cast<std::uint64_t>(time.tv_sec) * 1'000'000'000 + time.tv_nsec;
  };
  return {status.st_dev, status.st_ino, static_cast<std::uint64_t>(status.st_size),
          nanoseconds(status.st_mtim), nanoseconds(status.st_ctim)};
}

}  // namespace

Digest digest_of(int descriptor) {
  constexpr std::size_t remembered_max = 8192;
  // Never destroyed, since a thread may be here while the program exits.
  static auto* const remembered = new std::map<FileVersion, Digest>;
  static std::mutex mutex;

  struct stat status {};
  if (::fstat(descriptor, &status) != 0) fail_with_errno("cannot examine a mapped file");
  const FileVersion version = version_of(status);
  // A file system may stamp two changes within a second or two alike.
  const bool settled = std::time(nullptr) > status.st_ctim.tv_sec + 2;
  {
    const std::lock_guard lock(mutex);
    if (const auto found = remembered->find(version); found != remembered->end()) {
      return found->second;
    }
  }
  const Digest digest = read_digest(descriptor);
  if (settled) {
    const std::lock_guard lock(mutex);
    if (remembered->size() >= remembered_max) remembered->clear();
    remembered->emplace(version, digest);
  }
  return digest;
}

bool has_contents(const std::string& path, const MappedFile& file) {
  // Without O_NONBLOCK, a FIFO in its place would be waited for.
  const Fd opened(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status {};
  return opened && ::fstat(opened.get(), &status) == 0 && S_ISREG(status.st_mode) &&
         static_cast<std::uint64_t>(status.st_size) == file.bytes &&
         digest_of(opened.get()) == file.digest;
}

}  // namespace shoal::image
