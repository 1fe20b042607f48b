// MPICH's ABI, which Intel MPI, MVAPICH and Cray MPICH share. A handle is an int: two bits say
// whether it is built in, and the next four, which are all that a null handle has, give its kind.
#pragma once

namespace shoal::binding::abi {

inline constexpr const char* name = "MPICH";
inline constexpr int standard_version = -1;
inline constexpr int standard_subversion = -1;
// MPICH's MPI_Status_set_elements counts whole elements of a derived type, and not basic ones.
inline constexpr bool status_is_set_in_whole_elements = true;
// Its MPI_Cart_sub gives the other ranks MPI_COMM_NULL if no dimension remains.
inline constexpr bool only_rank_0_gets_a_point_subgrid = true;
// An error on an object whose handler has never been set goes to that of MPI_COMM_WORLD.
inline constexpr bool unset_handler_follows_the_world = true;
// Its MPI_Type_get_value_index gives only the pairs that have names, and mpi4py counts on that.
inline constexpr bool has_unnamed_pairs = false;
// MPIX_COMM_TYPE_NEIGHBORHOOD, which gives MPI_COMM_NULL for hints that are not understood.
inline constexpr int unserved_split_type = 5;

inline int to_int(int handle) { return handle; }
template <class Handle>
Handle from_int(int value) {
  return value;
}

// A file is a pointer, and here its slot.
inline int to_int(MPI_File file) { return static_cast<int>(reinterpret_cast<Slot>(file)); }
template <>
inline MPI_File from_int<MPI_File>(int value) {
  return reinterpret_cast<MPI_File>(static_cast<std::intptr_t>(value));
}
inline Slot slot_of(MPI_File file, MPI_File /*null*/) { return reinterpret_cast<Slot>(file); }
inline MPI_File handle_at(Slot slot, MPI_File /*null*/) { return reinterpret_cast<MPI_File>(slot); }

inline constexpr std::uint32_t built_in = 0x40000000;

// The five pair types, such as MPI_FLOAT_INT, are predefined but not built in. They take slots 1
// to 5, and the built-in handles take the upper half of the predefined slots.
inline std::uint32_t first_handle(int null) {
  return (0x80000000 | static_cast<std::uint32_t>(null)) - 1;
}
inline Slot slot_of(int handle, int null) {
  const auto value = static_cast<std::uint32_t>(handle);
  // The second byte of a built-in datatype is its size.
  const bool is_built_in = (value & 0xffff0080) == (built_in | static_cast<std::uint32_t>(null));
  return is_built_in ? predefined_slots / 2 + (value & 0x7f) : value - first_handle(null);
}
inline int handle_at(Slot slot, int null) { return static_cast<int>(first_handle(null) + slot); }

inline Count bytes_of(const MPI_Status& status) {
  const Count high = static_cast<std::uint32_t>(status.count_hi_and_cancelled) >> 1;
  return high << 32 | static_cast<std::uint32_t>(status.count_lo);
}
inline bool is_cancelled(const MPI_Status& status) { return status.count_hi_and_cancelled & 1; }
inline void set_private_fields(MPI_Status& status, Count bytes, bool cancelled) {
  status.count_lo = static_cast<int>(bytes);
  status.count_hi_and_cancelled = static_cast<int>(bytes >> 32 << 1 | Count{cancelled});
}

}  // namespace shoal::binding::abi
