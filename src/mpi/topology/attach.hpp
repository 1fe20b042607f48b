// What the kinds of topology have in common.
#pragma once

#include "mpi/comm/create.hpp"
#include "mpi/topology/topology.hpp"

namespace shoal::mpi {

// Collective over `comm`, as MPI_Comm_create is.
inline Ref<Communicator> create_with_topology(Communicator& comm, const Ref<Group>& group,
                                              Topology topology) {
  Ref<Communicator> made = create(comm, *group);
  if (made) made->topology = std::make_shared<const Topology>(std::move(topology));
  return made;
}

inline Ref<Group> first_ranks(const Communicator& comm, int count) {
  if (count == comm.size()) return &comm.group();
  if (count == 0) return make_ref<Group>();
  const RankRange range{0, count - 1, 1};
  return group_range_include(comm.group(), {&range, 1});
}

template <class Shape>
const Shape& shape_of(const Communicator& comm, const char* kind) {
  const Shape* shape = comm.topology ? std::get_if<Shape>(&comm.topology->shape) : nullptr;
  if (!shape) fail(ErrorClass::topology, "the communicator has no {} topology", kind);
  return *shape;
}

}  // namespace shoal::mpi
