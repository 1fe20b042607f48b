#include "binding/attributes.hpp"

#include "binding/arguments.hpp"

namespace shoal::binding {
namespace {

template <class T>
constexpr mpi::ObjectKind object_kind =
    std::is_same_v<T, Comm> ? mpi::ObjectKind::communicator : mpi::ObjectKind::datatype;

// An ABI may give MPI_COMM_DUP_FN and MPI_TYPE_DUP_FN a value that cannot be called.
template <class T>
bool is_dup_function(CopyFunction<T>* function) {
  return reinterpret_cast<void*>(function) == reinterpret_cast<void*>(MPI_COMM_DUP_FN);
}

template <class T>
mpi::Attributes::CopyFunction wrap_copy(CopyFunction<T>* function, void* state) {
  if (!function) return {};
  return [=](Object& original, int keyval, void* value, std::optional<void*>& copy) {
    if (is_dup_function<T>(function)) {
      copy = value;
      return MPI_SUCCESS;
    }
    const LentHandle lent(static_cast<T&>(original));
    const engine::Left left(library.gate);
    void* new_value = nullptr;
    int flag = 0;
    const int code = function(lent.get(), keyval, state, value, &new_value, &flag);
    if (flag) copy = new_value;
    return code;
  };
}

template <class T>
mpi::Attributes::DeleteFunction wrap_delete(DeleteFunction<T>* function, void* state) {
  if (!function) return {};
  return [=](Object& owner, int keyval, void* value) {
    const LentHandle lent(static_cast<T&>(owner));
    const engine::Left left(library.gate);
    return function(lent.get(), keyval, value, state);
  };
}

template <class T>
bool get_cached(const T& owner, int keyval, void*& value) {
  const std::optional<void*> found = attributes().get(object_kind<T>, owner, keyval);
  if (found) value = *found;
  return found.has_value();
}

// The program gets the address of an int.
int* predefined_value(mpi::PredefinedKey key) {
  static int values[std::size(communicator_keys)];
  int value = mpi::predefined_attribute(key, instance(), *library.user_errors);
  if (key == mpi::PredefinedKey::host || key == mpi::PredefinedKey::io) value = from_rank(value);
  // Another thread may be reading it.
  int& place = values[static_cast<std::size_t>(key)];
  if (place != value) place = value;
  return &place;
}

}  // namespace

template <class T>
int create_keyval(CopyFunction<T>* on_copy, DeleteFunction<T>* on_delete, void* state) {
  return attributes().create_keyval(object_kind<T>, wrap_copy<T>(on_copy, state),
                                    wrap_delete<T>(on_delete, state));
}
template int create_keyval<Comm>(CopyFunction<Comm>*, DeleteFunction<Comm>*, void*);
template int create_keyval<Datatype>(CopyFunction<Datatype>*, DeleteFunction<Datatype>*, void*);

bool get_attribute(const Comm& comm, int keyval, void*& value) {
  const mpi::PredefinedKey* key = find_meaning(communicator_keys, keyval);
  if (!key) return get_cached(comm, keyval, value);
  value = predefined_value(*key);
  return true;
}

bool get_attribute(const Datatype& type, int keyval, void*& value) {
  return get_cached(type, keyval, value);
}

}  // namespace shoal::binding
