#include "image/memory/survey.hpp"

#include <sys/mman.h>

#include <filesystem>
#include <fstream>

#include "base/error.hpp"
#include "base/mapping.hpp"
#include "image/memory/records.hpp"
#include "image/saver.hpp"

namespace shoal::image {
namespace {

void take_mapping_flags(std::string_view flags, Survey::Traits& traits) {
  constexpr std::pair<std::string_view, int> advice[] = {
      {" hg ", MADV_HUGEPAGE},   {" nh ", MADV_NOHUGEPAGE}, {" dd ", MADV_DONTDUMP},
      {" dc ", MADV_DONTFORK},   {" wf ", MADV_WIPEONFORK}, {" mg ", MADV_MERGEABLE},
      {" sr ", MADV_SEQUENTIAL}, {" rr ", MADV_RANDOM}};
  const auto has = [&](std::string_view flag) { return flags.find(flag) != flags.npos; };
  for (const auto& [flag, number] : advice) {
    if (has(flag)) traits.advice |= 1U << number;
  }
  traits.grows_down = has(" gd ");
  traits.may_write_file = has(" sh ");
}

bool is_memory_file(const Region& region, std::string_view name_start) {
  constexpr std::string_view memory_file = "/memfd:";
  return region.name.starts_with(memory_file) &&
         region.name.substr(memory_file.size()).starts_with(name_start);
}

bool has_not_changed(const struct stat& then, const struct stat& now) {
  return then.st_dev == now.st_dev && then.st_ino == now.st_ino && then.st_size == now.st_size &&
         then.st_mtim.tv_sec == now.st_mtim.tv_sec && then.st_mtim.tv_nsec == now.st_mtim.tv_nsec;
}

// A copy would quietly part this process from the other.
void look_for_sharers(std::span<const Region> regions, Obstacles& obstacles) {
  std::map<std::pair<std::uint64_t, std::uint64_t>, const Region*> shared;
  for (const Region& region : regions) {
    if (region.route != Route::memory || is_memory_file(region, lent_memory_name)) continue;
    shared[{region.device, region.inode}] = &region;
  }
  if (shared.empty()) return;
  const std::filesystem::path self = std::filesystem::read_symlink("/proc/self");
  Regions theirs;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    const std::string process = entry.path().filename();
    struct stat status {};
    if (!std::isdigit(process[0]) || process == self ||
        ::stat(entry.path().c_str(), &status) != 0 || status.st_uid != ::geteuid() ||
        !theirs.read((entry.path() / "maps").c_str())) {
      continue;
    }
    for (const Region& region : theirs.all()) {
      const auto found = shared.find({region.device, region.inode});
      if (found == shared.end() || !region.shared) continue;
      if (!((region.protection | found->second->protection) & PROT_WRITE)) continue;
      obstacles.add("shares memory with process {} ({})", process, found->second->name);
      shared.erase(found);
    }
  }
}

}  // namespace

void Survey::read_traits() {
  const char* const path = "/proc/thread-self/smaps";
  std::ifstream smaps(path);
  if (!smaps) fail_with_errno(text("cannot read {}", path));
  traits_.clear();
  Traits traits;
  for (std::string line; std::getline(smaps, line);) {
    if (line.starts_with("VmFlags:")) {
      take_mapping_flags(line, traits);
      // A mapping that changes meanwhile may be listed again.
      const bool in_order = traits_.empty() || traits_.back().range.end <= traits.range.start;
      if (in_order && (traits.advice || traits.grows_down || traits.may_write_file)) {
        traits_.push_back(traits);
      }
    } else if (!std::isupper(line[0])) {
      const Region region = parse_region(line);
      traits = {region.range, region.inode};
    }
  }
}

std::span<const Survey::Traits> Survey::traits_in(Range range) const {
  const auto first = std::ranges::partition_point(
      traits_, [&](const Traits& traits) { return traits.range.end <= range.start; });
  return {first, std::partition_point(first, traits_.end(), [&](const Traits& traits) {
            return traits.range.start < range.end;
          })};
}

