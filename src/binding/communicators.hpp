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
