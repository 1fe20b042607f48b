// Between a program's handles and the core's objects. Looking one up needs no gate; giving and
// dropping one does.
#pragma once

#include <type_traits>

#include "binding/abi.hpp"
#include "binding/library.hpp"
#include "datatype/operator.hpp"
#include "mpi/errors/error_handler.hpp"
#include "mpi/info/info.hpp"
#include "mpi/p2p/probe.hpp"
#include "mpi/session/session.hpp"

namespace shoal::mpi::io {
class File;
}
namespace shoal::mpi::rma {
class Window;
}

namespace shoal::binding {

// Named as the handle types are, without MPI_.
using Comm = mpi::Communicator;
using datatype::Datatype;
using Errhandler = mpi::ErrorHandler;
using mpi::Group;
using mpi::Info;
using mpi::io::File;
using Message = mpi::MatchedMessage;
using Op = datatype::Operator;
using mpi::Request;
using mpi::Session;
using Win = mpi::rma::Window;

struct KindWords {
  ErrorClass error_class;
  const char* noun;
  const char* null_name;
};

template <class T>
struct Kind;

#define SHOAL_HANDLE_KIND(TYPE, NULL_HANDLE, ERROR_CLASS, NOUN)                    \
  template <>                                                                      \
  struct Kind<TYPE> {                                                              \
    static MPI_##TYPE null() { return NULL_HANDLE; }                               \
    static constexpr KindWords words{ErrorClass::ERROR_CLASS, NOUN, #NULL_HANDLE}; \
  }
SHOAL_HANDLE_KIND(Comm, MPI_COMM_NULL, comm, "communicator");
SHOAL_HANDLE_KIND(Datatype, MPI_DATATYPE_NULL, type, "datatype");
SHOAL_HANDLE_KIND(Errhandler, MPI_ERRHANDLER_NULL, errhandler, "error handler");
SHOAL_HANDLE_KIND(File, MPI_FILE_NULL, file, "file");
SHOAL_HANDLE_KIND(Group, MPI_GROUP_NULL, group, "group");
SHOAL_HANDLE_KIND(Info, MPI_INFO_NULL, info, "info object");
SHOAL_HANDLE_KIND(Message, MPI_MESSAGE_NULL, request, "message");
SHOAL_HANDLE_KIND(Op, MPI_OP_NULL, op, "operator");
SHOAL_HANDLE_KIND(Request, MPI_REQUEST_NULL, request, "request");
SHOAL_HANDLE_KIND(Session, MPI_SESSION_NULL, session, "session");
SHOAL_HANDLE_KIND(Win, MPI_WIN_NULL, win, "window");
#undef SHOAL_HANDLE_KIND

template <class T>
using Handle = decltype(Kind<T>::null());

template <class T>
inline constinit HandleTable table;
template <class T>
inline constinit Handle<T> predefined_handles[predefined_slots] = {};

// In these and in all other checks, `name` is the parameter's.
[[noreturn, gnu::cold]] void fail_handle(const KindWords& words, bool is_null, int handle,
                                         const char* name);
[[noreturn, gnu::cold]] void fail_null_pointer(const char* name);

template <class T>
T& pointee(T* pointer, const char* name) {
  if (!pointer) [[unlikely]]
    fail_null_pointer(name);
  return *pointer;
}

template <class T>
void predefine(Handle<T> handle, const T& object) {
  const Slot slot = abi::slot_of(handle, Kind<T>::null());
  table<T>.predefine(slot, object);
  predefined_handles<T>[slot] = handle;
}

// Null for the null handle, and for a bad one.
template <class T>
[[gnu::always_inline]] inline T* find_object(Handle<T> handle) {
  return static_cast<T*>(table<T>.find(abi::slot_of(handle, Kind<T>::null())));
}

template <class T>
[[noreturn, gnu::cold, gnu::noinline]] void fail_handle(Handle<T> handle, const char* name) {
  fail_handle(Kind<T>::words, handle == Kind<T>::null(), abi::to_int(handle), name);
}

template <class T>
[[gnu::always_inline]] inline T& to_object(Handle<T> handle, const char* name) {
  T* object = find_object<T>(handle);
  if (!object) [[unlikely]]
    fail_handle<T>(handle, name);
  return *object;
}

template <class T>
[[gnu::always_inline]] inline T* to_optional(Handle<T> handle, const char* name) {
  return handle == Kind<T>::null() ? nullptr : &to_object<T>(handle, name);
}

MPI_Errhandler predefined_handle(Errhandler::Action action);

// A handle that is to be dropped again, by the program or by us.
template <class T>
[[gnu::always_inline]] inline Handle<T> give_handle(const T& object) {
  if constexpr (std::is_same_v<T, Group>) {
    if (object.size() == 0) return MPI_GROUP_EMPTY;
  } else if constexpr (std::is_same_v<T, Errhandler>) {
    if (object.action() != Errhandler::Action::call) return predefined_handle(object.action());
  }
  const Slot slot = table<T>.give(object);
  if (slot < predefined_slots) return predefined_handles<T>[slot];
  return abi::handle_at(slot, Kind<T>::null());
}

// A handle for the length of a callback, by which time the program may have freed its own.
template <class T>
class LentHandle {
 public:
  explicit LentHandle(const T& object) : object_(object), handle_(give_handle(object)) {}
  LentHandle(const LentHandle&) = delete;
  ~LentHandle() { table<T>.drop(object_); }

  Handle<T> get() const { return handle_; }

 private:
  const T& object_;
  Handle<T> handle_;
};

// Where the program wants a new handle. A null object gives the null handle.
template <class T>
class NewHandle {
 public:
  NewHandle(Handle<T>* place, const char* name) : place_(pointee(place, name)) {}

  [[gnu::always_inline]] void operator=(const Ref<T>& object) const {
    place_ = object ? give_handle(*object) : Kind<T>::null();
  }

 private:
  Handle<T>& place_;
};

// A handle that the program passes by address, as it does in order to free it.
template <class T>
class OwnedHandle {
 public:
  OwnedHandle(Handle<T>* place, const char* name)
      : place_(pointee(place, name)), object_(to_object<T>(place_, name)) {}

  T& operator*() const { return object_; }
  T* operator->() const { return &object_; }

  void refuse_predefined() const {
    if (object_.handle_index >= predefined_slots) return;
    fail(Kind<T>::words.error_class, "a predefined {} cannot be freed", Kind<T>::words.noun);
  }
  void free() const {
    place_ = Kind<T>::null();
    table<T>.drop(object_);
  }

 private:
  Handle<T>& place_;
  T& object_;
};

}  // namespace shoal::binding
