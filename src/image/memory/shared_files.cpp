#include "image/memory/shared_files.hpp"

#include <sys/mman.h>

#include <climits>
#include <cstring>

#include "base/fd.hpp"
#include "image/belongings/proc.hpp"
#include "image/memory/survey.hpp"

namespace shoal::image {
namespace {

void* start_of(const Region& region) { return reinterpret_cast<void*>(region.range.start); }

bool writes_named_file(const Region& region) {
  return region.route == Route::path && region.writes_file;
}

// Some file systems give stat(2) another device number than they give maps.
void claim_for_descriptor(int descriptor, std::span<Region*> nameless) {
  struct stat status {};
  if (::fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode) || is_shoals(descriptor))
    return;
  for (Region* region : std::ranges::equal_range(nameless, status.st_ino, {}, &Region::inode)) {
    std::array<char, PATH_MAX> name{};
    if (region->device == status.st_dev ||
        (::readlink(link_to_descriptor(descriptor).c_str(), name.data(), name.size() - 1) > 0 &&
         region->name == name.data())) {
      region->route = Route::descriptor;
      region->source = descriptor;
    }
  }
}

std::uint64_t bytes_to_keep(const Region& region) {
  struct stat status {};
  if (!(region.protection & PROT_READ) || ::stat(region.name.data(), &status) != 0) return 0;
  const std::uint64_t size = status.st_size;
  const std::uint64_t bytes = std::min(size - std::min(size, region.offset), region.range.bytes());
  return bytes <= mapped_data_bytes_max ? bytes : 0;
}

// Only what differs is written, so that holes stay holes.
bool put_back(int file, off_t offset, std::span<const char> bytes) {
  std::array<char, 4096> now{};
  while (!bytes.empty()) {
    const std::size_t size = std::min(bytes.size(), now.size());
    const auto is_whole = [&](ssize_t done) { return done == static_cast<ssize_t>(size); };
    const bool same = is_whole(::pread(file, now.data(), size, offset)) &&
                      std::memcmp(now.data(), bytes.data(), size) == 0;
    errno = ENOSPC;
    if (!same && !is_whole(::pwrite(file, bytes.data(), size, offset))) return false;
    bytes = bytes.subspan(size);
    offset += static_cast<off_t>(size);
  }
  return true;
}

}  // namespace

void find_descriptors(std::span<Region*> nameless) {
  if (nameless.empty()) return;
  Arena arena;
  std::pmr::vector<int> descriptors(&arena);
  list_numbered_entries("/proc/thread-self/fd", descriptors);
  for (const int descriptor : descriptors) claim_for_descriptor(descriptor, nameless);
}

bool flush_mapped_files(std::span<const Region> regions, Obstacles& obstacles) {
  for (const Region& region : regions) {
    if (writes_named_file(region) &&
        ::msync(start_of(region), region.range.bytes(), MS_SYNC) != 0) {
      return obstacles.add("cannot write to its mapped file {}: {}", region.name, errno_text());
    }
  }
  return true;
}

bool send_mapped_contents(std::span<const Region> regions, int stream, std::uint64_t& image_bytes,
                          Obstacles& obstacles) {
  for (const Region& region : regions) {
    if (!writes_named_file(region)) continue;
    const std::uint64_t bytes = bytes_to_keep(region);
    if (!send_all(stream, &bytes, sizeof bytes) || !send_all(stream, start_of(region), bytes)) {
      return obstacles.add("cannot send its mapped file {}: {}", region.name, errno_text());
    }
    image_bytes += sizeof bytes + bytes;
  }
  return true;
}

bool map_from_descriptors(std::span<const Region> regions, Obstacles& obstacles) {
  for (const Region& region : regions) {
    if (region.route != Route::descriptor) continue;
    // The process's own descriptor need not allow what its mapping does.
    const Fd file(::open(link_to_descriptor(region.source).c_str(),
                         (region.writes_file ? O_RDWR : O_RDONLY) | O_CLOEXEC));
    if (::mmap(start_of(region), region.range.bytes(), region.protection, MAP_SHARED | MAP_FIXED,
               file ? file.get() : region.source,
               static_cast<off_t>(region.offset)) == MAP_FAILED) {
      return obstacles.add("cannot map {} again: {}", region.name, errno_text());
    }
  }
  return true;
}

bool MappedContents::receive(std::span<const Region> regions, int stream, Obstacles& obstacles) {
  for (const Region& region : regions) {
    if (!writes_named_file(region)) continue;
    std::uint64_t size = 0;
    const bool has_size = receive_all(stream, &size, sizeof size);
    if (size > region.range.bytes())
      return obstacles.add("cannot be rebuilt: its image is malformed");
    pieces_.push_back({&region, {static_cast<char*>(arena_.allocate(size, 1)), size}});
    if (!has_size || !receive_all(stream, pieces_.back().bytes.data(), size)) {
      return obstacles.add("cannot be rebuilt: its image ends too early");
    }
  }
  return true;
}

bool MappedContents::rewind(Obstacles& obstacles) const {
  for (const auto& [region, bytes] : pieces_) {
    const Fd file(::open(region->name.data(), O_RDWR | O_CLOEXEC));
    if (!file || !put_back(file.get(), static_cast<off_t>(region->offset), bytes)) {
      return obstacles.add("cannot rewind its mapped file {}: {}", region->name, errno_text());
    }
  }
  return true;
}

}  // namespace shoal::image
