#include "mpi/io/representation.hpp"

#include "base/words.hpp"
#include "datatype/basic_sizes.hpp"
#include "datatype/explicit_pack.hpp"
#include "datatype/external32.hpp"

namespace shoal::mpi::io {

Representations::Representations(datatype::Predefined& predefined,
                                 const datatype::ArrayConstants& constants)
    : types(predefined), constants_(constants) {
  add("native", {});
  add("internal", {});
  add("external32", {[](const datatype::Datatype& type) {
                       return datatype::external_size("external32", 1, type);
                     },
                     datatype::to_external32, datatype::from_external32});
}

void Representations::add(std::string_view name, Representation representation) {
  if (!known_.emplace(name, std::move(representation)).second) {
    fail(ErrorClass::dup_datarep, "there is a data representation {} already", in_quotes(name));
  }
}

const Representation& Representations::find(std::string_view name) const {
  auto found = known_.find(name);
  // Programs do write NATIVE.
  if (found == known_.end()) found = known_.find(lower_case(name));
  if (found == known_.end()) {
    fail(ErrorClass::unsupported_datarep, "there is no data representation {}", in_quotes(name));
  }
  return found->second;
}

Ref<const datatype::Datatype> Representations::lay_out(const datatype::Datatype& type,
                                                       const Representation& representation) const {
  if (!representation.bytes_of) return &type;
  return datatype::with_basic_sizes(type, representation.bytes_of, types[datatype::Named::byte],
                                    constants_);
}

}  // namespace shoal::mpi::io
