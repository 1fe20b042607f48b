// What the coordinator knows of a job's hosts and ranks. The Job and its operations share it.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "control/operations.hpp"
#include "control/transit_messages.hpp"
#include "runtime/job_spec.hpp"

namespace shoal::runtime {

// What ranks run. Those that run the same share one.
using Program = std::shared_ptr<const Application>;

struct Roster {
  struct Host {
    // One that is gone can be launched again.
    enum class State { unused, launching, connected, prepared, gone };
    enum class Standing {
      member,
      evicted,    // its daemon has asked for a drain
      drained,    // it gets no rank until it is added again
      withdrawn,  // the operation that added it has been taken back
    };

    bool reachable() const { return state == State::connected || state == State::prepared; }
    bool live() const { return reachable() || state == State::launching; }
    bool belongs() const { return standing <= Standing::evicted; }

    HostSpec spec;
    State state = State::unused;
    Standing standing = Standing::member;
    bool crowded = false;
  };

  struct Rank {
    bool ended() const { return dismissed || finalized || lost || exited; }

    HostId host{};  // see relocate()
    control::Newcomer role = {};
    Program program = {};     // until it has left
    std::uint32_t world = 0;  // the number of the first rank of its MPI_COMM_WORLD
    std::uint32_t pid = 0;
    std::uint32_t moves = 0;
    bool joined = false;
    bool working = true;     // has neither entered MPI_Finalize nor ended
    bool retiring = false;   // resized away, so MPI_Finalize need not wait for its world
    bool dismissed = false;  // may leave MPI_Finalize
    bool finalized = false;
    bool lost = false;
    bool exited = false;
    bool has_left = false;  // it has finalized and exited, and the job goes on
  };

  struct Candidate {
    HostId host{};
    Program program;
    std::uint32_t label = 0;  // for its output: the rank that it is meant to be
    bool is_standby = false;
    std::uint32_t pid = 0;
    bool joined = false;
    bool crowded = false;
  };

  Host& host(HostId id) { return hosts.at(static_cast<std::size_t>(id)); }
  const Host& host(HostId id) const { return hosts.at(static_cast<std::size_t>(id)); }
  const std::string& name_of(HostId id) const { return host(id).spec.name; }
  // By the job's name for it, or else by its own.
  std::optional<HostId> find_host(std::string_view name) const;

  HostId add_host(Host host);
  // As its daemon knows it.
  void note_own_name(HostId id, std::string_view name);

  // Gives its number.
  std::uint32_t add_rank(Rank rank);
  void relocate(std::uint32_t index, HostId to);
  void note_exit(std::uint32_t index);

  // Those that have not exited.
  bool has_ranks_on(HostId id) const { return residents.contains(id); }
  std::vector<std::uint32_t> ranks_on(HostId id) const;
  std::vector<std::uint32_t> all_ranks() const { return {present.begin(), present.end()}; }
  // Those that have not ended.
  std::vector<std::uint32_t> active_ranks() const;
  control::HostMap placement(std::uint32_t first = 0) const;
  bool crowded() const;
  std::uint32_t universe_size() const;
  // Such as "rank 3 on node2".
  std::string describe(std::uint32_t index) const;

  std::uint32_t job = 0;
  std::vector<Host> hosts;
  // In lower case.
  std::unordered_map<std::string, HostId> hosts_by_name;
  std::unordered_map<std::string, HostId> hosts_by_own_name;
  std::vector<Rank> ranks;                                        // all that it has ever had
  std::set<std::uint32_t> present;                                // have not exited
  std::unordered_map<HostId, std::set<std::uint32_t>> residents;  // the same; none is empty
  std::set<std::uint32_t> leaving;  // dismissed, and may still have channels
  std::map<std::uint32_t, Candidate> candidates;
  std::uint32_t next_candidate = control::first_candidate;
  // As the job began.
  Program first_program;
  std::uint32_t first_universe_size = 1;
  std::uint32_t first_size = 1;
  std::size_t first_hosts = 0;

  std::uint32_t standbys_missing = 0;
  std::optional<Malleable> malleable;
  bool started = false;
  bool paused = false;
  bool several_hosts = false;  // the ranks listen for other hosts
};

// Such as "ranks 0-3,7", or "500 ranks" if the list would be long.
std::string rank_list(const std::vector<std::uint32_t>& indices);

// Such as "a, b and 3 more".
std::string host_list(const Roster& roster, const std::set<HostId>& hosts);

// Each cause on a new, indented line.
std::string cause_lines(const control::Outcome& outcome);

// Text of any number of lines, made safe for a terminal.
std::string printable_lines(std::string_view words);

}  // namespace shoal::runtime
