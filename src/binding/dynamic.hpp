// The arguments of the calls that spawn and connect.
#pragma once

#include "binding/arguments.hpp"
#include "mpi/dynamic/lineage.hpp"
#include "mpi/dynamic/ports.hpp"

namespace shoal::binding {

static_assert(mpi::port_name_bytes_max < MPI_MAX_PORT_NAME);

// As MPI_Comm_spawn_multiple takes them.
struct SpawnArguments {
  int count;
  const char* const* commands;
  char** const* argvs;
  const int* maxprocs;
  const MPI_Info* infos;
};

Ref<Comm> spawn(const SpawnArguments& arguments, int root, Comm& comm, int* error_codes);

inline mpi::RootsPort roots_port(const char* name, MPI_Info info) {
  return [name, info] {
    return mpi::PortArguments{to_string(name, ErrorClass::port, "port_name"),
                              to_optional<Info>(info, "info")};
  };
}

// For a communicator that the program may ask for again and again, and frees once. It may be null.
MPI_Comm only_handle(const Comm* comm);

}  // namespace shoal::binding
