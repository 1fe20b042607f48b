#pragma once

#include <cstddef>
#include <cstdint>

#include "base/ids.hpp"

namespace shoal {

// A program's array of counts or displacements, 32 or 64 bits wide, read without a copy.
class IntView {
 public:
  IntView() = default;
  template <class Integer>
  IntView(const Integer* values, std::size_t size)
      : values_(values), size_(size), wide_(sizeof(Integer) == 8) {
    static_assert(sizeof(Integer) == 4 || sizeof(Integer) == 8);
  }

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  Count operator[](std::size_t i) const {
    return wide_ ? static_cast<const Wide*>(values_)[i]
                 : static_cast<const std::int32_t*>(values_)[i];
  }

 private:
  // The array may hold `long` or `long long`.
  using Wide [[gnu::may_alias]] = std::int64_t;

  const void* values_ = nullptr;
  std::size_t size_ = 0;
  bool wide_ = false;
};

}  // namespace shoal
