#include "fortran/callbacks.hpp"

#include <algorithm>
#include <array>
#include <memory>
#include <mutex>
#include <set>
#include <tuple>
#include <unordered_set>

// MPI_CONVERSION_FN_NULL. A program may know each of its names by another address.
extern "C" {
#pragma GCC visibility push(default)
void mpi_conversion_fn_null_();
void mpi_conversion_fn_null_c_();
void f08_conversion_fn_null() asm("__mpi_f08_callbacks_MOD_mpi_conversion_fn_null");
void f08_conversion_fn_null_c() asm("__mpi_f08_callbacks_MOD_mpi_conversion_fn_null_c");
#pragma GCC visibility pop
}

namespace shoal::fortran {
namespace {

using Procedure = void (*)();

template <class Function>
Procedure procedure(Function* function) {
  return reinterpret_cast<Procedure>(function);
}

// Gives the ierror that is the last argument.
template <class... Arguments>
int call(Procedure callee, Arguments*... arguments) {
  int code = MPI_SUCCESS;
  reinterpret_cast<void (*)(Arguments*..., int*)>(callee)(arguments..., &code);
  return code;
}

// Nothing says when an attribute's last copy or a keyval has gone. So each value is kept for good,
// but only once.
template <class Value>
class Lasting {
 public:
  static Value* keep(const Value& value) {
    const std::lock_guard locked(only().lock_);
    const Value* kept = &*only().values_.insert(value).first;
    only().places_.insert(kept);
    return const_cast<Value*>(kept);
  }
  static bool has(const void* place) {
    const std::lock_guard locked(only().lock_);
    return only().places_.contains(place);
  }

 private:
  static Lasting& only() {
    static auto* const lasting = new Lasting;
    return *lasting;
  }

