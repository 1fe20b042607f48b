// The arguments of calls on communicators and groups.
#pragma once

#include <span>
#include <vector>

#include "binding/arguments.hpp"
#include "mpi/comm/create.hpp"

namespace shoal::binding {

inline mpi::SplitType to_split_type(int constant) {
  if (constant == MPI_UNDEFINED || constant == abi::unserved_split_type) {
    return mpi::SplitType::none;
  }
  return to_meaning(split_types, constant, "split_type");
}

// MPI_Comm_split_type.
inline Ref<Comm> split_by_constant(Comm& comm, int constant, int key, Info* info) {
#ifdef SHOAL_OPEN_MPI_ABI
  if (constant >= OMPI_COMM_TYPE_HWTHREAD && constant <= OMPI_COMM_TYPE_CLUSTER) {
    const Ref<Comm> host = mpi::split_by_type(comm, mpi::SplitType::shared, key, info);
    // Nothing keeps ranks on one core, cache or socket, so none is said to share those.
    return constant >= OMPI_COMM_TYPE_BOARD || !host ? host : mpi::split(*host, host->rank(), 0);
  }
#endif
  return mpi::split_by_type(comm, to_split_type(constant), key, info);
}

inline std::string_view to_label(const char* stringtag) {
  const std::string_view label = to_string(stringtag, ErrorClass::arg, "stringtag");
  if (label.size() > MPI_MAX_STRINGTAG_LEN) {
    fail(ErrorClass::arg, "stringtag has {} characters, and MPI_MAX_STRINGTAG_LEN is {}",
         label.size(), MPI_MAX_STRINGTAG_LEN);
  }
  return label;
}

inline std::vector<mpi::RankRange> to_ranges(const int (*triples)[3], int count, const char* name) {
  std::vector<mpi::RankRange> ranges;
  for (const auto& [first, last, stride] : to_span(triples, count, name)) {
    ranges.push_back({first, last, stride});
  }
  return ranges;
}

inline void translate(const Group& from, std::span<const int> ranks, const Group& to,
                      std::span<int> translated) {
  std::vector<int> core_ranks(ranks.begin(), ranks.end());
  for (int& rank : core_ranks) {
    rank = rank == MPI_PROC_NULL ? mpi::proc_null : non_negative(rank, ErrorClass::rank, "a rank");
  }
  mpi::translate_ranks(from, core_ranks, to, translated);
  for (int& rank : translated) rank = from_rank(rank);
}

}  // namespace shoal::binding
