// The LD_AUDIT library that mpiexec gives every rank. The dynamic linker asks it about each library
// before it searches, so a program gets Shoal whatever its RPATH or its dlopen path says.
//
// It defines no la_pltenter or la_symbind: those would send calls through a slow trampoline.
// The dynamic linker calls it with its own lock held, which also covers the variables here.
#include <fcntl.h>
#include <link.h>
#include <sys/syscall.h>

#include "loader/elf_symbols.hpp"
#include "loader/freestanding.hpp"
#include "loader/library_names.hpp"
#include "loader/start_again.hpp"
#include "loader/static_tls.hpp"

namespace shoal::loader {
namespace {

constexpr const char* mpich_facade = "shoal/mpich/libmpi.so.12";
constexpr const char* openmpi_facade = "shoal/openmpi/libmpi.so.40";

constinit Text library_folder;  // the installation's lib/
constinit Text scratch;
char** program_arguments = nullptr;
char** program_environment = nullptr;
bool is_starting = true;  // the libraries that the program was linked with are being mapped
std::size_t tls_bytes_needed = 0;
bool has_openmpi_facade = false;

// With no libc there is no dladdr, so the loader finds its own path in LD_AUDIT.
void find_library_folder(const char* list) {
  for (; *list; ++list) {
    const char* rest = after(list, "shoal/libshoal-loader.so");
    if (rest && (*rest == ':' || !*rest)) return;
    library_folder << *list;
    if (*list == ':') library_folder.clear();
  }
}

[[gnu::constructor]] void start(int /*count*/, char** arguments, char** environment) {
  program_arguments = arguments;
  program_environment = environment;
  ensure_shim(arguments, environment);
  for (; *environment; ++environment) {
    if (const char* list = after(*environment, "LD_AUDIT=")) return find_library_folder(list);
  }
}

// To fail only the one dlopen would let a program fall back to running alone, once for each rank.
[[noreturn]] void refuse(const char* reason, const char* library) {
  const char* program = *program_arguments ? *program_arguments : "the program";
  scratch.clear() << "shoal: " << program << ' ' << reason << " (" << library
                  << "). Shoal runs programs built for the MPI standard ABI, MPICH's, "
                  << "or that of Open MPI 4.1 and 5.0.\n";
  system_call(SYS_write, 2, scratch.data(), scratch.size());
  for (;;) system_call(SYS_exit_group, 126);
}

// MPICH's library of the MPI:: classes is only a layer over the C interface, and so runs on Shoal.
// But compiler wrappers list it whether or not it is used, and then it need not be installed.
bool uses_cxx_classes(const link_map& asker) {
  const ElfSymbols symbols(asker);
  return symbols.mentions("_ZN3MPI") || symbols.mentions("_ZNK3MPI");
}

// Build systems also list the libraries under Open MPI's, which only its own tools have a use for.
bool uses_openmpi_internals(const link_map& asker) {
  const ElfSymbols symbols(asker);
  return symbols.mentions("opal_") || symbols.mentions("orte_") || symbols.mentions("mca_");
}

// Whoever opens a plain "libmpi.so" either finds out at run time which MPI it is, as mpi4py does,
// or was set up for the one that the path's links lead to.
bool leads_to_openmpi(const char* path) {
  const long file = path == last_part(path) ? -1 : system_call(SYS_open, path, O_PATH | O_CLOEXEC);
  if (file < 0) return false;
  static char target[4096];
  scratch.clear() << "/proc/self/fd/" << static_cast<std::size_t>(file);
  const long length = system_call(SYS_readlink, scratch.data(), &target[0], sizeof target - 1);
  system_call(SYS_close, file);
  target[length < 0 ? 0 : length] = '\0';
  return library_named(target) == Library::openmpi_abi;
}

char* in_library_folder(const char* file) {
  return (scratch.clear() << library_folder.data() << file).data();
}

}  // namespace

#pragma GCC visibility push(default)

// Nothing that later versions of the interface add is needed.
extern "C" unsigned la_version(unsigned /*newest*/) { return 1; }

extern "C" char* la_objsearch(const char* name, uintptr_t* cookie, unsigned step) {
  if (equal(name, shim_name))
    return (scratch.clear() << library_folder.data() << "shoal/" << name).data();
  // A cookie starts as the address of the object's link map.
  const auto& asker = *reinterpret_cast<const link_map*>(*cookie);
  switch (step == LA_SER_ORIG ? library_named(name) : Library::not_mpi) {
    case Library::not_mpi: break;
    case Library::standard_abi: return in_library_folder("libmpi_abi.so.1");
    case Library::standard_fortran: return in_library_folder("libmpifort_abi.so.1");
    case Library::mpich_abi: return in_library_folder(mpich_facade);
    case Library::mpich_fortran: return in_library_folder("shoal/mpich/libmpifort.so.12");
    case Library::mpich_cxx:
      if (uses_cxx_classes(asker)) break;
      return in_library_folder(mpich_facade);
    case Library::openmpi_abi: return in_library_folder(openmpi_facade);
    case Library::openmpi_fortran: return in_library_folder("shoal/openmpi/libmpi_mpifh.so.40");
    case Library::openmpi_cxx: return in_library_folder("shoal/openmpi/libmpi_cxx.so.40");
    case Library::openmpi_internals:
      if (uses_openmpi_internals(asker)) break;
      return in_library_folder(openmpi_facade);
    case Library::any_abi:
      return in_library_folder(has_openmpi_facade || leads_to_openmpi(name) ? openmpi_facade
                                                                            : mpich_facade);
    case Library::other_abi: refuse("was built for an MPI ABI that Shoal lacks", name);
  }
  return const_cast<char*>(name);
}

// Catches an MPI under a name that we do not know, or inside another library, before its code runs.
// Profilers and serial stubs define MPI's functions too, but not these internals.
extern "C" unsigned la_objopen(link_map* object, Lmid_t /*space*/, uintptr_t* /*cookie*/) {
  const ElfSymbols symbols(*object);
  if (symbols.defines("PMPI_Init") && !after(object->l_name, library_folder.data()) &&
      (symbols.defines("MPIR_Err_create_code") || symbols.defines("ompi_mpi_init"))) {
    refuse("brings its own MPI", *object->l_name ? object->l_name : "linked in");
  }
  has_openmpi_facade |= equal(object->l_name, in_library_folder(openmpi_facade));
  if (const std::size_t bytes = is_starting ? static_tls_bytes(*object) : 0) {
    ensure_tls_reserve(tls_bytes_needed += bytes, program_arguments, program_environment);
  }
  return 0;
}

// The first time, this comes before any constructor of the program or its libraries.
extern "C" void la_activity(uintptr_t* /*cookie*/, unsigned state) {
  if (state == LA_ACT_CONSISTENT) is_starting = false;
}

#pragma GCC visibility pop

}  // namespace shoal::loader
