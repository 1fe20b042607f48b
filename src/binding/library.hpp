// The process's globals. None has a destructor: the control thread, and the program's own exit
// handlers, may use them to the very end.
#pragma once

#include <pthread.h>

#include <atomic>

#include "datatype/predefined.hpp"
#include "engine/gate.hpp"
#include "mpi/errors/user_errors.hpp"
#include "mpi/instance.hpp"
#include "rank/meter/calls.hpp"

namespace shoal::binding {

// Of the process in its job, and of the world model. They differ only if there have been sessions.
// MPI_Finalize is still `running` while it calls the program's delete functions.
enum class Phase : std::uint8_t { unstarted, running, finished };

struct Library {
  engine::Gate gate;
  rank::Calls calls;
  std::atomic<Phase> phase = Phase::unstarted;
  std::atomic<Phase> world_phase = Phase::unstarted;
  // One while the phase is not `running`, and one more while a callback of shoal.h runs. A call
  // that finds zero has nothing else to check.
  std::atomic<std::uint32_t> hindrances = 1;
  // MPI_T_init_thread has let any thread read the engine's counters at any time.
  std::atomic<bool> has_threaded_tool = false;
  // From prepare_library() on.
  mpi::UserErrors* user_errors = nullptr;
  // From MPI_Init on.
  mpi::Instance* instance = nullptr;
  datatype::Predefined* types = nullptr;
  pthread_t main_thread = {};
  mpi::ThreadLevel thread_level = mpi::ThreadLevel::single;  // as MPI_Init_thread gave it
  // For MPI::ERRORS_THROW_EXCEPTIONS, where the classes do not look at what a call returns.
  void (*thrower)(int code) = nullptr;
  int world_rank = 0;
  int cpu_baseline = 0;  // as in Settings
  bool forked = false;   // this process is a child of the rank
};

inline constinit Library library;

// Pairs with the stores in join_job() and leave_mpi().
inline Phase phase() { return library.phase.load(std::memory_order_acquire); }
inline mpi::Instance& instance() { return *library.instance; }

[[noreturn, gnu::cold]] void fail_not_running();
inline void require_running() {
  if (phase() != Phase::running) [[unlikely]]
    fail_not_running();
}

// Marks the thread while it runs a hook or a notice's callback. That thread must keep out of the
// gate, which may be set up for one thread of the program only.
class CallbackScope {
 public:
  CallbackScope();
  CallbackScope(const CallbackScope&) = delete;
  ~CallbackScope();
};
bool in_callback();
void refuse_in_callback();

// What a call that needs a running MPI does before it enters the gate.
[[gnu::cold]] void examine_hindrances();
inline void require_admission() {
  // Pairs with the changes in join_job() and leave_mpi().
  if (library.hindrances.load(std::memory_order_acquire) != 0) [[unlikely]]
    examine_hindrances();
}

// Holds the gate for a call that needs a running MPI, and counts it as under way.
class CallScope {
 public:
  explicit CallScope(const char* name) : entered_(library.gate) { library.calls.enter(name); }
  ~CallScope() { library.calls.leave(); }

 private:
  engine::Entered entered_;
};

// Makes, once, what a program may use before MPI_Init. It needs the gate.
void prepare_library();

}  // namespace shoal::binding
