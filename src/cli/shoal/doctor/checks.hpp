// What this host has and lacks for each of Shoal's features.
#pragma once

#include <string>
#include <vector>

namespace shoal::cli {

struct Diagnosis {
  enum class Verdict {
    ok,
    limited,  // the feature works less well, or only in part
    lacking,  // the feature does not work here
    broken,   // no job runs
  };

  std::string feature;
  Verdict verdict = Verdict::ok;
  std::string finding;
  std::string remedy = {};  // empty if it is ok
};

std::vector<Diagnosis> examine_host();

}  // namespace shoal::cli
