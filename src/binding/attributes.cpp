#include "binding/attributes.hpp"

#include "binding/arguments.hpp"
#include "binding/programs_callbacks.hpp"
#include "mpi/rma/window.hpp"

namespace shoal::binding {
namespace {

template <class T>
constexpr mpi::ObjectKind object_kind = std::is_same_v<T, Comm>  ? mpi::ObjectKind::communicator
                                        : std::is_same_v<T, Win> ? mpi::ObjectKind::window
                                                                 : mpi::ObjectKind::datatype;

// An ABI may give MPI_COMM_DUP_FN and MPI_TYPE_DUP_FN a value that cannot be called.
template <class T>
bool is_dup_function(CopyFunction<T>* function) {
  return reinterpret_cast<void*>(function) == reinterpret_cast<void*>(MPI_COMM_DUP_FN);
}

std::unordered_map<int, KeyvalProxies>& all_proxies() {
  static auto* const proxies = new std::unordered_map<int, KeyvalProxies>;
  return *proxies;
}

KeyvalProxies proxies_of(int keyval) {
  const auto found = all_proxies().find(keyval);
  return found == all_proxies().end() ? KeyvalProxies{} : found->second;
}

// What MPICH tells a proxy of an attribute that is a plain pointer.
constexpr int pointer_attribute = 0;

template <class T>
mpi::Attributes::CopyFunction wrap_copy(CopyFunction<T>* function, void* state) {
  if (!function) return {};
  return [=](Object& original, int keyval, void* value, std::optional<void*>& copy) {
    if (is_dup_function<T>(function)) {
      copy = value;
      return MPI_SUCCESS;
    }
    using Proxy = int(CopyFunction<T>*, Handle<T>, int, void*, int, void*, void**, int*);
    auto* const proxy = reinterpret_cast<Proxy*>(proxies_of(keyval).copy);
    const LentHandle lent(static_cast<T&>(original));
    const engine::Left left(library.gate);
    void* new_value = nullptr;
    int flag = 0;
    const int code = proxy ? proxy(function, lent.get(), keyval, state, pointer_attribute, value,
                                   &new_value, &flag)
                           : function(lent.get(), keyval, state, value, &new_value, &flag);
    if (flag) copy = new_value;
    return code;
  };
}

template <class T>
mpi::Attributes::DeleteFunction wrap_delete(DeleteFunction<T>* function, void* state) {
  if (!function) return {};
  return [=](Object& owner, int keyval, void* value) {
    using Proxy = int(DeleteFunction<T>*, Handle<T>, int, int, void*, void*);
    auto* const proxy = reinterpret_cast<Proxy*>(proxies_of(keyval).erase);
    const LentHandle lent(static_cast<T&>(owner));
    const engine::Left left(library.gate);
    return proxy ? proxy(function, lent.get(), keyval, pointer_attribute, value, state)
                 : function(lent.get(), keyval, value, state);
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
  const int keyval = attributes().create_keyval(object_kind<T>, wrap_copy<T>(on_copy, state),
                                                wrap_delete<T>(on_delete, state));
  all_proxies().erase(keyval);
  return keyval;
}
template int create_keyval<Comm>(CopyFunction<Comm>*, DeleteFunction<Comm>*, void*);
template int create_keyval<Datatype>(CopyFunction<Datatype>*, DeleteFunction<Datatype>*, void*);
template int create_keyval<Win>(CopyFunction<Win>*, DeleteFunction<Win>*, void*);

void set_proxies(int keyval, KeyvalProxies proxies) { all_proxies()[keyval] = proxies; }

bool get_attribute(const Comm& comm, int keyval, void*& value) {
#ifdef MPI_FT
  // Whether the calls of ULFM work, which they always do.
  if (static int tolerates_faults = 1; keyval == MPI_FT) {
    value = &tolerates_faults;
    return true;
  }
#endif
  const mpi::PredefinedKey* key = find_meaning(communicator_keys, keyval);
  if (!key) return get_cached(comm, keyval, value);
  value = predefined_value(*key);
  return true;
}

bool get_attribute(const Datatype& type, int keyval, void*& value) {
  return get_cached(type, keyval, value);
}

bool get_attribute(Win& win, int keyval, void*& value) {
  static int model = MPI_WIN_UNIFIED;
  static int flavors[] = {MPI_WIN_FLAVOR_CREATE, MPI_WIN_FLAVOR_ALLOCATE, MPI_WIN_FLAVOR_DYNAMIC,
                          MPI_WIN_FLAVOR_SHARED};
  Win::Part& part = win.own_part();
  switch (keyval) {
    case MPI_WIN_BASE: value = part.base; break;
    case MPI_WIN_SIZE: value = &part.bytes; break;
    // The program reads an int, which is the lower half.
    case MPI_WIN_DISP_UNIT: value = &part.unit_bytes; break;
    case MPI_WIN_CREATE_FLAVOR: value = &flavors[static_cast<std::size_t>(win.flavor())]; break;
    case MPI_WIN_MODEL: value = &model; break;
    default: return get_cached(win, keyval, value);
  }
  return true;
}

}  // namespace shoal::binding
