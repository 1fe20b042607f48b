// The arguments of calls on datatypes.
#pragma once

#include <span>
#include <vector>

#include "binding/arguments.hpp"
#include "binding/attributes.hpp"
#include "datatype/constructors.hpp"
#include "datatype/decode.hpp"

namespace shoal::binding {

using datatype::Form;

inline constexpr datatype::ArrayConstants array_constants = {
    MPI_ORDER_C,          MPI_ORDER_FORTRAN,     MPI_DISTRIBUTE_NONE,
    MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_DFLT_DARG};

inline std::vector<const Datatype*> to_datatypes(const MPI_Datatype* handles, Count count,
                                                 const char* name) {
  std::vector<const Datatype*> types;
  for (MPI_Datatype handle : to_span(handles, count, name)) {
    const Datatype* type = find_object<Datatype>(handle);
    if (!type) fail_handle<Datatype>(handle, text("{}[{}]", name, types.size()).c_str());
    types.push_back(type);
  }
  return types;
}

// For a predefined type, whose handle nobody drops. Null gives MPI_DATATYPE_NULL.
inline MPI_Datatype lasting_handle(const Datatype* type) {
  return type ? give_handle(*type) : MPI_DATATYPE_NULL;
}

inline Ref<Datatype> duplicate_with_attributes(Datatype& original) {
  Ref<Datatype> duplicate = datatype::dup(original);
  attributes().copy_all(original, *duplicate);
  return duplicate;
}

inline void free_datatype(const OwnedHandle<Datatype>& type) {
  if (type->is_predefined()) fail(ErrorClass::type, "a predefined datatype cannot be freed");
  if (type->handle_count == 1) attributes().erase_all(*type);
  type.free();
}

inline void get_contents(const Datatype& type, std::span<int> integers,
                         std::span<MPI_Aint> addresses, std::span<MPI_Count> large_counts,
                         std::span<MPI_Datatype> types, Form form) {
  const datatype::ContentsArrays arrays = {
      integers.data(),     std::ssize(integers),     addresses.data(), std::ssize(addresses),
      large_counts.data(), std::ssize(large_counts), std::ssize(types)};
  auto place = types.begin();
  for (const Ref<Datatype>& part : datatype::contents(type, arrays, form)) {
    *place++ = give_handle(*part);
  }
}

}  // namespace shoal::binding
