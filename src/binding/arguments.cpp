#include "binding/arguments.hpp"

namespace shoal::binding {

void fail_handle(const KindWords& words, bool is_null, int handle, const char* name) {
  if (is_null) fail(words.error_class, "{} is {}", name, words.null_name);
  fail(words.error_class,
       "{} is {:#x}, which is no {}: it was freed, or never set, or is a handle of another kind",
       name, static_cast<unsigned>(handle), words.noun);
}

void fail_null_pointer(const char* name) { fail(ErrorClass::arg, "{} is a null pointer", name); }

void fail_negative(Count value, ErrorClass error_class, const char* name) {
  fail(error_class, "{} is {}, and must not be negative", name, value);
}

void fail_rank(int rank, const Comm& comm, ErrorClass error_class, const char* name) {
  fail(error_class, "{} is {}, but the {} has ranks 0 to {}", name, rank,
       comm.is_inter() ? "remote group" : "communicator", comm.remote_size() - 1);
}

void fail_uncommitted(const char* name) {
  fail(ErrorClass::type, "{} has not been committed: call MPI_Type_commit first", name);
}

void check_count(Count count, const Datatype& type, const char* name) {
  if (count < 0) {
    fail(ErrorClass::count, "the count of {} is {}, and must not be negative", name, count);
  }
  if (!is_countable(count, type)) {
    fail(ErrorClass::count, "{} has {} elements of {} bytes, which is too large", name, count,
         type.size());
  }
}

void check_address(const void* base, const Datatype& type, const char* name) {
  if (type.size() == 0) return;
  if (base == MPI_IN_PLACE) fail(ErrorClass::buffer, "{} cannot be MPI_IN_PLACE here", name);
  // Null is also MPI_BOTTOM, which is right for a type that holds addresses.
  if (!base && type.true_lower_bound() == 0) fail(ErrorClass::buffer, "{} is a null pointer", name);
}

const Datatype& check_buffer(const void* base, Count count, MPI_Datatype handle, const char* name) {
  if (count == 0 && handle == MPI_DATATYPE_NULL) handle = MPI_BYTE;
  const Datatype* type = find_object<Datatype>(handle);
  if (!type || !type->committed()) {
    type = &to_committed(handle, text("the datatype of {}", name).c_str());
  }
  check_count(count, *type, name);
  if (count > 0) check_address(base, *type, name);
  return *type;
}

int StringOutput::write(std::string_view string, Count bytes) const {
  const std::size_t length = string.copy(place_, static_cast<std::size_t>(bytes - 1));
  place_[length] = '\0';
  return static_cast<int>(length);
}

}  // namespace shoal::binding
