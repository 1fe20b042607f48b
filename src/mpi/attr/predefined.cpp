#include "mpi/attr/predefined.hpp"

namespace shoal::mpi {

int predefined_attribute(PredefinedKey key, const Instance& instance, const UserErrors& errors) {
  switch (key) {
    case PredefinedKey::tag_ub: return tag_max;
    case PredefinedKey::host: return proc_null;
    case PredefinedKey::io: return any_source;
    // Even a job on one host may be spread over several later.
    case PredefinedKey::wtime_is_global: return 0;
    case PredefinedKey::appnum: return instance.startup.application_number;
    case PredefinedKey::universe_size: return instance.startup.universe_size;
    case PredefinedKey::last_used_code: return errors.last_class();
  }
  __builtin_unreachable();
}

}  // namespace shoal::mpi
