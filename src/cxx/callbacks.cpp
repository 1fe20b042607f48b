// Calls the program's C++ functions on behalf of the C library, and throws MPI::Exception.
#include <list>
#include <memory>
#include <mutex>

#include "cxx/communicators.hpp"

namespace MPI {

int mpi_errno = MPI_SUCCESS;

// The program copies and reads it with its own code.
struct Exception {
  explicit Exception(int error_code)
      : code(error_code), error_class(output_of<int>(MPI_Error_class, error_code)) {
    output_of<int>(MPI_Error_string, code, words.get());
  }

  int code;
  std::unique_ptr<char[]> words = std::make_unique<char[]>(MPI_MAX_ERROR_STRING);
  int error_class;
};

namespace {

using AnyFunction = void (*)();

[[gnu::constructor]] void offer_to_throw() {
  MPII_Set_thrower([](int code) { throw Exception(mpi_errno = code); });
}

// Calls `use` with an object of the class that suits the handle.
template <class Use>
auto with_object(MPI_Comm comm, Use use) {
  if (comm == MPI_COMM_NULL) return use(Intracomm(comm));
  if (output_of<int>(MPI_Comm_test_inter, comm)) return use(Intercomm(comm));
  const int topology = output_of<int>(MPI_Topo_test, comm);
  if (topology == MPI_CART) return use(Cartcomm(comm));
  return topology == MPI_GRAPH ? use(Graphcomm(comm)) : use(Intracomm(comm));
}
template <class Use>
auto with_object(MPI_Datatype type, Use use) {
  return use(Datatype(type));
}
template <class Use>
auto with_object(MPI_File file, Use use) {
  return use(File(file));
}
template <class Use>
auto with_object(MPI_Win win, Use use) {
  return use(Win(win));
}

// Nothing says when a keyval or a data representation has gone, so its state is kept for good.
template <class State>
State* keep(const State& state) {
  static std::mutex lock;
  static auto* const states = new std::list<State>;
  const std::lock_guard locked(lock);
  return &states->emplace_back(state);
}

template <class Class, class Handle>
Errhandler make_handler(int (*create)(void (*)(Handle*, int*, ...), MPI_Errhandler*),
                        void (*function)(Class&, int*, ...)) {
  const auto given = reinterpret_cast<AnyFunction>(function);
  MPI_Errhandler made = MPI_ERRHANDLER_NULL;
  create(reinterpret_cast<void (*)(Handle*, int*, ...)>(given), &made);
  MPII_Errhandler_set_caller(made, [](void* handle, int* code, AnyFunction own) {
    with_object(*static_cast<Handle*>(handle),
                [&](Class&& object) { reinterpret_cast<decltype(function)>(own)(object, code); });
  });
  return made;
}

// Each function is given either for C or for C++.
template <class Class, class Handle>
struct Keyval {
  int (*c_copy)(Handle, int, void*, void*, void*, int*);
  int (*c_delete)(Handle, int, void*, void*);
  typename Class::CopyFunction* on_copy;
  typename Class::DeleteFunction* on_delete;
  void* state;

  static int copy(Handle handle, int keyval, void* kept, void* in, void* out, int* flag) {
    const auto& own = *static_cast<Keyval*>(kept);
    *flag = 0;
    if (own.c_copy) return own.c_copy(handle, keyval, own.state, in, out, flag);
    if (!own.on_copy) return MPI_SUCCESS;
    bool copied = false;
    const int code = with_object(handle, [&](Class&& object) {
      return own.on_copy(object, keyval, own.state, in, out, copied);
    });
    *flag = copied;
    return code;
  }
  static int erase(Handle handle, int keyval, void* value, void* kept) {
    const auto& own = *static_cast<Keyval*>(kept);
    if (own.c_delete) return own.c_delete(handle, keyval, value, own.state);
    if (!own.on_delete) return MPI_SUCCESS;
    return with_object(
        handle, [&](Class&& object) { return own.on_delete(object, keyval, value, own.state); });
  }

  template <class Create>
  int make(Create create, int& keyval) const {
    return create(copy, erase, &keyval, keep(*this));
  }
};

using Conversion = void(void*, Datatype&, int, void*, MPI_Offset, void*);
using ConversionInC = MPI_Datarep_conversion_function;
using ExtentFunction = void(const Datatype&, MPI_Aint&, void*);

int convert(ConversionInC* function, void* data, MPI_Datatype type, int count, void* in_file,
            MPI_Offset position, void* state) {
  return function(data, type, count, in_file, position, state);
}
int convert(Conversion* function, void* data, MPI_Datatype type, int count, void* in_file,
            MPI_Offset position, void* state) {
  Datatype object(type);
  function(data, object, count, in_file, position, state);
  return MPI_SUCCESS;
}

template <class Read, class Write>
struct Representation {
  Read* read;
  Write* write;
  ExtentFunction* extent;
  void* state;

