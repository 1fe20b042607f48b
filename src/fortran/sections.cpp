#include "fortran/sections.hpp"

#include <cstdio>
#include <cstring>
#include <span>
#include <vector>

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

}  // namespace

Copied::Copied(const Descriptor* array, Direction direction)
    : array_(*array), direction_(direction) {
  if (!has_gaps(array_)) return;
  MPI_Count bytes = array_.element_bytes;
  for (int dimension = 0; dimension < array_.rank; ++dimension) {
    bytes *= axis_of(array_, dimension).length;
  }
  copy_ = std::make_unique_for_overwrite<std::byte[]>(bytes);
  auto take = [next = copy_.get()](const std::byte* run, MPI_Count length) mutable {
    next = static_cast<std::byte*>(::mempcpy(next, run, length));
  };
  for_each_run(array_, array_.rank, array_.base, take);
}

Copied::~Copied() {
  if (!copy_ || direction_ == in) return;
  auto give = [next = copy_.get()](std::byte* run, MPI_Count length) mutable {
    std::memcpy(run, next, length);
    next += length;
  };
  for_each_run(array_, array_.rank, array_.base, give);
}

Described::Described(const Descriptor* array, MPI_Count count, MPI_Datatype given, const char* what)
    : base(address_in_c(array)), type(given) {
  MPI_Count size = 0;
  MPI_Count lower_bound = 0;
  MPI_Count extent = 0;
  if (!has_gaps(*array) || count <= 0 || PMPI_Type_size_c(given, &size) != MPI_SUCCESS) return;
  if (size == 0) return;
  PMPI_Type_get_extent_c(given, &lower_bound, &extent);
  MPI_Datatype unit = given;
  if (extent <= 0 || array->element_bytes % extent != 0) {
    if (size != extent || lower_bound != 0) {
      base = refuse_section(what, "and its datatype has gaps across the array's elements");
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
  return refuse_section(what, "which only the blocking form of this call takes");
}

}  // namespace shoal::fortran
