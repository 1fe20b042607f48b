// Turns the totals of two metered statuses into rates.
#pragma once

#include <nlohmann/json_fwd.hpp>

namespace shoal::cli {

// `status`, in which the job, each host and each rank have `in_mpi` and the fields that end in
// `_per_s`. They are null where no rank has readings in both. `earlier` may be null.
nlohmann::json with_rates(nlohmann::json status, const nlohmann::json& earlier);

}  // namespace shoal::cli
