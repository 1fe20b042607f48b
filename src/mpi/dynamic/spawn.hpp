// MPI_Comm_spawn and MPI_Comm_spawn_multiple, and the children's side of them.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/object.hpp"
#include "mpi/comm/communicator.hpp"

namespace shoal::mpi {

struct SpawnCommand {
  std::vector<std::string> words;  // the program and its arguments
  int maxprocs = 1;
  const Info* info = nullptr;
};

// Only the root calls `commands`. Every member's `started` gets an entry for each process that was
// asked for, also when the call then throws.
Ref<Communicator> spawn(Communicator& comm, int root,
                        const std::function<std::vector<SpawnCommand>()>& commands,
                        std::vector<bool>& started);

// The last work of a spawned process's MPI_Init.
void meet_parents(Instance& instance, ProcessId root);

// The numbers from 1 to `most` that the info key `soft` allows, rising.
std::vector<std::uint32_t> soft_counts(std::string_view triplets, int most);

}  // namespace shoal::mpi