void Survey::look_at_descriptors() {
  for (const auto& entry : std::filesystem::directory_iterator("/proc/thread-self/fd")) {
    const int descriptor = std::stoi(entry.path().filename());
    struct stat status {};
    const int flags = ::fcntl(descriptor, F_GETFL);
    if (flags < 0 || ::fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode)) continue;
    open_inodes_.insert(status.st_ino);
    has_direct_io_ = has_direct_io_ || (flags & O_DIRECT);
  }
}

void Survey::look(bool spare_rdma_devices, Obstacles& obstacles) {
  look_at_descriptors();
  read_traits();
  if (!regions_.read()) fail_with_errno("cannot list its memory");
  std::set<std::pair<std::string_view, std::uint64_t>> refused;
  for (Region& region : regions_.all()) {
    if (is_memory_file(region, own_mapping_prefix)) continue;
    if (spare_rdma_devices && is_of_rdma_device(region.name)) continue;
    if (refused.contains({region.name, region.inode})) continue;
    if (!plan(region, obstacles)) refused.emplace(region.name, region.inode);
  }
  look_for_sharers(regions_.all(), obstacles);
}

void Survey::offer_file(const Region& region, Offer& offer) {
  const Fd file(::open(region.name.data(), O_RDONLY | O_CLOEXEC));
  OfferedFile offered{static_cast<int>(offer.files.size())};
  if (!file || ::fstat(file.get(), &offered.status) != 0) return;
  offer.files.push_back({std::string(region.name),
                         static_cast<std::uint64_t>(offered.status.st_size),
                         digest_of(file.get())});
  offered_.emplace(region.name, offered);
}

void Survey::fill_in(Offer& offer, const std::function<void()>& on_progress) {
  // Code first, since the other mappings of a large library look like data.
  for (const bool code : {true, false}) {
    for (const Region& region : regions_.all()) {
      if (region.backing != Backing::file || code != ((region.protection & PROT_EXEC) != 0))
        continue;
      const bool is_offered = offered_.contains(region.name);
      if (region.route == Route::pages && !is_offered) {
        offer_file(region, offer);
        on_progress();
      } else if (region.route == Route::path && (region.writes_file || !is_offered)) {
        offer.paths.push_back({std::string(region.name), region.writes_file ? R_OK | W_OK : R_OK});
      }
    }
  }
}

bool Survey::may_write_file(const Region& region) const {
  return region.shared && ((region.protection & PROT_WRITE) ||
                           std::ranges::any_of(traits_in(region.range), [&](const Traits& traits) {
                             return traits.may_write_file && traits.inode == region.inode;
                           }));
}

void Survey::plan_file(Region& region, const struct stat& status) const {
  const auto offered = offered_.find(region.name);
  region.route = Route::pages;
  if (region.writes_file) {
    region.route = Route::path;
  } else if (status.st_ino != region.inode) {
    return;
  } else if (offered == offered_.end()) {
    // An open file stays one with its mapping. Opening and closing it here would drop its locks.
    const bool by_name =
        status.st_size > mapped_data_bytes_max || open_inodes_.contains(region.inode);
    if (by_name && !(region.protection & PROT_EXEC)) region.route = Route::path;
  } else if (held_[offered->second.number]) {
    if (has_not_changed(offered->second.status, status)) {
      region.route = Route::held;
      region.source = offered->second.number;
    } else if (region.shared) {
      region.route = Route::path;  // it follows somebody's writes
    }
  }
}

bool Survey::plan(Region& region, Obstacles& obstacles) const {
  struct stat status {};
  const bool is_found = region.backing == Backing::file && ::stat(region.name.data(), &status) == 0;
  if (is_found && !S_ISREG(status.st_mode)) region.backing = Backing::device;
  if (!check_region(region, obstacles)) return false;
  region.writes_file = may_write_file(region);
  if (region.backing == Backing::anonymous) {
    region.route = Route::anonymous;
  } else if (region.backing == Backing::nameless) {
    region.route = region.shared ? Route::memory : Route::pages;
  } else if (is_found) {
    plan_file(region, status);
  } else if (region.backing == Backing::file) {
    if (region.writes_file) {
      return obstacles.add("writes to a mapped file that it cannot find again ({}: {})",
                           region.name, errno_text());
    }
    region.route = Route::pages;
  }
  return true;
}

}  // namespace shoal::image
