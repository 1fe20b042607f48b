#include "image/memory/regions.hpp"

#include <sys/mman.h>
#include <sys/sysmacros.h>

#include <cerrno>
#include <charconv>

#include "base/fd.hpp"
#include "image/memory/records.hpp"

namespace shoal::image {
namespace {

// Takes the character after it too.
std::uint64_t take_region_number(std::string_view& line, int base) {
  std::uint64_t number = 0;
  const char* end = std::from_chars(line.begin(), line.end(), number, base).ptr;
  line.remove_prefix(std::min<std::size_t>(end + 1 - line.begin(), line.size()));
  return number;
}

Backing backing_of(std::string_view name, bool shared) {
  if (name.empty() || name == "[heap]" || name == "[stack]" || name.starts_with("[anon:") ||
      name == "/dev/zero") {
    return shared ? Backing::nameless : Backing::anonymous;
  }
  if (name == "[vdso]" || name.starts_with("[vvar")) return Backing::vdso;
  if (name == "[vsyscall]" || name.starts_with("[uprobes")) return Backing::kernels;
  if (name.starts_with("[anon_shmem:")) return Backing::nameless;
  if (!name.starts_with('/') || name.starts_with("/[aio]")) return Backing::device;
  if (!name.ends_with(" (deleted)")) return Backing::file;
  if (name.starts_with("/SYSV")) return Backing::system_v;
  return name.starts_with("/dmabuf") ? Backing::device : Backing::nameless;
}

// As much as fits, or -1.
ssize_t read_listing(const char* path, std::span<char> space) {
  const Fd file(::open(path, O_RDONLY | O_CLOEXEC));
  if (!file) return -1;
  std::size_t size = 0;
  while (size < space.size()) {
    const ssize_t got = ::read(file.get(), space.data() + size, space.size() - size);
    if (got == 0) break;
    if (got < 0 && errno != EINTR) return -1;
    if (got > 0) size += got;
  }
  return static_cast<ssize_t>(size);
}

}  // namespace

Region parse_region(std::string_view line) {
  Region region;
  region.range.start = take_region_number(line, 16);
  region.range.end = take_region_number(line, 16);
  region.protection = (line[0] == 'r' ? PROT_READ : 0) | (line[1] == 'w' ? PROT_WRITE : 0) |
                      (line[2] == 'x' ? PROT_EXEC : 0);
  region.shared = line[3] == 's';
  line.remove_prefix(5);
  region.offset = take_region_number(line, 16);
  const std::uint64_t major = take_region_number(line, 16);
  const std::uint64_t minor = take_region_number(line, 16);
  region.device = makedev(major, minor);
  region.inode = take_region_number(line, 10);
  region.name = line.substr(std::min(line.find_first_not_of(' '), line.size()));
  region.backing = backing_of(region.name, region.shared);
  return region;
}

bool check_region(const Region& region, Obstacles& obstacles) {
  if (region.backing == Backing::device) {
    return obstacles.add("has a device's memory mapped ({})", region.name);
  }
  if (region.backing == Backing::system_v) {
    return obstacles.add("has System V shared memory attached (id {})", region.inode);
  }
  if (region.range.overlaps({restorer_start, restorer_end})) {
    return obstacles.add("has memory at {:#x}, an address that Shoal needs", restorer_start);
  }
  return true;
}

Regions::~Regions() {
  if (!space_.empty()) ::munmap(space_.data(), space_.size());
}

bool Regions::reserve(std::size_t bytes) {
  void* memory = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return false;
  if (!space_.empty()) ::munmap(space_.data(), space_.size());
  space_ = {static_cast<char*>(memory), bytes};
  return true;
}

// The regions go after the text, if they fit.
bool Regions::parse(std::size_t text_bytes) {
  char* const text_end = space_.data() + text_bytes;
  const std::size_t count = std::count(space_.data(), text_end, '\n');
  const std::size_t offset = (text_bytes / alignof(Region) + 1) * alignof(Region);
  if (offset + count * (sizeof(Region) + sizeof(void*)) > space_.size()) return false;
  regions_ = {reinterpret_cast<Region*>(space_.data() + offset), count};
  char* line = space_.data();
  for (Region& region : regions_) {
    char* const end = std::find(line, text_end, '\n');
    *end = '\0';
    region = parse_region({line, end});
    line = end + 1;
  }
  return true;
}

bool Regions::read(const char* path) {
  regions_ = {};
  if (space_.empty() && !reserve(512 << 10)) return false;
  for (;;) {
    const ssize_t size = read_listing(path, space_);
    if (size < 0) return false;
    if (parse(size)) return true;
    if (!reserve(4 * space_.size())) return false;
  }
}

}  // namespace shoal::image
