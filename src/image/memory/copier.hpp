// Sends a process's memory: in rounds while it runs, and what is left when it has stopped.
//
// Until the last step the other end has only a mirror: anonymous, writable memory at the same
// addresses. A page there is right if its mapping is tracked, and it is populated and unwritten.
#pragma once

#include "image/memory/pagemap.hpp"
#include "image/memory/record_writer.hpp"
#include "image/memory/survey.hpp"

namespace shoal::image {

class Copier {
 public:
  Copier(Survey& survey, Pagemap& pagemap, RecordWriter& writer)
      : survey_(survey), pagemap_(pagemap), writer_(writer) {}

  // In live_copy.cpp. It allocates, and throws an Error.
  void copy_while_running();

  // In last_copy.cpp, with the threads parked. `regions` are planned and by address, and `by_file`
  // are those of them with Route::memory, by file.
  bool copy_the_rest(std::span<const Region> regions, std::span<const Region* const> by_file,
                     Obstacles& obstacles);

 private:
  using Onto = RecordWriter::Onto;
  using Source = RecordWriter::Source;
  using Pages = Pagemap::Pages;

  // What a file's mapping was when all of it was sent.
  struct Early {
    Range range;
    std::uint64_t offset = 0;
    std::uint64_t device = 0;
    std::uint64_t inode = 0;

    bool operator==(const Early&) const = default;
  };
  static Early early(const Region& region) {
    return {region.range, region.offset, region.device, region.inode};
  }

  void copy_lacking_files(std::span<Region> regions);
  bool add_to_mirror(const Region& region, bool is_tracked);
  std::uint64_t copy_round(std::span<const Region> regions);
  std::uint64_t copy_written(Range range, Onto onto);

  void map_anonymous(const Region& region, Range range, int protection);
  void advise(const Region& region, Range range);
  void protect(const Region& region);
  bool copy_populated(const Region& region, Range range, Pages pages, Onto onto);
  bool bring_up_to_date(Range range);
  bool copy_anonymous(const Region& region);
  bool copy_file(const Region& region);
  bool copy_whole(const Region& region);
  void copy_shared(std::span<const Region* const> regions);
  void copy_resident(const Region& region);
  void copy_vdso(std::span<const Region> regions);

  Survey& survey_;
  Pagemap& pagemap_;
  RecordWriter& writer_;
  RangeSet mirror_;
  std::vector<Early> early_;  // by address
};

}  // namespace shoal::image
