// The ABI of Open MPI 4.1 and 5.0. A predefined handle is the address of an exported object, which
// may be in the program. Any other is a number that no address can be, made of its kind and its
// slot; a predefined object holds such a number too. Fortran's integer is one less than the slot.
#pragma once

#include <span>
#include <type_traits>

namespace shoal::binding::abi {

inline constexpr const char* name = "Open MPI";
inline constexpr int standard_version = -1;
inline constexpr int standard_subversion = -1;
inline constexpr bool status_is_set_in_whole_elements = false;
inline constexpr bool only_rank_0_gets_a_point_subgrid = false;
inline constexpr bool unset_handler_follows_the_world = false;
// mpi4py finds MPI_Type_get_value_index at run time, but Open MPI's header has no combiner for
// these.
inline constexpr bool has_unnamed_pairs = false;
inline constexpr int unserved_split_type = MPI_UNDEFINED;

template <class Handle, class... Kinds>
constexpr std::uintptr_t place_among() {
  std::uintptr_t place = 0;
  (void)((++place, std::is_same_v<Handle, Kinds>) || ...);
  return place;
}

// That of slot 0. The numbers are above all addresses, and a double still holds them exactly.
template <class Handle>
inline constexpr std::uintptr_t first_number =
    place_among<Handle, MPI_Comm, MPI_Datatype, MPI_Errhandler, MPI_File, MPI_Group, MPI_Info,
                MPI_Message, MPI_Op, MPI_Request, MPI_Session, MPI_Win>()
    << 48;

// The predefined handles by Fortran's integer, with null in the gaps. The generated
// exported_objects.cpp has them.
template <class Handle>
std::span<const Handle> exported_objects();

// Where they are. A value outside is never read through, so most bad handles are caught.
struct AddressRange {
  std::uintptr_t first;
  std::uintptr_t extent;
};
extern __attribute__((visibility("hidden"))) AddressRange exported_range;
AddressRange range_of(std::span<const void* const> objects);

template <class Handle>
std::uintptr_t number_of(Handle handle) {
  const auto value = reinterpret_cast<std::uintptr_t>(handle);
  if (value - exported_range.first > exported_range.extent) return value;
  std::uintptr_t number = 0;
  __builtin_memcpy(&number, handle, sizeof number);
  return number;
}

template <class Handle>
Slot slot_of(Handle handle, Handle /*null*/) {
  return number_of(handle) - first_number<Handle>;
}
// Only the null request is predefined, and it needs no slot.
inline Slot slot_of(MPI_Request request, MPI_Request /*null*/) {
  return reinterpret_cast<std::uintptr_t>(request) - first_number<MPI_Request>;
}
template <class Handle>
Handle handle_at(Slot slot, Handle /*null*/) {
  return reinterpret_cast<Handle>(first_number<Handle> + slot);
}

// A bad handle gives -1.
template <class Handle>
int to_int(Handle handle) {
  const Slot value = number_of(handle) - first_number<Handle> - 1;
  return value <= UINT32_MAX ? static_cast<int>(value) : -1;
}
template <class Handle>
Handle from_int(int value) {
  const std::span<const Handle> objects = exported_objects<Handle>();
  const Slot index = static_cast<std::uint32_t>(value);
  return index < objects.size() && objects[index] ? objects[index] : handle_at(index + 1, Handle{});
}

inline Count bytes_of(const MPI_Status& status) { return static_cast<Count>(status.bytes); }
inline bool is_cancelled(const MPI_Status& status) { return status.cancelled != 0; }
inline void set_private_fields(MPI_Status& status, Count bytes, bool cancelled) {
  status.cancelled = cancelled;
  status.bytes = static_cast<std::size_t>(bytes);
}

}  // namespace shoal::binding::abi