  template <auto member>
  static int on_data(void* data, MPI_Datatype type, int count, void* in_file, MPI_Offset position,
                     void* kept) {
    const auto& own = *static_cast<Representation*>(kept);
    return convert(own.*member, data, type, count, in_file, position, own.state);
  }
  static int on_extent(MPI_Datatype type, MPI_Aint* bytes, void* kept) {
    const auto& own = *static_cast<Representation*>(kept);
    own.extent(type, *bytes, own.state);
    return MPI_SUCCESS;
  }

  void register_as(const char* name) const {
    MPI_Register_datarep(name, read ? on_data<&Representation::read> : nullptr,
                         write ? on_data<&Representation::write> : nullptr, on_extent, keep(*this));
  }
};

// The program's own Grequest::Start makes it, with new.
struct GeneralizedRequest {
  void* state;
  int (*query)(void*, Status&);
  int (*free)(void*);
  int (*cancel)(void*, bool);
};

}  // namespace

extern "C" {

void ompi_mpi_cxx_op_intercept(void* in, void* inout, const int* length, MPI_Datatype* type,
                               Op::Function* function) {
  function(in, inout, *length, *type);
}

int ompi_mpi_cxx_grequest_query_fn_intercept(void* kept, MPI_Status* status) {
  const auto& request = *static_cast<GeneralizedRequest*>(kept);
  Status object(*status);
  const int code = request.query ? request.query(request.state, object) : MPI_SUCCESS;
  *status = object.fields;
  return code;
}
int ompi_mpi_cxx_grequest_free_fn_intercept(void* kept) {
  const std::unique_ptr<GeneralizedRequest> request(static_cast<GeneralizedRequest*>(kept));
  return request->free ? request->free(request->state) : MPI_SUCCESS;
}
int ompi_mpi_cxx_grequest_cancel_fn_intercept(void* kept, int complete) {
  const auto& request = *static_cast<GeneralizedRequest*>(kept);
  return request.cancel ? request.cancel(request.state, complete != 0) : MPI_SUCCESS;
}
}

void Op::Init(Function* function, bool commutative) {
  const auto caller = reinterpret_cast<AnyFunction>(ompi_mpi_cxx_op_intercept);
  MPI_Op_create(reinterpret_cast<MPI_User_function*>(caller), commutative, &handle_);
  ompi_op_set_cxx_callback(handle_, reinterpret_cast<AnyFunction>(function));
}

Errhandler Comm::Create_errhandler(void (*function)(Comm&, int*, ...)) {
  return make_handler(MPI_Comm_create_errhandler, function);
}
Errhandler File::Create_errhandler(void (*function)(File&, int*, ...)) {
  return make_handler(MPI_File_create_errhandler, function);
}
Errhandler Win::Create_errhandler(void (*function)(Win&, int*, ...)) {
  return make_handler(MPI_Win_create_errhandler, function);
}

int Comm::do_create_keyval(MPI_Comm_copy_attr_function* c_copy,
                           MPI_Comm_delete_attr_function* c_delete, CopyFunction* on_copy,
                           DeleteFunction* on_delete, void* state, int& keyval) {
  return Keyval<Comm, MPI_Comm>{c_copy, c_delete, on_copy, on_delete, state}.make(
      MPI_Comm_create_keyval, keyval);
}
int Datatype::do_create_keyval(MPI_Type_copy_attr_function* c_copy,
                               MPI_Type_delete_attr_function* c_delete, CopyFunction* on_copy,
                               DeleteFunction* on_delete, void* state, int& keyval) {
  return Keyval<Datatype, MPI_Datatype>{c_copy, c_delete, on_copy, on_delete, state}.make(
      MPI_Type_create_keyval, keyval);
}
int Win::do_create_keyval(MPI_Win_copy_attr_function* c_copy,
                          MPI_Win_delete_attr_function* c_delete, CopyFunction* on_copy,
                          DeleteFunction* on_delete, void* state, int& keyval) {
  return Keyval<Win, MPI_Win>{c_copy, c_delete, on_copy, on_delete, state}.make(
      MPI_Win_create_keyval, keyval);
}

#define SHOAL_REGISTER_DATAREP(READ, WRITE)                                                     \
  void Register_datarep(const char* name, std::add_pointer_t<READ> read,                        \
                        std::add_pointer_t<WRITE> write, ExtentFunction* extent, void* state) { \
    Representation<READ, WRITE>{read, write, extent, state}.register_as(name);                  \
  }
SHOAL_REGISTER_DATAREP(Conversion, Conversion)
SHOAL_REGISTER_DATAREP(Conversion, ConversionInC)
SHOAL_REGISTER_DATAREP(ConversionInC, Conversion)
SHOAL_REGISTER_DATAREP(ConversionInC, ConversionInC)
#undef SHOAL_REGISTER_DATAREP

}  // namespace MPI
