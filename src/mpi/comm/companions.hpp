// The processes that the program believes to share its host, and that must therefore move with it.
#pragma once

#include <vector>

#include "base/list.hpp"
#include "mpi/group/group.hpp"

namespace shoal::mpi {

// While it lasts, the members of its group are companions.
struct Tie : ListNode<Tie> {
  ~Tie() { List<Tie, Tie>::remove(*this); }

  Ref<const Group> members;
};

class Companions {
 public:
  ~Companions();

  void add(Tie& tie) { ties_.push_back(tie); }
  // Job-wide numbers, in order.
  std::vector<std::uint32_t> of(ProcessId self);

 private:
  List<Tie, Tie> ties_;
};

}  // namespace shoal::mpi
