// What the coordinator knows of a job's hosts and ranks. The Job and its operations share it.
#pragma once

#include <string>
#include <vector>

#include "control/transit_messages.hpp"

namespace shoal::runtime {

struct Roster {
  struct Host {
    // One that is gone can be launched again.
    enum class State { unused, launching, connected, prepared, gone };

    bool reachable() const { return state == State::connected || state == State::prepared; }
    bool live() const { return reachable() || state == State::launching; }

    State state = State::unused;
    std::string name;
    std::uint32_t slots = 0;
    bool crowded = false;
  };
  struct Rank {
    bool ended() const { return finalized || lost || exited; }

    HostId host{};
    control::Newcomer role;
    std::uint32_t pid = 0;
    std::uint32_t moves = 0;
    bool joined = false;
    bool working = true;  // has neither entered MPI_Finalize nor ended
    bool finalized = false;
    bool lost = false;
    bool exited = false;
  };

  Host& host(HostId id) { return hosts.at(static_cast<std::size_t>(id)); }
  const Host& host(HostId id) const { return hosts.at(static_cast<std::size_t>(id)); }
  // Those that have not exited.
  std::vector<std::uint32_t> ranks_on(HostId id) const;
  std::vector<std::uint32_t> all_ranks() const;
  std::vector<control::HostRun> placement() const;
  bool crowded() const;
  // Such as "rank 3 on node2".
  std::string describe(std::uint32_t index) const;

  std::uint32_t job = 0;
  std::vector<Host> hosts;
  std::vector<Rank> ranks;
  bool started = false;
  bool paused = false;
  bool several_hosts = false;  // the ranks listen for other hosts
};

// Such as "ranks 0-3,7", or "500 ranks" if the list would be long.
std::string rank_list(const std::vector<std::uint32_t>& indices);

// Text of any number of lines, made safe for a terminal.
std::string printable_lines(std::string_view words);

}  // namespace shoal::runtime
