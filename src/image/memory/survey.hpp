// What is learnt about a process's memory while it runs, because it is slow to learn.
#pragma once

#include <sys/stat.h>

#include <functional>
#include <map>
#include <set>

#include "image/memory/regions.hpp"
#include "image/offer.hpp"

namespace shoal::image {

class Survey {
 public:
  // What only smaps tells of a mapping.
  struct Traits {
    Range range;
    std::uint64_t inode = 0;
    std::uint32_t advice = 0;  // a bit for each MADV_ number
    bool grows_down = false;
    bool may_write_file = false;
  };

  // These allocate, and throw an Error.

  void look(bool spare_rdma_devices, Obstacles& obstacles);
  // Mappings come and go.
  void read_traits();
  // Of the mappings that look() found.
  void fill_in(Offer& offer, const std::function<void()>& on_progress);
  void take_answer(const Answer& answer) { held_ = answer.held; }

  // These do not.

  // A device's writes to memory are not tracked.
  bool has_direct_io() const { return has_direct_io_; }

  // Sets the region's route, and what goes with it, but for Route::descriptor.
  bool plan(Region& region, Obstacles& obstacles) const;
  // Of the mappings that were in the range.
  std::span<const Traits> traits_in(Range range) const;

 private:
  struct OfferedFile {
    int number = 0;
    struct stat status {};
  };

  void look_at_descriptors();
  bool may_write_file(const Region& region) const;
  void plan_file(Region& region, const struct stat& status) const;
  void offer_file(const Region& region, Offer& offer);

  Regions regions_;
  std::vector<Traits> traits_;
  std::map<std::string, OfferedFile, std::less<>> offered_;
  std::vector<bool> held_;
  std::set<std::uint64_t> open_inodes_;
  bool has_direct_io_ = false;
};

// A larger file is too slow to compare and too large to keep in a checkpoint. Unless it holds code,
// it is treated as an open file is.
inline constexpr std::int64_t mapped_data_bytes_max = 1 << 30;

}  // namespace shoal::image
