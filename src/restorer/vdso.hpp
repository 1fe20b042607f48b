// The kernel's code in a process. The C library holds pointers to its functions, so these must work
// at their old addresses.
#pragma once

#include "image/memory/records.hpp"

namespace shoal::restorer {

class Vdso {
 public:
  // Moves it to the end of the restorer's region, out of the image's way.
  void park();
  // Reads what follows Order::vdso. All other memory must be in place.
  void restore();

 private:
  void move_to(std::uint64_t start);
  bool is_like(const image::VdsoLayout& old, const char* old_code) const;
  void stand_in_for(const image::VdsoLayout& old, const char* old_code);

  image::VdsoLayout own_;
};

}  // namespace shoal::restorer
