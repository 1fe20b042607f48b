#include "mpi/io/view.hpp"

#include <algorithm>
#include <limits>

namespace shoal::mpi::io {

View::View(Count its_displacement, const datatype::Datatype& its_etype,
           const datatype::Datatype& its_filetype, std::string_view its_representation,
           const Representations& known)
    : displacement(its_displacement),
      etype(&its_etype),
      filetype(&its_filetype),
      representation_name(its_representation),
      representation(known.find(its_representation)),
      etype_bytes(known.lay_out(its_etype, representation)->size()),
      tile_(known.lay_out(its_filetype, representation)) {
  if (displacement < 0) fail(ErrorClass::arg, "disp is {}, and must not be negative", displacement);
  if (is_empty()) return;
  if (etype_bytes == 0 || tile_->size() % etype_bytes != 0) {
    fail(ErrorClass::arg, "the filetype has {} bytes, which is no multiple of the etype's {}",
         tile_->size(), etype_bytes);
  }
  if (tile_->true_lower_bound() < 0 || tile_->extent() < 0) {
    fail(ErrorClass::io, "the filetype has a negative displacement or extent");
  }
}

// A small type can stand for billions of runs, so only the first are looked at.
void View::check_order(bool for_writing) const {
  constexpr Count steps_max = 1 << 20;
  Count lowest_allowed = 0;
  for (Count step = 0, position = 0; step < steps_max && position < tile_->size(); ++step) {
    const datatype::Runs runs = runs_at(position, tile_->size() - position);
    const Count least_stride = for_writing ? runs.bytes : 0;
    if (runs.offset < lowest_allowed || (runs.count > 1 && runs.stride < least_stride)) {
      fail(ErrorClass::io, "the filetype's displacements fall{}",
           for_writing ? ", or its data overlaps" : "");
    }
    lowest_allowed = runs.end() - runs.bytes + least_stride;
    position += runs.total_bytes();
  }
}

datatype::Runs View::runs_at(Count position, Count bytes_max) const {
  datatype::Runs runs = datatype::runs_at(*tile_, position, bytes_max);
  runs.offset += displacement;
  return runs;
}

Count View::runs_within(Count position, Count bytes, Count low, Count high,
                        std::vector<datatype::Runs>& runs) const {
  Count taken = 0;
  while (taken < bytes) {
    datatype::Runs next = runs_at(position + taken, bytes - taken);
    if (next.offset < low || next.offset >= high) break;
    const Count room = high - next.offset - next.bytes;
    if (room < 0) next.bytes += room;
    next.count = room < 0 || next.stride <= 0 ? 1 : std::min(next.count, room / next.stride + 1);
    runs.push_back(next);
    taken += next.total_bytes();
  }
  return taken;
}

// A filetype's displacements never fall, so the search is by halves.
Count View::position_of(Count offset) const {
  if (is_empty() || offset <= displacement) return 0;
  const Count tiles = tile_->extent() > 0 ? (offset - displacement) / tile_->extent() + 1 : 1;
  Count low = 0;
  for (Count high = tiles * tile_->size(); low < high;) {
    const Count middle = low + (high - low) / 2;
    offset_of(middle) < offset ? low = middle + 1 : high = middle;
  }
  return low;
}

Count View::checked_position(Count etypes, Count bytes) const {
  if (etypes < 0) fail(ErrorClass::arg, "the offset is {}, and must not be negative", etypes);
  if (is_empty()) return 0;
  // Half the range, so that rounding an offset up cannot overflow.
  constexpr Count offset_max = std::numeric_limits<Count>::max() / 2;
  const __int128_t end = __int128_t{etypes} * etype_bytes + bytes;
  if (end > offset_max || end / tile_->size() * tile_->extent() + displacement +
                                  tile_->true_lower_bound() + tile_->true_extent() >
                              offset_max) {
    fail(ErrorClass::arg, "the offset {} is beyond the largest file", etypes);
  }
  return etypes * etype_bytes;
}

}  // namespace shoal::mpi::io
