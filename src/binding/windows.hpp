// The arguments of one-sided calls.
#pragma once

#include "binding/arguments.hpp"
#include "mpi/rma/window.hpp"

namespace shoal::binding {

namespace rma = mpi::rma;

inline Ref<Win> make_window(rma::Flavor flavor, void* base, Count bytes, Count unit_bytes,
                            const Info* hints, Comm& comm) {
  return Win::make(flavor, {static_cast<std::byte*>(base), bytes, unit_bytes}, hints, comm,
                   *library.types);
}

inline rma::Asserted to_asserted(int bits) {
  constexpr int known = MPI_MODE_NOCHECK | MPI_MODE_NOPRECEDE | MPI_MODE_NOPUT | MPI_MODE_NOSTORE |
                        MPI_MODE_NOSUCCEED;
  if (bits & ~known)
    fail(ErrorClass::assert_, "assert is {}, which is no set of MPI_MODE_ bits", bits);
  return {(bits & MPI_MODE_NOCHECK) != 0, (bits & MPI_MODE_NOSUCCEED) != 0};
}

inline rma::LockType to_lock_type(int type) {
  if (type == MPI_LOCK_SHARED) return rma::LockType::shared;
  if (type == MPI_LOCK_EXCLUSIVE) return rma::LockType::exclusive;
  fail(ErrorClass::locktype, "lock_type is {}, and neither MPI_LOCK_SHARED nor MPI_LOCK_EXCLUSIVE",
       type);
}

[[gnu::always_inline]] inline rma::Place to_place(int rank, Count displacement, Count count,
                                                  MPI_Datatype handle, const Win& win) {
  if (count == 0 && handle == MPI_DATATYPE_NULL) handle = MPI_BYTE;
  const Datatype& type = to_committed(handle, "target_datatype");
  if (!is_countable(count, type)) [[unlikely]]
    check_count(count, type, "the target");
  return {to_destination(rank, win.comm(), "target_rank"), displacement, count, type};
}

inline rma::Place to_element(int rank, Count displacement, MPI_Datatype handle, const Win& win) {
  const rma::Place place = to_place(rank, displacement, 1, handle, win);
  if (!place.type.is_predefined()) fail(ErrorClass::type, "datatype is not a predefined one");
  return place;
}

inline Buffer to_origin(const void* base, Count count, MPI_Datatype type, const Op& op) {
  if (op.builtin() == datatype::BuiltinOp::no_op) return {};
  return to_buffer(base, count, type, "origin_addr");
}

}  // namespace shoal::binding
