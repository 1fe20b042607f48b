// The part of `shoal drain --release` that returns hosts to their resource manager.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace shoal::cli {

class Session;

class Release {
 public:
  // It uses the session up. `hosts` are as -hosts takes them. Throws a Failure if any of them could
  // not be returned once it is drained.
  Release(Session& session, const std::string& hosts);

  // For when they are drained.
  void carry_out() const;

 private:
  const std::string job_;
  std::vector<std::string> hosts_;
  // By Slurm job. A loan that ends as a whole needs nothing of its manager.
  std::map<std::string, std::vector<std::string>> slurm_nodes_;
};

}  // namespace shoal::cli
