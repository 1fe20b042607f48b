// An operation that starts processes. They are candidates, which wait in MPI_Init and know no rank,
// until all are there and the operation has decided. So a failure before then changes nothing.
#pragma once

#include <vector>

#include "control/daemon_messages.hpp"
#include "runtime/coordinator/operations/staged.hpp"
#include "runtime/rank_environment.hpp"

namespace shoal::runtime {

class Starting : public Staged {
 public:
  using Staged::Staged;

  void on_candidate_lost(std::uint32_t index, const std::string& cause) override;

 protected:
  struct Recruit {
    HostId host{};
    Program program;
    std::uint32_t application_number = 0;
    std::uint32_t candidate = 0;  // once it is started
  };

  // What their environment says of the world that they are meant for.
  struct Prospect {
    std::uint32_t first_rank = 0;
    std::uint32_t size = 0;
    std::uint32_t first_label = 0;
    bool replaces = false;
    bool is_standby = false;
  };

  void recruit(HostId host, Program program, std::uint32_t application_number = 0);
  // For the recruits, as the ranks of a new world.
  void then_start_world();
  // Starts those that are not yet, and unless they are standbys, waits for their MPI_Init.
  void then_start(const Prospect& prospect);
  // Makes the recruits the job's next ranks, which the outcome then lists.
  void install_world(control::Origin origin, std::uint32_t parent);
  // What every new rank must know of the job.
  control::Admitted admission(control::Origin origin) const;
  void forget_candidate(std::uint32_t index);

  // The hosts of the ranks that have not ended, and the recruits'.
  std::set<HostId> hosts_with_recruits(std::optional<std::uint32_t> without = {}) const;
  Duration patience(std::uint32_t timeout_s) const;
  void take_back() override;

  std::vector<Recruit> recruits_;

 private:
  void start(const Prospect& prospect);
  bool have_joined() const;
  void fail_for_laggards();

  std::uint32_t universe_size_ = 0;
};

}  // namespace shoal::runtime
