#include "binding/programs_callbacks.hpp"

#include <algorithm>
#include <vector>

#include "mpi/coll/blocks.hpp"

namespace shoal::binding {
namespace {

std::vector<ExtraState>& retired_states() {
  static auto* const states = new std::vector<ExtraState>;
  return *states;
}

}  // namespace

void ExtraState::retire() const {
  if (destructor) retired_states().push_back(*this);
}

void ExtraState::end_retired() {
  const std::vector<ExtraState> states = std::exchange(retired_states(), {});
  if (states.empty()) return;
  const engine::Left left(library.gate);
  for (const ExtraState& each : states) each.destructor(each.state);
}

ProgramsOperator::ProgramsOperator(AnyFunction function, bool commutative, ExtraState state)
    : Op([this](const void* in, void* inout, Count count,
                const Datatype& type) { apply_in_pieces(in, inout, count, type); },
         commutative),
      given(function),
      state_(state) {
  if (!function) fail_null_pointer("user_fn");
}

void ProgramsOperator::apply_in_pieces(const void* in, void* inout, Count count,
                                       const Datatype& type) const {
  const LentHandle lent(type);
  const engine::Left left(library.gate);
  for (Count done = 0; done < count;) {
    const Count offset = done * type.extent();
    const Count length = std::min(count - done, length_max);
    call(mpi::coll::displaced(in, offset), mpi::coll::displaced(inout, offset), length, lent.get());
    done += length;
  }
}

}  // namespace shoal::binding
