#include "mpi/comm/hints.hpp"

#include <array>

#include "base/words.hpp"

namespace shoal::mpi {
namespace {

struct Hint {
  std::string_view key;
  bool Assertions::*flag;
};

constexpr std::array hints{
    Hint{"mpi_assert_no_any_tag", &Assertions::no_any_tag},
    Hint{"mpi_assert_no_any_source", &Assertions::no_any_source},
    Hint{"mpi_assert_exact_length", &Assertions::exact_length},
    Hint{"mpi_assert_allow_overtaking", &Assertions::allow_overtaking},
    Hint{"mpi_assert_strict_persistent_collective_ordering",
         &Assertions::strict_persistent_collective_ordering},
};

}  // namespace

void set_hints(Communicator& comm, const Info* info) {
  if (!info) return;
  for (const Hint& hint : hints) {
    const std::string* value = info->find(hint.key);
    if (!value) continue;
    const std::string word = lower_case(trimmed(*value));
    if (word == "true" || word == "false") comm.assertions.*hint.flag = word == "true";
  }
}

Ref<Info> get_hints(const Communicator& comm) {
  Ref<Info> info = make_ref<Info>();
  for (const Hint& hint : hints) info->set(hint.key, comm.assertions.*hint.flag ? "true" : "false");
  info->set("mpi_memory_alloc_kinds", memory_allocation_kinds);
  return info;
}

}  // namespace shoal::mpi
