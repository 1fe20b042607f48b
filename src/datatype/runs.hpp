// Where the bytes of a type's packed stream lie, for those who do not move them in memory.
#pragma once

#include "datatype/datatype.hpp"

namespace shoal::datatype {

// `count` runs of `bytes` each, the first at `offset`, and the others `stride` apart.
struct Runs {
  Count total_bytes() const { return bytes * count; }
  // The range that they span.
  Count lowest() const { return stride < 0 ? offset + (count - 1) * stride : offset; }
  Count end() const { return (stride < 0 ? offset : offset + (count - 1) * stride) + bytes; }

  Count offset = 0;
  Count bytes = 0;
  Count count = 1;
  Count stride = 0;
};

// The next stretch of the stream of an endless array of `type`, from `position` on. It has from one
// to `bytes_max` bytes. The type must not be empty.
Runs runs_at(const Datatype& type, Count position, Count bytes_max);

// Between the runs, whose offsets count from `base`, and a packed stream.
void gather_runs(const std::byte* base, const Runs& runs, std::byte* stream);
void scatter_runs(std::byte* base, const Runs& runs, const std::byte* stream);

// The one predefined type that all the data has, or null. A pair counts as one type.
const Datatype* element_of(const Datatype& type);

}  // namespace shoal::datatype
