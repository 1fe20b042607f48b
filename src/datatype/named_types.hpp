// The facts about each named type.
#pragma once

#include <span>
#include <string_view>

#include "base/ids.hpp"
#include "datatype/basic.hpp"

namespace shoal::datatype {

struct BasicFacts {
  Named which;
  std::string_view name;
  Family family;
  Number number;
  Count size;
  Count external_size = size;  // in external32
};

struct PairFacts {
  Named which;
  std::string_view name;
  Named value;
  Named index;
  Number number;
};

// With MPI_LB and MPI_UB, whose size is 0.
std::span<const BasicFacts> basic_facts();
std::span<const PairFacts> pair_facts();

}  // namespace shoal::datatype
