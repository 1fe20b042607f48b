// All that this layer knows of a type. It has three views of the type map: the program's own
// arguments, for decoding; the layout of the bytes, for moving them; and the signature, for
// counting and converting basic elements.
#pragma once

#include <vector>

#include "datatype/bounds.hpp"
#include "datatype/decode.hpp"
#include "datatype/layout.hpp"

namespace shoal::datatype {

// A constructor's arguments, sorted as MPI_Type_get_contents returns them.
struct Recipe {
  Combiner combiner = Combiner::named;
  Form form = Form::classic;
  std::vector<int> integers;
  std::vector<Count> addresses;
  std::vector<Count> large_counts;
  std::vector<Ref<Datatype>> types;

  void add_integer(Count value) { integers.push_back(static_cast<int>(value)); }
  void add_count(Count value) {
    form == Form::large ? large_counts.push_back(value) : add_integer(value);
  }
  void add_address(Count value) {
    (form == Form::large ? large_counts : addresses).push_back(value);
  }
  void add_integers(IntView values) { add_each(values, &Recipe::add_integer); }
  void add_counts(IntView values) { add_each(values, &Recipe::add_count); }
  void add_addresses(IntView values) { add_each(values, &Recipe::add_address); }
  void add_type(const Datatype& type) { types.emplace_back(const_cast<Datatype*>(&type)); }

 private:
  void add_each(IntView values, void (Recipe::*add)(Count)) {
    for (std::size_t i = 0; i < values.size(); ++i) (this->*add)(values[i]);
  }
};

struct TypeMap {
  Bounds bounds;
  Shape shape;
};

// `count` elements of a type that is not empty.
struct Member {
  const Datatype* type;
  Count count;
};

struct Definition {
  Recipe recipe;
  TypeMap map;
  Layout layout;
  // Empty for a basic type and for a type without data. A pair has its two halves here.
  std::vector<Member> signature;
  // The one predefined type that all the data has, or null. A pair counts as one type.
  const Datatype* uniform = nullptr;
  // These two are `none` unless the type is its own `uniform`.
  Family family = Family::none;
  Number number = Number::none;
};

}  // namespace shoal::datatype
