#pragma once

#include <compare>
#include <cstdint>
#include <functional>

namespace shoal {

// Counts, sizes and displacements are 64 bits wide everywhere below the binding layer.
using Count = std::int64_t;

// Who a process is, wherever it runs. `index` is its job-wide number.
struct ProcessId {
  std::uint32_t job = 0;
  std::uint32_t index = 0;

  std::uint64_t bits() const { return std::uint64_t{job} << 32 | index; }
  friend auto operator<=>(const ProcessId&, const ProcessId&) = default;
};

// A host of a job, numbered by the coordinator. Two processes share a host if one daemon runs both.
enum class HostId : std::uint32_t {};

// A process's place among the ranks that its daemon started.
enum class LocalSlot : std::uint32_t {};

}  // namespace shoal

template <>
struct std::hash<shoal::ProcessId> {
  std::size_t operator()(shoal::ProcessId id) const noexcept { return id.bits(); }
};
