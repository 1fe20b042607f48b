#include "datatype/predefined.hpp"

#include "base/error.hpp"
#include "datatype/builder.hpp"
#include "datatype/kernels/table.hpp"
#include "datatype/named_types.hpp"

namespace shoal::datatype {
namespace {

// gfortran's kinds, in the order in which SELECTED_INT_KIND and SELECTED_REAL_KIND try them.
struct IntegerKind {
  int range;
  Named type;
};
constexpr IntegerKind integer_kinds[] = {{2, Named::integer1},
                                         {4, Named::integer2},
                                         {9, Named::integer4},
                                         {18, Named::integer8},
                                         {38, Named::integer16}};

struct RealKind {
  int precision;
  int range;
  Named real;
  Named complex;
};
constexpr RealKind real_kinds[] = {{6, 37, Named::real4, Named::complex8},
                                   {15, 307, Named::real8, Named::complex16},
                                   {18, 4931, Named::long_double, Named::c_long_double_complex},
                                   {33, 4931, Named::real16, Named::complex32}};

const RealKind& real_kind(int precision, int range) {
  if (precision == Predefined::unspecified && range == Predefined::unspecified) {
    fail(ErrorClass::arg, "the precision and the range cannot both be MPI_UNDEFINED");
  }
  for (const RealKind& kind : real_kinds) {
    if (precision <= kind.precision && range <= kind.range) return kind;
  }
  fail(ErrorClass::arg, "no Fortran real has precision {} and range {}", precision, range);
}

// Fortran's sized types of one class, which are neighbours in Named.
struct SizedTypes {
  const char* class_name;
  Named first;
  Named last;
};

SizedTypes sized_types(TypeClass type_class) {
  switch (type_class) {
    case TypeClass::integer: return {"integer", Named::integer1, Named::integer16};
    case TypeClass::real: return {"real", Named::real2, Named::real16};
    case TypeClass::complex: return {"complex", Named::complex4, Named::complex32};
    default: return {"logical", Named::logical1, Named::logical16};
  }
}

bool takes(Family family, BuiltinOp op) {
  using enum BuiltinOp;
  switch (family) {
    case Family::byte: return op == band || op == bor || op == bxor;
    case Family::logical: return op == land || op == lor || op == lxor;
    // For the others, the kernels that exist are the operators that are defined.
    default: return true;
  }
}

std::unique_ptr<Definition> define_basic(const BasicFacts& facts) {
  auto definition = std::make_unique<Definition>();
  definition->family = facts.family;
  definition->number = facts.number;
  definition->map.shape.size = facts.size;
  Bounds& bounds = definition->map.bounds;
  if (facts.which == Named::lb) {
    bounds.lower_marker = 0;
  } else if (facts.which == Named::ub) {
    bounds.upper_marker = 0;
  } else {
    bounds.size = bounds.data_end = facts.size;
    bounds.external_size = facts.external_size;
    bounds.elements = 1;
    bounds.alignment = facts.family == Family::complex ? facts.size / 2 : facts.size;
  }
  return definition;
}

// Laid out as a C struct of the two.
std::unique_ptr<Definition> define_pair(const Datatype& value, const Datatype& index,
                                        Number number) {
  Blocks blocks;
  blocks.append(value.definition().map);
  blocks.append(shifted(index.definition().map, std::max(value.size(), index.size())));
  Builder builder(Combiner::named, Form::classic);
  std::unique_ptr<Definition> definition = builder.take_definition(builder.concatenate(blocks));
  definition->signature = {{value.definition().uniform, 1}, {index.definition().uniform, 1}};
  definition->family = Family::pair;
  definition->number = number;
  return definition;
}

Family family_of(const Datatype& type) {
  return type.is_predefined() && type.size() > 0 ? type.definition().uniform->definition().family
                                                 : Family::none;
}

}  // namespace

Predefined::Predefined() {
  for (const BasicFacts& facts : basic_facts()) {
    add_named(facts.which, facts.name, define_basic(facts));
  }
  for (const PairFacts& facts : pair_facts()) {
    add_named(facts.which, facts.name,
              define_pair((*this)[facts.value], (*this)[facts.index], facts.number));
  }
  use_cpu_level(host_cpu_level());
}

Ref<Datatype> Predefined::adopt(std::unique_ptr<Definition> definition) {
  Ref<Datatype> type = make_ref<Datatype>(std::move(definition));
  type->predefined_ = true;
  type->commit();
  Definition& own = *type->definition_;
  if (!own.uniform && type->size() > 0) own.uniform = type.get();
  return type;
}

void Predefined::add_named(Named which, std::string_view name,
                           std::unique_ptr<Definition> definition) {
  Ref<Datatype> type = adopt(std::move(definition));
  type->is_named_ = true;
  type->named_ = which;
  type->set_name(name);
  named_[static_cast<std::size_t>(which)] = std::move(type);
}

void Predefined::use_cpu_level(CpuLevel level) {
  for (const Ref<Datatype>& type : named_) {
    const Definition& definition = type->definition();
    for (std::size_t i = 0; i < builtin_op_count; ++i) {
      const auto op = static_cast<BuiltinOp>(i);
      type->kernels_[i] =
          takes(definition.family, op) ? find_kernel(level, definition.number, op) : nullptr;
    }
  }
}

Datatype& Predefined::f90_type(Combiner combiner, std::vector<int> arguments, Named same) {
  Ref<Datatype>& type = f90_types_[{combiner, arguments}];
  if (!type) {
    Builder builder(combiner, Form::classic);
    builder.recipe().integers = std::move(arguments);
    builder.add_member((*this)[same], 1);
    type = adopt(builder.take_definition((*this)[same].definition().map));
  }
  return *type;
}

Datatype& Predefined::f90_integer(int range) {
  if (range == unspecified) fail(ErrorClass::arg, "the range cannot be MPI_UNDEFINED");
  for (const IntegerKind& kind : integer_kinds) {
    if (range <= kind.range) return f90_type(Combiner::f90_integer, {range}, kind.type);
  }
  fail(ErrorClass::arg, "no Fortran integer has range {}", range);
}

Datatype& Predefined::f90_real(int precision, int range) {
  return f90_type(Combiner::f90_real, {precision, range}, real_kind(precision, range).real);
}

Datatype& Predefined::f90_complex(int precision, int range) {
  return f90_type(Combiner::f90_complex, {precision, range}, real_kind(precision, range).complex);
}

Datatype& Predefined::match_size(TypeClass type_class, Count size) const {
  const SizedTypes types = sized_types(type_class);
  for (auto i = static_cast<std::size_t>(types.first); static_cast<Named>(i) <= types.last; ++i) {
    if (named_[i]->size() == size) return *named_[i];
  }
  fail(ErrorClass::arg, "no Fortran {} has {} bytes", types.class_name, size);
}

Datatype* Predefined::value_index(const Datatype& value, const Datatype& index) {
  for (const PairFacts& facts : pair_facts()) {
    if (&value == &(*this)[facts.value] && &index == &(*this)[facts.index]) {
      return &(*this)[facts.which];
    }
  }
  const bool ordered = family_of(value) == Family::integer || family_of(value) == Family::real;
  if (!ordered || family_of(index) != Family::integer) return nullptr;
  Ref<Datatype>& type = unnamed_pairs_[{&value, &index}];
  if (!type) {
    std::unique_ptr<Definition> definition = define_pair(value, index, Number::none);
    definition->recipe.combiner = Combiner::value_index;
    definition->recipe.add_type(value);
    definition->recipe.add_type(index);
    type = adopt(std::move(definition));
  }
  return type.get();
}

}  // namespace shoal::datatype
