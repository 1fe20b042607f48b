// The standard ABI of MPI 5.0. A handle is a small integer in a pointer's clothing.
#pragma once

#include <cstring>

namespace shoal::binding::abi {

inline constexpr const char* name = "standard";
inline constexpr int standard_version = MPI_ABI_VERSION;
inline constexpr int standard_subversion = MPI_ABI_SUBVERSION;
inline constexpr bool status_is_set_in_whole_elements = false;
inline constexpr bool only_rank_0_gets_a_point_subgrid = false;
inline constexpr bool unset_handler_follows_the_world = false;
inline constexpr bool has_unnamed_pairs = true;
inline constexpr int unserved_split_type = MPI_UNDEFINED;

template <class Handle>
int to_int(Handle handle) {
  return static_cast<int>(reinterpret_cast<std::intptr_t>(handle));
}
template <class Handle>
Handle from_int(int value) {
  return reinterpret_cast<Handle>(static_cast<std::intptr_t>(value));
}

// The predefined handles of a kind follow its null handle. The others begin at a multiple of it,
// far from those of any other kind, and still fit in an int.
template <class Handle>
std::uintptr_t first_handle(Handle null) {
  return reinterpret_cast<std::uintptr_t>(null) << 21;
}
template <class Handle>
Slot slot_of(Handle handle, Handle null) {
  const auto value = reinterpret_cast<std::uintptr_t>(handle);
  const Slot predefined = value - reinterpret_cast<std::uintptr_t>(null);
  return predefined < predefined_slots ? predefined : value - first_handle(null);
}
template <class Handle>
Handle handle_at(Slot slot, Handle null) {
  return reinterpret_cast<Handle>(first_handle(null) + slot);
}

inline Count bytes_of(const MPI_Status& status) {
  Count bytes = 0;
  std::memcpy(&bytes, status.MPI_internal, sizeof bytes);
  return bytes;
}
inline bool is_cancelled(const MPI_Status& status) { return status.MPI_internal[2] != 0; }
inline void set_private_fields(MPI_Status& status, Count bytes, bool cancelled) {
  std::memcpy(status.MPI_internal, &bytes, sizeof bytes);
  status.MPI_internal[2] = cancelled;
}

}  // namespace shoal::binding::abi
