// What the parts of one run share.
#pragma once

#include <memory>

#include "engine/core.hpp"
#include "ledger.hpp"
#include "meter.hpp"
#include "network.hpp"
#include "post.hpp"
#include "run.hpp"

namespace shoal::sim {

class Rank;

// What the seed decides before the job starts.
struct Conditions {
  Conditions() = default;
  explicit Conditions(Chance& chance);

  ScriptShape shape;
  engine::Core::Setup setup;
  // Faults may take ranks with them. In other runs, no rank may be lost.
  bool deadly = false;
  bool survives_failures = true;
  // The job starts with `first_ranks` of the script's, and changes its hosts and ranks.
  bool reshapes = false;
  int first_ranks = 1;
  int standbys = 0;
  int hosts = 1;
  std::vector<HostId> placement;  // by rank; if empty, each start draws one
  int requests = 0;
  // One in so many; 0 for never.
  int turns_per_detach = 0;
  int steps_per_fault = 0;
  int chores_per_mishap = 0;
};

inline constexpr std::uint32_t job_id = 7;
inline ProcessId id_of(int rank) { return {job_id, static_cast<std::uint32_t>(rank)}; }

struct World {
  World(std::uint64_t seed, Coverage& seen, bool with_trace);
  // A job in which nothing happens unasked, and which is measured. Its ranks have their MPI layer.
  World(Conditions given, Script programs, Coverage& seen, Meter& its_meter);
  ~World();

  bool happens(int one_in) { return one_in != 0 && chance.one_in(one_in); }
  // Whether a piece of work on an image, or a callback, goes wrong.
  bool mishap(const char* what) {
    const bool strikes = happens(conditions.chores_per_mishap);
    if (strikes) note(what);
    return strikes;
  }
  // For a job that has had so many ranks.
  void make_room(int count);
  int born() const { return static_cast<int>(ranks.size()); }

  HeapAccount* account(HeapAccount Meter::*whose) const {
    return meter ? &(meter->*whose) : nullptr;
  }

  void note(const std::string& what);
  void trace(const std::string& what) const;

  // It lasts as long as the run, so that events need not ask whether it is still there.
  template <class T, class... Args>
  T& make(Args&&... arguments) {
    auto made = std::make_shared<T>(std::forward<Args>(arguments)...);
    kept.push_back(made);
    return *made;
  }

  Coverage& coverage;
  const bool traced;
  Meter* const meter = nullptr;
  Chance chance;
  Conditions conditions;
  const int size;  // the ranks in the script; more may be born, and have nothing to do
  const Script script;
  Ledger ledger;
  Wires wires;
  Post post;
  std::size_t steps_allowed = SIZE_MAX;  // then each program waits outside MPI
  std::vector<std::shared_ptr<void>> kept;
  // Each rank's memory. It is null before MPI_Init and after the rank's end.
  std::vector<std::unique_ptr<Rank>> ranks;
  // Killed, or taken for lost.
  std::vector<bool> doomed;
  // By rank: the notices that the coordinator has sent to its present process.
  std::vector<std::vector<std::string>> notices;
  std::vector<std::vector<std::string>> notices_in_checkpoint;
};

}  // namespace shoal::sim
