#include "shim/next.hpp"

#include <dlfcn.h>

namespace shoal::shim::next {

void* look_up(const char* name, const char* version) {
  return version ? ::dlvsym(RTLD_NEXT, name, version) : ::dlsym(RTLD_NEXT, name);
}

void look_up_all() {
#define SHOAL_LOOK_UP(name, version) name##_address = look_up(#name, version);
  SHOAL_NEXT_FUNCTIONS(SHOAL_LOOK_UP)
}

}  // namespace shoal::shim::next