  std::mutex lock_;
  std::set<Value> values_;
  std::unordered_set<const void*> places_;
};

// Some procedures and their state.
using Closure = std::tuple<Procedure, Procedure, Procedure, MPI_Aint>;
const Closure& closure_at(void* state) { return *static_cast<const Closure*>(state); }

constexpr std::array integer_keys{MPI_TAG_UB,          MPI_HOST,          MPI_IO,
                                  MPI_WTIME_IS_GLOBAL, MPI_APPNUM,        MPI_UNIVERSE_SIZE,
                                  MPI_LASTUSEDCODE,    MPI_WIN_DISP_UNIT, MPI_WIN_CREATE_FLAVOR,
                                  MPI_WIN_MODEL};

bool is_integer_key(int keyval) {
#ifdef MPI_FT
  if (keyval == MPI_FT) return true;
#endif
  return std::ranges::count(integer_keys, keyval) > 0;
}
[[maybe_unused]] bool is_predefined_key(int keyval) {
  return is_integer_key(keyval) || keyval == MPI_WIN_BASE || keyval == MPI_WIN_SIZE;
}

template <class Handle, class Integer>
int copy_attribute(Handle old, int keyval, void* closure, void* attribute, void* copy, int* flag) {
  int handle = to_int(old);
  auto state = static_cast<Integer>(std::get<MPI_Aint>(closure_at(closure)));
  auto in = static_cast<Integer>(attribute_value(attribute, keyval));
  Integer out = 0;
  const int code =
      call(std::get<0>(closure_at(closure)), &handle, &keyval, &state, &in, &out, flag);
  // An unchanged one stays what it was to C.
  if (*flag) *static_cast<void**>(copy) = out == in ? attribute : stored_attribute(out);
  return code;
}

template <class Handle, class Integer>
int delete_attribute(Handle owner, int keyval, void* attribute, void* closure) {
  int handle = to_int(owner);
  auto state = static_cast<Integer>(std::get<MPI_Aint>(closure_at(closure)));
  auto value = static_cast<Integer>(attribute_value(attribute, keyval));
  return call(std::get<1>(closure_at(closure)), &handle, &keyval, &value, &state);
}

template <class Handle, class Integer, class Make>
int create_keyval(Make make, int (*copy)(Handle, int, void*, void*, void*, int*),
                  int (*erase)(Handle, int, void*, void*), int* keyval, MPI_Aint state) {
  return make(copy_attribute<Handle, Integer>, delete_attribute<Handle, Integer>, keyval,
              Lasting<Closure>::keep({procedure(copy), procedure(erase), nullptr, state}));
}

template <class Length, int which>
int convert_data(void* buffer, MPI_Datatype type, Length count, void* in_file, MPI_Offset position,
                 void* closure) {
  int handle = to_int(type);
  MPI_Aint state = std::get<MPI_Aint>(closure_at(closure));
  return call(std::get<which>(closure_at(closure)), buffer, &handle, &count, in_file, &position,
              &state);
}

int extent_in_file(MPI_Datatype type, MPI_Aint* extent, void* closure) {
  int handle = to_int(type);
  MPI_Aint state = std::get<MPI_Aint>(closure_at(closure));
  return call(std::get<2>(closure_at(closure)), &handle, extent, &state);
}

bool converts(Procedure given) {
  return given != mpi_conversion_fn_null_ && given != mpi_conversion_fn_null_c_ &&
         given != f08_conversion_fn_null && given != f08_conversion_fn_null_c;
}

}  // namespace

void* stored_attribute(MPI_Aint value) { return Lasting<MPI_Aint>::keep(value); }

MPI_Aint attribute_value(void* attribute, int keyval) {
  if (is_integer_key(keyval)) return *static_cast<int*>(attribute);
  if (keyval == MPI_WIN_SIZE || Lasting<MPI_Aint>::has(attribute)) {
    return *static_cast<MPI_Aint*>(attribute);
  }
  return reinterpret_cast<MPI_Aint>(attribute);
}

int to_keyval(int keyval) {
#ifdef SHOAL_OPEN_MPI_ABI
  return keyval;
#else
  return keyval > 0 && !is_predefined_key(keyval) && is_predefined_key(keyval - 1) ? keyval - 1
                                                                                   : keyval;
#endif
}

int create_old_keyval(MPI_Copy_function* copy, MPI_Delete_function* erase, int* keyval, int state) {
  return create_keyval<MPI_Comm, int>(MPI_Keyval_create, copy, erase, keyval, state);
}
int create_comm_keyval(MPI_Comm_copy_attr_function* copy, MPI_Comm_delete_attr_function* erase,
                       int* keyval, MPI_Aint state) {
  return create_keyval<MPI_Comm, MPI_Aint>(MPI_Comm_create_keyval, copy, erase, keyval, state);
}
int create_type_keyval(MPI_Type_copy_attr_function* copy, MPI_Type_delete_attr_function* erase,
                       int* keyval, MPI_Aint state) {
  return create_keyval<MPI_Datatype, MPI_Aint>(MPI_Type_create_keyval, copy, erase, keyval, state);
}
int create_win_keyval(MPI_Win_copy_attr_function* copy, MPI_Win_delete_attr_function* erase,
                      int* keyval, MPI_Aint state) {
  return create_keyval<MPI_Win, MPI_Aint>(MPI_Win_create_keyval, copy, erase, keyval, state);
}

int create_operator(MPI_User_function* function, int commute, MPI_Op* op) {
  const int code = MPI_Op_create(function, commute, op);
#ifdef SHOAL_OPEN_MPI_ABI
  if (code != MPI_SUCCESS) return code;
  MPII_Op_set_caller(
      *op, [](void* in, void* inout, int* length, MPI_Datatype* type, Procedure own) {
        int handle = to_int(*type);
        reinterpret_cast<void (*)(void*, void*, int*, int*)>(own)(in, inout, length, &handle);
      });
#endif
  return code;
}

// Open MPI has no large-count routines.
int create_operator(MPI_User_function_c* function, int commute, MPI_Op* op) {
  return MPI_Op_create_c(function, commute, op);
}

// The program's state is its variable, which it may go on using.
int start_generalized(MPI_Grequest_query_function* query, MPI_Grequest_free_function* free,
                      MPI_Grequest_cancel_function* cancel, const MPI_Aint& state,
                      MPI_Request* request) {
  struct Callbacks {
    Procedure query, free, cancel;
    MPI_Aint* state;
  };
  return MPI_Grequest_start(
      [](void* own, MPI_Status* status) {
        const auto& callbacks = *static_cast<Callbacks*>(own);
        return call(callbacks.query, callbacks.state, status);
      },
      [](void* own) {
        const std::unique_ptr<Callbacks> callbacks(static_cast<Callbacks*>(own));
        return call(callbacks->free, callbacks->state);
      },
      [](void* own, int complete) {
        const auto& callbacks = *static_cast<Callbacks*>(own);
        return call(callbacks.cancel, callbacks.state, &complete);
      },
      new Callbacks{procedure(query), procedure(free), procedure(cancel),
                    const_cast<MPI_Aint*>(&state)},
      request);
}

template <class Length>
int register_representation(const char* name, Conversion<Length>* read, Conversion<Length>* write,
                            MPI_Datarep_extent_function* extent, MPI_Aint state) {
  Conversion<Length>* const on_read = converts(procedure(read)) ? convert_data<Length, 0> : nullptr;
  Conversion<Length>* const on_write =
      converts(procedure(write)) ? convert_data<Length, 1> : nullptr;
  void* const closure =
      Lasting<Closure>::keep({procedure(read), procedure(write), procedure(extent), state});
  if constexpr (std::is_same_v<Length, int>) {
    return MPI_Register_datarep(name, on_read, on_write, extent_in_file, closure);
  } else {
    return MPI_Register_datarep_c(name, on_read, on_write, extent_in_file, closure);
  }
}
template int register_representation(const char*, Conversion<int>*, Conversion<int>*,
                                     MPI_Datarep_extent_function*, MPI_Aint);
template int register_representation(const char*, Conversion<MPI_Count>*, Conversion<MPI_Count>*,
                                     MPI_Datarep_extent_function*, MPI_Aint);

}  // namespace shoal::fortran
