// What a Fortran layer that is built apart from the library tells it of its compiler. Shoal's
// Fortran datatypes have gfortran's default sizes, so other sizes are refused.
#pragma once

#include <map>
#include <string>

#include "binding/handles.hpp"

namespace shoal::binding {

class FortranFacts {
 public:
  // Null until it is set.
  Ref<Info> info() const { return info_ ? info_->duplicate() : nullptr; }
  void set_info(const Info& info);

  // Says whether they have been set.
  bool get_booleans(int bytes, void* true_value, void* false_value) const;
  void set_booleans(int bytes, const void* true_value, const void* false_value);

 private:
  Ref<Info> info_;
  std::map<int, std::pair<std::string, std::string>> booleans_;  // true and false, by size
};

// It needs the gate.
FortranFacts& fortran_facts();

}  // namespace shoal::binding
