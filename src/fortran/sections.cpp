#include "fortran/sections.hpp"

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <span>
#include <utility>
#include <vector>

#include "fortran/arguments.hpp"

namespace shoal::fortran {
namespace {

struct Axis {
  MPI_Count length;
  MPI_Count stride_bytes;
};

Axis axis_of(const Descriptor& array, int dimension) {
  const auto [stride, lower_bound, upper_bound] = array.dimensions[dimension];
  return {upper_bound - lower_bound + 1,
          stride * (array.span_bytes > 0 ? array.span_bytes : array.element_bytes)};
}

// An array of assumed size has a negative length, and no gaps.
bool has_gaps(const Descriptor& array) {
  bool found = false;
  MPI_Count bytes = array.element_bytes;
  for (int dimension = 0; dimension < array.rank; ++dimension) {
    const Axis axis = axis_of(array, dimension);
    if (axis.length <= 0) return false;
    found |= axis.length > 1 && axis.stride_bytes != bytes;
    bytes *= axis.length;
  }
  return found;
}

// Calls `visit(place, bytes)` for the runs of the first `rank` dimensions, in Fortran's order.
template <class Visit>
void for_each_run(const Descriptor& array, int rank, std::byte* place, Visit& visit) {
  if (rank == 0) return visit(place, array.element_bytes);
  const Axis axis = axis_of(array, rank - 1);
  if (rank == 1 && axis.stride_bytes == array.element_bytes) {
    return visit(place, axis.length * array.element_bytes);
  }
  for (MPI_Count index = 0; index < axis.length; ++index) {
    for_each_run(array, rank - 1, place + index * axis.stride_bytes, visit);
  }
}

MPI_Count bytes_of(const Descriptor& array) {
  MPI_Count bytes = array.element_bytes;
  for (int dimension = 0; dimension < array.rank; ++dimension) {
    bytes *= axis_of(array, dimension).length;
  }
  return bytes;
}

void gather(const Descriptor& array, std::byte* next) {
  auto take = [&](const std::byte* run, MPI_Count length) {
    next = static_cast<std::byte*>(::mempcpy(next, run, length));
  };
  for_each_run(array, array.rank, array.base, take);
}

void* refuse_section(const char* what, const char* why) {
  std::fprintf(stderr, "shoal: %s is an array section with gaps, %s\n", what, why);
  return nullptr;
}

// The first `count` units of the array that the axes span, the fastest first: as many whole layers
// of each as fit, from the slowest down.
MPI_Datatype first_units(std::span<const Axis> axes, MPI_Count count, MPI_Datatype unit) {
  std::vector<MPI_Datatype> layers{unit};
  std::vector<MPI_Count> units{1};
  for (const Axis& axis : axes.first(axes.size() - 1)) {
    MPI_Datatype layer = MPI_DATATYPE_NULL;
    PMPI_Type_create_hvector_c(axis.length, 1, axis.stride_bytes, layers.back(), &layer);
    layers.push_back(layer);
    units.push_back(units.back() * axis.length);
  }
  std::vector<MPI_Datatype> parts;
  std::vector<MPI_Count> offsets{0};
  for (std::size_t level = axes.size(); level-- > 0; count %= units[level]) {
    const MPI_Count whole = count / units[level];
    PMPI_Type_create_hvector_c(whole, 1, axes[level].stride_bytes, layers[level],
                               &parts.emplace_back());
    offsets.push_back(offsets.back() + whole * axes[level].stride_bytes);
  }
  MPI_Datatype made = MPI_DATATYPE_NULL;
  const std::vector<MPI_Count> ones(parts.size(), 1);
  PMPI_Type_create_struct_c(std::ssize(parts), ones.data(), offsets.data(), parts.data(), &made);
  PMPI_Type_commit(&made);
  parts.insert(parts.end(), layers.begin() + 1, layers.end());
  for (MPI_Datatype& part : parts) PMPI_Type_free(&part);
  return made;
}

// Whether the data of one item is the bytes of its extent, in their order. To find out, it packs
// an item whose bytes hold their own offsets, one digit of base 256 at a time.
bool is_plain_bytes(MPI_Datatype type, MPI_Count size) {
  std::vector<unsigned char> item(size);
  std::vector<unsigned char> packed(size);
  for (int shift = 0; (size - 1) >> shift > 0; shift += 8) {
    for (MPI_Count offset = 0; offset < size; ++offset) {
      item[offset] = static_cast<unsigned char>(offset >> shift);
    }
    MPI_Count position = 0;
    PMPI_Pack_c(item.data(), 1, type, packed.data(), size, &position, MPI_COMM_SELF);
    if (packed != item) return false;
  }
  return true;
}

}  // namespace

Copied::Copied(const Descriptor* array, Direction direction)
    : array_(*array), direction_(direction) {
  if (!has_gaps(array_)) return;
  copy_ = std::make_unique_for_overwrite<std::byte[]>(bytes_of(array_));
  gather(array_, copy_.get());
}

Copied::~Copied() {
  if (!copy_ || direction_ == in) return;
  auto give = [next = copy_.get()](std::byte* run, MPI_Count length) mutable {
    std::memcpy(run, next, length);
    next += length;
  };
  for_each_run(array_, array_.rank, array_.base, give);
}

struct Staging::StandIn {
  StandIn(const Descriptor* section, Copied::Direction direction)
      : copy(bytes_of(*section)), is_written(direction == Copied::out) {
    std::memcpy(&array, section,
                offsetof(Descriptor, dimensions) + section->rank * sizeof(Descriptor::Dimension));
    refill();
  }

