#include "binding/fortran_facts.hpp"

#include <bit>

namespace shoal::binding {
namespace {

void check_booleans(int bytes, const void* true_value, const void* false_value) {
  if (bytes > 16 || !std::has_single_bit(static_cast<unsigned>(bytes))) {
    fail(ErrorClass::arg, "logical_size is {}, and must be 1, 2, 4, 8 or 16", bytes);
  }
  if (!true_value) fail_null_pointer("logical_true");
  if (!false_value) fail_null_pointer("logical_false");
}

}  // namespace

FortranFacts& fortran_facts() {
  static auto* const facts = new FortranFacts;
  return *facts;
}

void FortranFacts::set_info(const Info& info) {
  if (info_) fail(ErrorClass::abi, "the Fortran info has been set already");
  for (const auto& [key, size] : {std::pair{"mpi_logical_size", "4"},
                                  {"mpi_integer_size", "4"},
                                  {"mpi_real_size", "4"},
                                  {"mpi_double_precision_size", "8"}}) {
    const std::string* given = info.find(key);
    if (given && trimmed(*given) != size) {
      fail(ErrorClass::abi, "{} is {}, but Shoal's is {}", key, in_quotes(*given), size);
    }
  }
  info_ = info.duplicate();
}

bool FortranFacts::get_booleans(int bytes, void* true_value, void* false_value) const {
  check_booleans(bytes, true_value, false_value);
  const auto found = booleans_.find(bytes);
  if (found == booleans_.end()) return false;
  found->second.first.copy(static_cast<char*>(true_value), bytes);
  found->second.second.copy(static_cast<char*>(false_value), bytes);
  return true;
}

void FortranFacts::set_booleans(int bytes, const void* true_value, const void* false_value) {
  check_booleans(bytes, true_value, false_value);
  if (booleans_.contains(bytes)) fail(ErrorClass::abi, "the booleans have been set already");
  std::string truth(static_cast<const char*>(true_value), bytes);
  std::string falsehood(static_cast<const char*>(false_value), bytes);
  // The logical operators give these.
  if (falsehood != std::string(bytes, '\0') || truth != '\1' + falsehood.substr(1)) {
    fail(ErrorClass::abi, "Shoal's .TRUE. is 1, and its .FALSE. is 0");
  }
  booleans_[bytes] = {std::move(truth), std::move(falsehood)};
}

}  // namespace shoal::binding
