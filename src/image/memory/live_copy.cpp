#include <sys/mman.h>

#include <thread>

#include "base/error.hpp"
#include "image/memory/copier.hpp"

namespace shoal::image {

// The process cannot change these unseen: a page that it writes becomes privately changed.
void Copier::copy_lacking_files(std::span<Region> regions) {
  Obstacles told_at_the_stop;
  for (Region& region : regions) {
    if (region.backing == Backing::anonymous || !survey_.plan(region, told_at_the_stop)) continue;
    if (region.route == Route::path && region.writes_file) {
      // So that little is left to write at the stop.
      ::msync(reinterpret_cast<void*>(region.range.start), region.range.bytes(), MS_SYNC);
    }
    if (region.route != Route::pages || region.shared || (region.protection & PROT_WRITE)) continue;
    map_anonymous(region, region.range, PROT_READ | PROT_WRITE);
    mirror_.add(region.range);
    if (writer_.write_pages(region.range, Onto::zeros).empty()) {
      early_.push_back(early(region));
    }
  }
}

std::uint64_t Copier::copy_written(Range range, Onto onto) {
  std::uint64_t bytes = 0;
  const bool whole = pagemap_.for_each(Pages::written, range, [&](Pagemap::Run run) {
    bytes += run.range.bytes();
    // Mostly it has been unmapped. If not, it must not pass for sent.
    const Range unread = writer_.write_pages(run.range, onto);
    if (!unread.empty()) pagemap_.untrack(unread);
    return !writer_.failed();
  });
  if (!whole && !writer_.failed()) fail_with_errno("cannot track its writes");
  return bytes;
}

// Returns false if it cannot be tracked.
bool Copier::add_to_mirror(const Region& region, bool is_tracked) {
  if (!is_tracked && !pagemap_.track(region.range)) return false;
  std::erase_if(early_, [&](const Early& file) { return file.range.overlaps(region.range); });
  if (is_tracked) {
    mirror_.split(region.range, [&](Range piece, bool mirrored) {
      if (!mirrored) map_anonymous(region, piece, PROT_READ | PROT_WRITE);
    });
  } else {
    map_anonymous(region, region.range, PROT_READ | PROT_WRITE);
  }
  mirror_.add(region.range);
  return true;
}

// Returns how much had been written. Tracking begins while the list is fresh: tracking part of a
// mapping splits it, and mremap() takes only whole ones.
std::uint64_t Copier::copy_round(std::span<const Region> regions) {
  std::vector<std::pair<Range, Onto>> tracked;
  for (const Region& region : regions) {
    if (region.backing != Backing::anonymous || region.protection == PROT_NONE) continue;
    const bool is_tracked = pagemap_.is_tracked(region.range.start);
    if (!add_to_mirror(region, is_tracked)) continue;
    tracked.emplace_back(region.range, is_tracked ? Onto::old_copy : Onto::zeros);
  }
  std::uint64_t bytes = 0;
  for (const auto& [range, onto] : tracked) bytes += copy_written(range, onto);
  return bytes;
}

void Copier::copy_while_running() {
  constexpr int rounds_max = 12;
  constexpr std::uint64_t little = 1 << 20;
  if (!pagemap_.start_tracking()) return;
  Regions regions;
  const auto list = [&] {
    if (!regions.read()) fail_with_errno("cannot list its memory");
  };
  list();
  copy_lacking_files(regions.all());
  std::uint64_t before = UINT64_MAX;
  for (int round = 0; round < rounds_max; ++round) {
    if (round == 1) survey_.read_traits();
    list();
    const std::uint64_t bytes = copy_round(regions.all());
    if (!writer_.flush()) return;
    // The first round is long, whatever it finds.
    if (round > 0 && bytes <= little) return;
    if (round > 0 && bytes > before / 4 * 3) break;
    before = bytes;
  }
  // The program writes as fast as it is copied, so waiting adds little to the rest. It is slow
  // until it has had its faults for the last round, and the stop should not come on top of that.
  std::this_thread::sleep_for(std::chrono::milliseconds(15));
}

}  // namespace shoal::image
