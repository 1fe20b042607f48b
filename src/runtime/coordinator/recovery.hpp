// --on-failure restart: what a job goes back to after a failure, and on which hosts.
#pragma once

#include <set>

#include "runtime/coordinator/job.hpp"

namespace shoal::runtime {

class Recovery {
 public:
  struct Hosts {
    std::set<HostId> closed = {};
    // Where mpiexec runs, so only a daemon can have failed. They are tried if no other is left.
    std::set<HostId> own = {};
  };
  struct Plan {
    JobSpec spec;
    Job::Past past;
    std::string words;  // for the user
  };

  // Until it has a checkpoint, the job goes back to its start.
  Recovery(JobSpec start, const Settings& settings)
      : fallback_(std::move(start)),
        restarts_max_(settings.restarts_max),
        keeps_companions_(settings.keep_shared_together) {}

  // `saved` has its `restart`, and each rank on the host that it was on.
  void note_checkpoint(JobSpec saved);

  // Ranks go where they were. Those whose host is lost or closed go to spares, then to free
  // slots, and then to the emptiest hosts. Throws an Error if the job must end instead.
  Plan plan(Job::Past past, const Hosts& hosts);

 private:
  std::string describe_fallback() const;

  JobSpec fallback_;
  const std::uint32_t restarts_max_;
  const bool keeps_companions_;
  std::uint32_t restarts_ = 0;  // from this fallback
};

}  // namespace shoal::runtime
