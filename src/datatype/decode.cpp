#include "datatype/decode.hpp"

#include <cstring>

#include "base/error.hpp"
#include "datatype/definition.hpp"

namespace shoal::datatype {
namespace {

void check_room(const char* what, Count needed, Count room) {
  if (room < needed) {
    fail(ErrorClass::arg, "the datatype has {} {}, but there is room for only {}", needed, what,
         room);
  }
}

template <class T>
void copy_out(const std::vector<T>& values, void* array) {
  if (!values.empty()) std::memcpy(array, values.data(), values.size() * sizeof(T));
}

}  // namespace

Envelope envelope(const Datatype& type, Form form) {
  const Recipe& recipe = type.definition().recipe;
  if (form == Form::classic && !recipe.large_counts.empty()) {
    fail(ErrorClass::type, "a datatype made by a large-count (_c) call must be decoded by one too");
  }
  return {recipe.combiner, std::ssize(recipe.integers), std::ssize(recipe.addresses),
          std::ssize(recipe.large_counts), std::ssize(recipe.types)};
}

std::span<const Ref<Datatype>> contents(const Datatype& type, const ContentsArrays& arrays,
                                        Form form) {
  const Envelope needed = envelope(type, form);
  if (needed.combiner == Combiner::named) {
    fail(ErrorClass::type, "a named predefined datatype has no contents");
  }
  check_room("integers", needed.integers, arrays.integers_room);
  check_room("addresses", needed.addresses, arrays.addresses_room);
  check_room("large counts", needed.large_counts, arrays.large_counts_room);
  check_room("datatypes", needed.datatypes, arrays.datatypes_room);

  const Recipe& recipe = type.definition().recipe;
  copy_out(recipe.integers, arrays.integers);
  copy_out(recipe.addresses, arrays.addresses64);
  copy_out(recipe.large_counts, arrays.large_counts64);
  return recipe.types;
}

}  // namespace shoal::datatype
