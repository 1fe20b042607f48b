#include "mpi/rma/protocol.hpp"

#include "datatype/definition.hpp"

namespace shoal::mpi::rma {

void Command::set_arithmetic(Arithmetic given) {
  const auto code_of = [](const datatype::Datatype* type) {
    return static_cast<std::uint8_t>(type->named());
  };
  op = static_cast<std::uint8_t>(given.op);
  if (!given.element) return;
  if (given.element->is_named()) {
    element = code_of(given.element);
    return;
  }
  const std::vector<datatype::Member>& halves = given.element->definition().signature;
  element = code_of(halves[0].type);
  index_element = code_of(halves[1].type);
}

Arithmetic Command::arithmetic(datatype::Predefined& types) const {
  const auto which = static_cast<datatype::BuiltinOp>(op);
  if (element == no_type) return {which};
  const datatype::Datatype& value = types[datatype::Named{element}];
  if (index_element == no_type) return {which, &value};
  return {which, types.value_index(value, types[datatype::Named{index_element}])};
}

}  // namespace shoal::mpi::rma