  void refill() {
    gather(array, copy.data());
    if (is_written) known = copy;
  }

  // Only what the operation has changed, for the program may have used the rest meanwhile.
  void write_back() {
    if (!is_written) return;
    auto give = [this, at = std::size_t{0}](std::byte* run, MPI_Count length) mutable {
      for (const std::byte* const end = run + length; run != end; ++run, ++at) {
        if (copy[at] != known[at]) *run = known[at] = copy[at];
      }
    };
    for_each_run(array, array.rank, array.base, give);
  }

  Descriptor array{};
  std::vector<std::byte> copy;
  std::vector<std::byte> known;  // the copy, when it was last in step
  bool is_written;
  std::unique_ptr<StandIn> next;
};

void* Staging::address_of(const Descriptor* array, Copied::Direction direction) {
  if (!has_gaps(*array)) return address_in_c(array);
  auto* const made = new StandIn(array, direction);
  made->next.reset(std::exchange(stand_ins_, made));
  return made->copy.data();
}

// A request that the program has freed is gone without a word of its end.
void Staging::hear(void* stand_ins, int event) {
  auto* const first = static_cast<StandIn*>(stand_ins);
  for (StandIn* each = first; each; each = each->next.get()) {
    event == MPII_REQUEST_STARTS ? each->refill() : each->write_back();
  }
  if (event == MPII_REQUEST_GONE) delete first;
}

void Staging::give_to(int request) {
  MPII_Request_watch(from_int<MPI_Request>(request), hear, std::exchange(stand_ins_, nullptr));
}

// The datatype's displacements count in the section without its gaps. So it can be kept only if
// each item lies within one of the array's elements.
Described::Described(const Descriptor* array, MPI_Count count, MPI_Datatype given, const char* what,
                     Staging* staging, Copied::Direction direction)
    : base(address_in_c(array)), type(given) {
  MPI_Count size = 0;
  if (!has_gaps(*array) || count <= 0 || PMPI_Type_size_c(given, &size) != MPI_SUCCESS) return;
  if (size == 0) return;
  MPI_Count lower_bound = 0;
  MPI_Count extent = 0;
  MPI_Count first = 0;
  MPI_Count reach = 0;
  PMPI_Type_get_extent_c(given, &lower_bound, &extent);
  PMPI_Type_get_true_extent_c(given, &first, &reach);
  const bool stays_within_extent = first >= 0 && first + reach <= extent;
  MPI_Datatype unit = given;
  if (!stays_within_extent || array->element_bytes % extent != 0) {
    const __int128_t last = first + __int128_t{count - 1} * extent;
    if (first < 0 || last < 0 || std::max<__int128_t>(first, last) + reach > bytes_of(*array)) {
      base = refuse_section(what, "and is shorter than its count says");
      return;
    }
    if (staging) {
      base = staging->address_of(array, direction);
      return;
    }
    if (!stays_within_extent || size != extent || !is_plain_bytes(given, size)) {
      base = refuse_section(what, "and its datatype has gaps or jumps across the array's elements");
      return;
    }
    count *= size;
    extent = 1;
    unit = MPI_BYTE;
  }

  std::vector<Axis> axes{{array->element_bytes / extent, extent}};
  MPI_Count room = axes.back().length;
  for (int dimension = 0; dimension < array->rank; ++dimension) {
    room *= axes.emplace_back(axis_of(*array, dimension)).length;
  }
  if (count > room) {
    base = refuse_section(what, "and is shorter than its count says");
    return;
  }
  type = first_units(axes, count, unit);
  is_new_ = true;
}

Described::~Described() {
  if (is_new_) PMPI_Type_free(&type);
}

void* contiguous(const Descriptor* array, const char* what) {
  if (!has_gaps(*array)) return address_in_c(array);
  return refuse_section(what, "which this call does not take");
}

}  // namespace shoal::fortran
