// Carries out the orders that map and fill memory.
#pragma once

#include <span>

#include "image/memory/records.hpp"

namespace shoal::restorer {

class Builder {
 public:
  // Where each of the offer's files is.
  explicit Builder(std::span<const char* const> paths) : paths_(paths) {}

  void carry_out(const image::Record& record);
  void finish();

 private:
  void new_memory(std::uint64_t bytes);

  std::span<const char* const> paths_;
  long memory_ = -1;
};

}  // namespace shoal::restorer
