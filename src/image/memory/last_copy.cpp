#include <sys/mman.h>

#include <bit>

#include "image/memory/copier.hpp"

namespace shoal::image {
namespace {

constexpr std::uint8_t fillable = PROT_READ | PROT_WRITE;

}  // namespace

void Copier::advise(const Region& region, Range range) {
  for (const Survey::Traits& traits : survey_.traits_in(range)) {
    if (traits.inode != region.inode) continue;
    for (std::uint32_t rest = traits.advice; rest != 0; rest &= rest - 1) {
      writer_.write(Order::advise, range.within(traits.range),
                    {.value = static_cast<std::uint64_t>(std::countr_zero(rest))});
    }
  }
}

// Advice comes before the pages, so that they can be huge.
void Copier::map_anonymous(const Region& region, Range range, int protection) {
  const bool grows_down =
      region.is_stack() ||
      std::ranges::any_of(survey_.traits_in(region.range), [&](const Survey::Traits& traits) {
        return traits.grows_down && traits.range.end == region.range.end;
      });
  writer_.write(grows_down ? Order::map_stack : Order::map_private, range,
                {.protection = static_cast<std::uint8_t>(protection)});
  advise(region, range);
}

void Copier::protect(const Region& region) {
  if (region.protection == fillable) return;
  writer_.write(Order::protect, region.range, {.protection = region.protection});
}

// Into a range that has the region's own protection: all of a reservation, made writable, might be
// more than the other end allows.
bool Copier::copy_populated(const Region& region, Range range, Pages pages, Onto onto) {
  const bool opens = !(region.protection & PROT_WRITE);
  const Source source = region.route == Route::anonymous ? Source::still : Source::changing;
  return pagemap_.for_each(pages, range, [&](Pagemap::Run run) {
    const bool opened = opens && !run.range.empty();
    if (opened) writer_.write(Order::protect, run.range, {.protection = fillable});
    // The guard pages of MADV_GUARD_INSTALL pass for swapped, and cannot be read.
    for (Range rest = run.range; !(rest = writer_.write_pages(rest, onto, source)).empty();) {
      if (!(region.protection & PROT_READ) || errno != EIO) return false;
      rest.start += page_bytes;
    }
    if (opened) writer_.write(Order::protect, run.range, {.protection = region.protection});
    return !writer_.failed();
  });
}

bool Copier::bring_up_to_date(Range range) {
  std::uint64_t done = range.start;
  const auto clear_up_to = [&](std::uint64_t end) {
    if (done < end) writer_.write(Order::clear, {done, end});
  };
  const bool whole =
      pagemap_.for_each(Pages::populated_by_writtenness, range, [&](Pagemap::Run run) {
        clear_up_to(run.range.start);
        done = run.range.end;
        for (Range rest = run.range; run.written() && !rest.empty(); rest.start += page_bytes) {
          rest = writer_.write_pages(rest, Onto::old_copy, Source::still);
          if (!rest.empty() && errno != EIO) return false;
        }
        return !writer_.failed();
      });
  clear_up_to(range.end);
  return whole;
}

bool Copier::copy_anonymous(const Region& region) {
  bool whole = true;
  const auto copy = [&](Range piece, bool mirrored) {
    if (!mirrored) map_anonymous(region, piece, region.protection);
    whole = whole && (mirrored ? bring_up_to_date(piece)
                               : copy_populated(region, piece, Pages::populated, Onto::zeros));
  };
  if (pagemap_.is_tracked(region.range.start)) {
    mirror_.split(region.range, copy);
    protect(region);
  } else {
    copy(region.range, false);
  }
  return whole;
}

bool Copier::copy_file(const Region& region) {
  const Sharing sharing =
      region.writes_file ? shared_to_write : (region.shared ? shared_to_read : copied_on_write);
  Record details{.protection = region.protection, .sharing = sharing, .value = region.offset};
  if (region.route == Route::held) {
    details.file = region.source;
    writer_.write(Order::map_held, region.range, details);
  } else {
    details.file = region.name.size();
    writer_.write(Order::map_path, region.range, details);
    writer_.append(region.name.data(), region.name.size());
  }
  advise(region, region.range);
  return region.shared ||
         copy_populated(region, region.range, Pages::privately_changed, Onto::file);
}

bool Copier::copy_whole(const Region& region) {
  const auto sent = std::ranges::lower_bound(early_, region.range.start, {},
                                             [](const Early& file) { return file.range.start; });
  if (sent != early_.end() && *sent == early(region)) {
    protect(region);
    return copy_populated(region, region.range, Pages::privately_changed, Onto::old_copy);
  }
  map_anonymous(region, region.range, fillable);
  const bool whole = writer_.write_pages(region.range, Onto::zeros).empty() || errno == EIO;
  protect(region);
  return whole;  // up to the file's end
}

// Reading a hole in shared memory fills it.
void Copier::copy_resident(const Region& region) {
  const bool is_in_memory = region.name.starts_with("/dev/zero ") ||
                            region.name.starts_with("/memfd:") || region.name.starts_with('[');
  std::array<unsigned char, 4096> resident{};
  for (Range rest = region.range; !rest.empty() && !writer_.failed();) {
    const Range part = rest.within({rest.start, rest.start + resident.size() * page_bytes});
    rest.start = part.end;
    if (!is_in_memory || !find_holes(part, resident.data())) resident.fill(1);
    const auto is_resident = [](unsigned char state) { return (state & 1) != 0; };
    const auto address = [&](auto page) {
      return part.start + (page - resident.begin()) * page_bytes;
    };
    const auto end = resident.begin() + part.bytes() / page_bytes;
    for (auto last = resident.begin(); last != end;) {
      const auto first = std::find_if(last, end, is_resident);
      last = std::find_if_not(first, end, is_resident);
      if (!writer_.write_pages({address(first), address(last)}, Onto::zeros).empty()) return;
    }
  }
}

// All are of one file, and stay so.
void Copier::copy_shared(std::span<const Region* const> regions) {
  std::uint64_t bytes = 0;
  for (const Region* region : regions)
    bytes = std::max(bytes, region->offset + region->range.bytes());
  writer_.write(Order::new_memory, {}, {.value = bytes});
  for (const Region* region : regions) {
    writer_.write(Order::map_memory, region->range,
                  {.protection = fillable, .value = region->offset});
    advise(*region, region->range);
    copy_resident(*region);
    protect(*region);
  }
}

void Copier::copy_vdso(std::span<const Region> regions) {
  VdsoLayout layout;
  for (const Region& region : regions) {
    if (region.backing != Backing::vdso || layout.count == layout.parts.size()) continue;
    if (region.name == "[vdso]") layout.code = layout.count;
    layout.parts[layout.count++] = {region.range.start, region.range.bytes()};
  }
  if (layout.count == 0) return;
  writer_.write(Order::vdso, {});
  writer_.append(&layout, sizeof layout);
  const VdsoLayout::Part& code = layout.parts[layout.code];
  writer_.append(reinterpret_cast<const void*>(code.start), code.bytes);
}

bool Copier::copy_the_rest(std::span<const Region> regions, std::span<const Region* const> by_file,
                           Obstacles& obstacles) {
  std::uint64_t done = 0;
  const auto unmap_up_to = [&](std::uint64_t end) {
    mirror_.split({done, end}, [&](Range piece, bool mirrored) {
      if (mirrored) writer_.write(Order::unmap, piece);
    });
  };
  for (const Region& region : regions) {
    if (region.route == Route::none) continue;
    unmap_up_to(region.range.start);
    done = region.range.end;
    bool whole = true;
    if (region.route == Route::anonymous) whole = copy_anonymous(region);
    if (region.route == Route::held || region.route == Route::path) whole = copy_file(region);
    if (region.route == Route::pages) whole = copy_whole(region);
    if (region.route == Route::descriptor) writer_.write(Order::map_private, region.range);
    if (writer_.failed()) return true;  // the next flush tells
    if (!whole) {
      return obstacles.add("cannot read its memory at {:#x}: {}", region.range.start, errno_text());
    }
  }
  unmap_up_to(UINT64_MAX);
  for (auto first = by_file.begin(), last = first; first != by_file.end(); first = last) {
    while (last != by_file.end() && (*last)->is_same_file(**first)) ++last;
    copy_shared({first, last});
  }
  copy_vdso(regions);
  return true;
}

}  // namespace shoal::image
