// The hints that a window, a file or a session keeps. Others are ignored, as the standard asks.
#pragma once

#include <initializer_list>
#include <utility>

#include "base/words.hpp"
#include "mpi/info/info.hpp"

namespace shoal::mpi {

class Hints {
 public:
  Hints(std::initializer_list<std::pair<std::string_view, std::string_view>> defaults) {
    for (const auto& [key, value] : defaults) values_->set(key, value);
    values_->set(kinds_key, memory_allocation_kinds);
  }

  // Takes what `given`, which may be null, says on the known keys.
  void update(const Info* given) {
    for (int number = 0; given && number < given->size(); ++number) {
      const std::string& key = given->key(number);
      if (key != kinds_key && values_->find(key)) values_->set(key, trimmed(*given->find(key)));
    }
  }
  void set(std::string_view key, std::string_view value) { values_->set(key, value); }

  const std::string& operator[](std::string_view key) const { return *values_->find(key); }
  bool is_true(std::string_view key) const { return lower_case((*this)[key]) == "true"; }
  Ref<Info> to_info() const { return values_->duplicate(); }

 private:
  static constexpr std::string_view kinds_key = "mpi_memory_alloc_kinds";

  Ref<Info> values_ = make_ref<Info>();
};

}  // namespace shoal::mpi
