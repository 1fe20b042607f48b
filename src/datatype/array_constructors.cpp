// Subarrays and distributed arrays. Both are built from the fastest dimension outwards.
#include <algorithm>

#include "datatype/builder.hpp"
#include "datatype/checked.hpp"

namespace shoal::datatype {
namespace {

// Applies `select(map, element_extent, dimension)` for each dimension, and gives the result the
// bounds of the whole array.
template <class Select>
TypeMap select_from_array(IntView sizes, int order, const Datatype& old,
                          const ArrayConstants& constants, Select select) {
  if (sizes.empty()) fail(ErrorClass::arg, "an array needs at least one dimension");
  if (order != constants.order_c && order != constants.order_fortran) {
    fail(ErrorClass::arg, "the order {} is neither MPI_ORDER_C nor MPI_ORDER_FORTRAN", order);
  }
  TypeMap map = old.definition().map;
  Count extent = old.extent();
  for (std::size_t step = 0; step < sizes.size(); ++step) {
    const std::size_t dimension = order == constants.order_c ? sizes.size() - 1 - step : step;
    if (sizes[dimension] < 0) {
      fail(ErrorClass::arg, "dimension {} has a negative size: {}", dimension, sizes[dimension]);
    }
    const Count outer_extent = checked_multiply(extent, sizes[dimension]);
    map = select(map, extent, dimension);
    extent = outer_extent;
  }
  return with_markers(map, 0, extent);
}

// The place of `rank` in a grid of processes, which is always in row-major order.
std::vector<Count> grid_coordinates(int size, int rank, IntView grid_sizes) {
  if (size < 1) fail(ErrorClass::arg, "the number of processes is not positive: {}", size);
  if (rank < 0 || rank >= size) {
    fail(ErrorClass::rank, "rank {} is not among the {} processes", rank, size);
  }
  std::vector<Count> coordinates(grid_sizes.size());
  Count processes = 1;
  for (std::size_t i = grid_sizes.size(); i-- > 0 && processes <= size;) {
    if (grid_sizes[i] < 1) {
      fail(ErrorClass::arg, "dimension {} of the process grid has size {}", i, grid_sizes[i]);
    }
    coordinates[i] = rank / processes % grid_sizes[i];
    processes *= grid_sizes[i];
  }
  if (processes != size) {
    fail(ErrorClass::arg, "the sizes of the process grid do not multiply to {}", size);
  }
  return coordinates;
}

// Every distribution deals blocks to the processes in turn. This is their length.
Count dealt_length(Count distribution, Count argument, Count global_size, Count processes,
                   const ArrayConstants& constants) {
  if (distribution == constants.distribute_none) return std::max<Count>(global_size, 1);
  const bool by_default = argument == constants.default_argument;
  if (!by_default && argument < 1) {
    fail(ErrorClass::arg, "the distribution argument is not positive: {}", argument);
  }
  if (distribution == constants.distribute_cyclic) return by_default ? 1 : argument;
  if (distribution != constants.distribute_block) {
    fail(ErrorClass::arg, "the distribution {} is none of the MPI_DISTRIBUTE_ kinds", distribution);
  }
  const Count least = std::max<Count>((global_size - 1) / processes + 1, 1);
  if (!by_default && argument < least) {
    fail(ErrorClass::arg, "{} blocks of {} do not cover a dimension of {}", processes, argument,
         global_size);
  }
  return by_default ? least : argument;
}

// One process's share of a dimension: whole blocks, and then perhaps the short last one.
TypeMap dealt_share(Builder& builder, const TypeMap& element, Count extent, Count global_size,
                    Count length, Count processes, Count coordinate) {
  const Count whole_blocks = global_size / length;
  Blocks share;
  if (coordinate < whole_blocks) {
    const Count own = (whole_blocks - coordinate - 1) / processes + 1;
    const Count stride = own > 1 ? processes * length * extent : 0;
    const TypeMap blocks = builder.repeat(builder.repeat(element, length, extent), own, stride);
    share.append(shifted(blocks, coordinate * length * extent));
  }
  if (whole_blocks % processes == coordinate) {
    const TypeMap rest = builder.repeat(element, global_size % length, extent);
    share.append(shifted(rest, whole_blocks * length * extent));
  }
  return builder.concatenate(share);
}

}  // namespace

Ref<Datatype> subarray(IntView sizes, IntView subsizes, IntView starts, int order,
                       const Datatype& old, const ArrayConstants& constants, Form form) {
  Builder builder(Combiner::subarray, form);
  builder.recipe().add_integer(static_cast<Count>(sizes.size()));
  builder.recipe().add_counts(sizes);
  builder.recipe().add_counts(subsizes);
  builder.recipe().add_counts(starts);
  builder.recipe().add_integer(order);

  const auto select = [&](const TypeMap& element, Count extent, std::size_t i) {
    if (subsizes[i] < 0 || starts[i] < 0 || starts[i] > sizes[i] - subsizes[i]) {
      fail(ErrorClass::arg, "{} elements from {} do not lie within the {} of dimension {}",
           subsizes[i], starts[i], sizes[i], i);
    }
    return shifted(builder.repeat(element, subsizes[i], extent), starts[i] * extent);
  };
  return builder.finish(select_from_array(sizes, order, old, constants, select), old);
}

Ref<Datatype> darray(int size, int rank, IntView global_sizes, IntView distributions,
                     IntView arguments, IntView grid_sizes, int order, const Datatype& old,
                     const ArrayConstants& constants, Form form) {
  Builder builder(Combiner::darray, form);
  builder.recipe().add_integer(size);
  builder.recipe().add_integer(rank);
  builder.recipe().add_integer(static_cast<Count>(global_sizes.size()));
  builder.recipe().add_counts(global_sizes);
  builder.recipe().add_integers(distributions);
  builder.recipe().add_integers(arguments);
  builder.recipe().add_integers(grid_sizes);
  builder.recipe().add_integer(order);

  const std::vector<Count> coordinates = grid_coordinates(size, rank, grid_sizes);
  const auto select = [&](const TypeMap& element, Count extent, std::size_t i) {
    const Count length =
        dealt_length(distributions[i], arguments[i], global_sizes[i], grid_sizes[i], constants);
    return dealt_share(builder, element, extent, global_sizes[i], length, grid_sizes[i],
                       coordinates[i]);
  };
  return builder.finish(select_from_array(global_sizes, order, old, constants, select), old);
}

}  // namespace shoal::datatype
