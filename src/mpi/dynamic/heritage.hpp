// What the MPI layer of a process that is replaced leaves to its successor: its place in the job,
// and its named communicators. It is a row of control frames, with no pointer in it.
#pragma once

#include <string>
#include <string_view>

#include "base/object.hpp"
#include "mpi/comm/communicator.hpp"
#include "mpi/instance.hpp"

namespace shoal::mpi {

// What the program must see to first, in words that complete "rank N ..."; or empty.
std::string unfinished_business(Instance& instance);

void bequeath(Instance& instance, std::string& row);

// The two parts of that row, in turn. The first fills in what describes MPI_COMM_WORLD.
void inherit_place(Startup& startup, std::string_view& row);
void inherit(Instance& instance, std::string_view& row);

// Shoal_Comm_recover.
Ref<Communicator> recover(Instance& instance, std::string_view name);

}  // namespace shoal::mpi
