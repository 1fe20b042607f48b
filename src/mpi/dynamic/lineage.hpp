// What a process keeps of how it came into its job, and of how that job may change around it.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/object.hpp"
#include "mpi/comm/communicator.hpp"

namespace shoal::mpi {

// A resize that the coordinator has decided on.
struct ResizePlan {
  std::uint32_t first_joiner = 0;
  std::uint32_t joiners = 0;
  std::vector<std::uint32_t> leavers;  // job-wide numbers, rising
};

struct Lineage {
  // The program is freeing it.
  void forget(const Communicator& comm) {
    if (parent.get() == &comm) parent = nullptr;
    if (work.get() == &comm) work = nullptr;
    std::erase_if(inherited, [&](const Ref<Communicator>& one) { return one.get() == &comm; });
  }

  // MPI_Comm_get_parent's, until it is freed.
  Ref<Communicator> parent;

  // Those of the process that this one has replaced, until the program frees them.
  std::vector<Ref<Communicator>> inherited;

  // Resizing.
  struct Joining {
    ProcessId root;
    ContextLease lease;
  };
  std::optional<Joining> joining;  // in a new rank, until Shoal_Resize
  bool is_malleable = false;       // Shoal_Resize_init has been called
  Ref<Communicator> work;
  bool resize_on_offer = false;    // in rank 0 of `work`
  std::optional<ResizePlan> plan;  // from Shoal_Resize_poll to Shoal_Resize
};

}  // namespace shoal::mpi
