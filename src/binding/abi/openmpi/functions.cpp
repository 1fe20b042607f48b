// The functions of Open MPI's ABI that are not MPI's.
#include <sched.h>
#include <unistd.h>

#include <algorithm>

#include "binding/arguments.hpp"
#include "binding/programs_callbacks.hpp"

namespace shoal::binding {
namespace {

constexpr Count affinity_string_bytes = 1024;

std::string allowed_cpus() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) fail_with_errno("sched_getaffinity");
  std::string words = "CPUs";
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &allowed)) words += text(" {}", cpu);
  }
  return words;
}

using OperatorsCaller = void(void*, void*, int*, MPI_Datatype*, AnyFunction);

// A null `caller` or `function` stands for the function that the operator was made with.
void call_through(MPI_Op op, OperatorsCaller* caller, AnyFunction function) {
  const engine::Entered entered(library.gate);
  auto* const made = dynamic_cast<ProgramsOperator*>(find_object<Op>(op));
  if (!made) return;
  if (!caller) caller = reinterpret_cast<OperatorsCaller*>(made->given);
  if (!function) function = made->given;
  made->call = [=](void* in, void* inout, Count count, MPI_Datatype type) {
    int length = static_cast<int>(count);
    caller(in, inout, &length, &type, function);
  };
}

}  // namespace

abi::AddressRange abi::range_of(std::span<const void* const> objects) {
  const auto [lowest, highest] = std::ranges::minmax(objects);
  const auto first = reinterpret_cast<std::uintptr_t>(lowest);
  return {first, reinterpret_cast<std::uintptr_t>(highest) - first};
}

#pragma GCC visibility push(default)
extern "C" {

#define SHOAL_ATTRIBUTE_CALLBACKS(PREFIX, HANDLE)                           \
  int PREFIX##_DUP_FN(HANDLE, int, void*, void* in, void* out, int* flag) { \
    *static_cast<void**>(out) = in;                                         \
    *flag = 1;                                                              \
    return MPI_SUCCESS;                                                     \
  }                                                                         \
  int PREFIX##_NULL_COPY_FN(HANDLE, int, void*, void*, void*, int* flag) {  \
    *flag = 0;                                                              \
    return MPI_SUCCESS;                                                     \
  }                                                                         \
  int PREFIX##_NULL_DELETE_FN(HANDLE, int, void*, void*) { return MPI_SUCCESS; }
SHOAL_ATTRIBUTE_CALLBACKS(OMPI_C_MPI, MPI_Comm)
SHOAL_ATTRIBUTE_CALLBACKS(OMPI_C_MPI_COMM, MPI_Comm)
SHOAL_ATTRIBUTE_CALLBACKS(OMPI_C_MPI_TYPE, MPI_Datatype)
SHOAL_ATTRIBUTE_CALLBACKS(OMPI_C_MPI_WIN, MPI_Win)
#undef SHOAL_ATTRIBUTE_CALLBACKS

// A move binds a rank anew, so where it was bound at the start means nothing.
int OMPI_Affinity_str(int /*format*/, char* bound_at_start, char* bound_now, char* existing) {
  return code_after("OMPI_Affinity_str", [&] {
    for (char* place : {bound_at_start, bound_now}) {
      StringOutput(&pointee(place, "a string")).write(allowed_cpus(), affinity_string_bytes);
    }
    StringOutput(&pointee(existing, "a string"))
        .write(text("{} CPUs", sysconf(_SC_NPROCESSORS_ONLN)), affinity_string_bytes);
  });
}

// Each of these three does nothing if the call that was to make the object has failed.

// The classes make every operator with the same function, which is the caller.
void ompi_op_set_cxx_callback(MPI_Op op, AnyFunction function) {
  call_through(op, nullptr, function);
}

void MPII_Op_set_caller(MPI_Op op, OperatorsCaller* caller) { call_through(op, caller, nullptr); }

void MPII_Errhandler_set_caller(MPI_Errhandler errhandler,
                                void (*caller)(void*, int*, AnyFunction)) {
  const engine::Entered entered(library.gate);
  auto* const made = dynamic_cast<ProgramsHandler*>(find_object<Errhandler>(errhandler));
  if (!made) return;
  made->call = [caller, given = made->given](void* handle, int* code) {
    caller(handle, code, given);
  };
}

void MPII_Set_thrower(void (*thrower)(int)) { library.thrower = thrower; }
}
#pragma GCC visibility pop

}  // namespace shoal::binding
