// The types that a program has without constructing them.
#pragma once

#include <array>
#include <map>
#include <vector>

#include "datatype/decode.hpp"

namespace shoal::datatype {

enum class TypeClass : std::uint8_t { integer, real, complex, logical };

// The binding layer owns one. Every type that it returns is committed and lives as long as it does.
class Predefined {
 public:
  // MPI_UNDEFINED, as a precision or a range. All the ABIs agree on it.
  static constexpr int unspecified = -32766;

  Predefined();

  Datatype& operator[](Named which) const { return *named_[static_cast<std::size_t>(which)]; }

  // Chooses the kernels of reductions; at first they are for host_cpu_level(). Call it again, with
  // the gate held, when the process has moved to another host.
  void use_cpu_level(CpuLevel level);

  // MPI_Type_create_f90_*. The same arguments give the same object.
  Datatype& f90_integer(int range);
  Datatype& f90_real(int precision, int range);
  Datatype& f90_complex(int precision, int range);

  // MPI_Type_match_size.
  Datatype& match_size(TypeClass type_class, Count size) const;

  // MPI_Type_get_value_index. Null if MPI_MINLOC cannot work on such a pair.
  Datatype* value_index(const Datatype& value, const Datatype& index);

 private:
  static Ref<Datatype> adopt(std::unique_ptr<Definition> definition);
  void add_named(Named which, std::string_view name, std::unique_ptr<Definition> definition);
  Datatype& f90_type(Combiner combiner, std::vector<int> arguments, Named same);

  std::array<Ref<Datatype>, named_count> named_;
  std::map<std::pair<Combiner, std::vector<int>>, Ref<Datatype>> f90_types_;
  std::map<std::pair<const Datatype*, const Datatype*>, Ref<Datatype>> unnamed_pairs_;
};

}  // namespace shoal::datatype
