// A process's life in a job, from MPI_Init to MPI_Finalize.
#pragma once

#include <memory>
#include <string>

#include "control/abort.hpp"
#include "engine/gate.hpp"
#include "mpi/instance.hpp"
#include "rank/desk.hpp"
#include "rank/meter/calls.hpp"

namespace shoal::rank {

class Inheritance;
class Member;

// The caller holds `gate` for every call but abort(), the constructor and the destructor too.
class Process {
 public:
  // Joins the job that the environment names, or else becomes a job of one rank.
  // `after_move` runs with the gate held in each process that is rebuilt from this one.
  Process(engine::Gate& gate, Calls& calls, mpi::ThreadLevel thread_level, Desk& desk,
          void (*after_move)());
  ~Process();

  mpi::Instance& instance();
  bool has_coordinator() const;
  // The rest of MPI_Init, which may wait for other processes.
  void meet_parents();
  // Whether calls and messages go into the job's trace, if it has one.
  void set_recording(bool recording);

  // Whether a new process waits to take this one's place.
  bool wants_handover() const;
  // Leaves the job to it, and only the destructor may follow. If it throws an Error, the process
  // goes on as a rank. `obstacle`, unless null, completes "rank N ...".
  void hand_over(std::string_view state, const char* obstacle);
  // Null unless this process has taken another's place.
  Inheritance* inheritance();

  // Finalizes the instance, delivers what is queued, and leaves the job. Only the destructor may
  // follow.
  void finalize();

  // Ends the whole job with this exit status, and has `reason` shown once.
  [[noreturn]] void abort(control::Abort abort);

 private:
  std::unique_ptr<Member> member_;
};

}  // namespace shoal::rank
