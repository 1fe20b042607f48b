// The checks and conversions that api/kinds.txt names. What passes is inline; what fails is not.
#pragma once

#include <climits>
#include <optional>
#include <span>
#include <string_view>

#include "base/int_view.hpp"
#include "binding/failure.hpp"
#include "binding/handles.hpp"
#include "binding/meanings.hpp"

namespace shoal::binding {

using datatype::Buffer;

static_assert(MPI_UNDEFINED == mpi::undefined);

[[noreturn, gnu::cold]] void fail_negative(Count value, ErrorClass error_class, const char* name);
[[noreturn, gnu::cold]] void fail_rank(int rank, const Comm& comm, ErrorClass error_class,
                                       const char* name);
[[noreturn, gnu::cold]] void fail_uncommitted(const char* name);

template <class Integer>
Integer non_negative(Integer value, ErrorClass error_class, const char* name) {
  if (value < 0) [[unlikely]]
    fail_negative(value, error_class, name);
  return value;
}

// Ranks and tags

inline int to_tag(int tag, const char* name) {
  static_assert(mpi::tag_max == INT_MAX);
  return non_negative(tag, ErrorClass::tag, name);
}
inline int to_wanted_tag(int tag, const char* name) {
  return tag == MPI_ANY_TAG ? mpi::any_tag : to_tag(tag, name);
}

inline bool is_remote_rank(int rank, const Comm& comm) {
  return static_cast<unsigned>(rank) < static_cast<unsigned>(comm.remote_size());
}
inline int to_destination(int rank, const Comm& comm, const char* name) {
  if (is_remote_rank(rank, comm)) [[likely]]
    return rank;
  if (rank != MPI_PROC_NULL) fail_rank(rank, comm, ErrorClass::rank, name);
  return mpi::proc_null;
}
inline int to_source(int rank, const Comm& comm, const char* name) {
  return rank == MPI_ANY_SOURCE ? mpi::any_source : to_destination(rank, comm, name);
}
inline int to_root(int root, const Comm& comm) {
  if (is_remote_rank(root, comm)) [[likely]]
    return root;
  if (!comm.is_inter() || (root != MPI_ROOT && root != MPI_PROC_NULL)) {
    fail_rank(root, comm, ErrorClass::root, "root");
  }
  return root == MPI_ROOT ? mpi::root_here : mpi::proc_null;
}

inline int from_rank(int rank) {
  if (rank >= 0) [[likely]]
    return rank;
  return rank == mpi::any_source ? MPI_ANY_SOURCE : rank == mpi::proc_null ? MPI_PROC_NULL : rank;
}

// Buffers

[[gnu::always_inline]] inline const Datatype& to_committed(MPI_Datatype handle, const char* name) {
  const Datatype& type = to_object<Datatype>(handle, name);
  if (!type.committed()) [[unlikely]]
    fail_uncommitted(name);
  return type;
}

inline bool is_special_address(const void* base) {
  return base == MPI_BOTTOM || base == MPI_IN_PLACE;
}
// Whether `count` is valid, and so many elements have a size that a Count can hold.
inline bool is_countable(Count count, const Datatype& type) {
  Count bytes = 0;
  return count >= 0 && !__builtin_mul_overflow(count, type.size(), &bytes);
}

// Throws unless is_countable().
void check_count(Count count, const Datatype& type, const char* name);
// Throws if data of this type cannot be at `base`.
void check_address(const void* base, const Datatype& type, const char* name);
// The type for to_buffer(), when anything about the buffer is unusual.
[[gnu::noinline]] const Datatype& check_buffer(const void* base, Count count, MPI_Datatype type,
                                               const char* name);

[[gnu::always_inline]] inline Buffer to_buffer(const void* base, Count count, MPI_Datatype handle,
                                               const char* name) {
  const Datatype* type = find_object<Datatype>(handle);
  if (!type || !type->committed() || !is_countable(count, *type) || is_special_address(base))
      [[unlikely]]
    type = &check_buffer(base, count, handle, name);
  return {const_cast<void*>(base), count, type};
}

template <class Void>
Void* to_packed(Void* base, Count bytes, const char* name) {
  if (!base && bytes > 0) fail(ErrorClass::buffer, "{} is a null pointer", name);
  return base;
}

// Arrays and strings

template <class T>
std::span<T> to_span(T* values, Count length, const char* name) {
  if (length <= 0) return {};
  return {&pointee(values, name), static_cast<std::size_t>(length)};
}
template <class Integer>
IntView to_view(const Integer* values, Count length, const char* name) {
  return {values, to_span(values, length, name).size()};
}

inline std::string_view to_string(const char* string, ErrorClass error_class, const char* name) {
  if (!string) fail(error_class, "{} is a null pointer", name);
  return string;
}
// As much of a communicator's or a datatype's name as MPI keeps.
inline std::string_view object_name(std::string_view name) {
  name = name.substr(0, MPI_MAX_OBJECT_NAME - 1);
  return name.substr(0, name.find_last_not_of(' ') + 1);
}

// Outputs

// One that becomes MPI_UNDEFINED if there is no value, or it does not fit.
template <class Integer>
class CountOutput {
 public:
  explicit CountOutput(Integer& place) : place_(place) {}
  void operator=(std::optional<Count> value) const {
    const bool fits = value && static_cast<Integer>(*value) == *value;
    place_ = fits ? static_cast<Integer>(*value) : MPI_UNDEFINED;
  }

 private:
  Integer& place_;
};

// One whose value must fit.
template <class Integer>
class ExactOutput {
 public:
  ExactOutput(Integer& place, const char* name) : place_(place), name_(name) {}
  void operator=(Count value) const {
    if (static_cast<Integer>(value) != value) {
      fail(ErrorClass::value_too_large, "{} would be {}: use the form that ends in _c", name_,
           value);
    }
    place_ = static_cast<Integer>(value);
  }

 private:
  Integer& place_;
  const char* name_;
};

class StringOutput {
 public:
  explicit StringOutput(char* place) : place_(place) {}
  // Writes as much as fits in `bytes` with the closing null, and returns that length.
  int write(std::string_view string, Count bytes) const;

 private:
  char* place_;
};

}  // namespace shoal::binding
