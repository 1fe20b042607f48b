// The arguments of calls on files.
#pragma once

#include "binding/status.hpp"
#include "mpi/io/file.hpp"

namespace shoal::binding {

namespace io = mpi::io;

io::Mode to_mode(int bits);
// The handle goes if the file is closed, even if that is with an error.
void close_file(const OwnedHandle<File>& file);

io::Representations& representations();
// `Length` is int or MPI_Count.
template <class Length>
using Conversion = int(void*, MPI_Datatype, Length, void*, MPI_Offset, void*);
template <class Length>
void register_representation(std::string_view name, Conversion<Length>* read,
                             Conversion<Length>* write, MPI_Datarep_extent_function* extent,
                             void* state);

}  // namespace shoal::binding
