#include "binding/lifecycle.hpp"

#include <unistd.h>

#include <cstdio>
#include <memory>

#include "base/settings.hpp"
#include "binding/handles.hpp"
#include "binding/meanings.hpp"
#include "datatype/constructors.hpp"
#include "mpi/p2p/buffered.hpp"
#include "mpi/p2p/state.hpp"
#include "rank/process.hpp"

namespace shoal::binding {
namespace {

constexpr std::size_t abort_reason_bytes = 1024;

std::atomic<rank::Process*> process = nullptr;
// Has room for a reason. The first caller of abort_job() takes it.
std::atomic<std::string*> spare_string = nullptr;

thread_local bool running_callback = false;

bool has_had_sessions = false;
std::atomic<int> open_sessions = 0;

// Only eight bits of it are kept, and a failure must not look like success.
int exit_status(int code) { return code != 0 && code % 256 == 0 ? 1 : code; }

template <class T, class Core, std::size_t size, class Make>
void predefine_each(const Meaning<Core> (&meanings)[size], Make make) {
  for (const Meaning<Core>& meaning : meanings) {
    predefine<T>(abi::from_int<Handle<T>>(static_cast<int>(meaning.constant)), *make(meaning.core));
  }
}

// For a pair that no operator takes.
[[maybe_unused]] void predefine_twice(MPI_Datatype handle, datatype::Named half, const char* name) {
  const Ref<Datatype> pair =
      datatype::contiguous(2, (*library.types)[half], datatype::Form::classic);
  pair->commit();
  pair->set_name(name);
  predefine<Datatype>(handle, *pair);
}

void predefine_types_and_operators() {
  if (library.types) return;
  library.types = new datatype::Predefined;
  predefine_each<Datatype>(datatypes, [](datatype::Named name) { return &(*library.types)[name]; });
  predefine_each<Op>(operators, [](datatype::BuiltinOp which) { return make_ref<Op>(which); });
#ifdef MPI_2COMPLEX
  predefine_twice(MPI_2COMPLEX, datatype::Named::complex, "MPI_2COMPLEX");
  predefine_twice(MPI_2DOUBLE_COMPLEX, datatype::Named::double_complex, "MPI_2DOUBLE_COMPLEX");
#endif
}

void choose_kernels() {
  library.types->use_cpu_level(datatype::usable_cpu_level(library.cpu_baseline));
}

void predefine_for(mpi::Instance& started) {
  predefine<Comm>(MPI_COMM_WORLD, *started.world);
  predefine<Comm>(MPI_COMM_SELF, *started.self);
  predefine<Group>(MPI_GROUP_EMPTY, *make_ref<Group>());
  predefine<Info>(MPI_INFO_ENV, *mpi::environment_info({}, &started.startup));
  // These keep their slots, which saves each quick send the work of taking one.
  give_handle(*started.point_to_point->sent_at_once);
  give_handle(*started.point_to_point->received_from_nobody);
}

void join_job(mpi::ThreadLevel level) {
  predefine_types_and_operators();
  library.cpu_baseline =
      read_settings([](const char* name) { return std::getenv(name); }).cpu_baseline;
  choose_kernels();
  auto reason = std::make_unique<std::string>();
  reason->reserve(abort_reason_bytes);

  auto* started = new rank::Process(library.gate, library.calls, level, the_desk(), choose_kernels);
  library.instance = &started->instance();
  library.world_rank = instance().world->rank();
  library.main_thread = pthread_self();
  spare_string = reason.release();
  process = started;
  predefine_for(instance());
  pthread_atfork(nullptr, nullptr, [] { library.forked = true; });
  started->meet_parents();
  library.phase.store(Phase::running, std::memory_order_release);  // pairs with phase()
  --library.hindrances;
}

// A process that exits with a session or the world still open has failed, and its job must hear so.
void leave_job_at_exit() {
  if (library.forked || in_callback()) return;
  if (open_sessions > 0 || library.world_phase == Phase::running) return;
  const engine::Entered entered(library.gate);
  if (phase() != Phase::running) return;
  try {
    process.load()->finalize();
    leave_mpi();
  } catch (const std::exception& error) {
    abort_job(1, "exit", error.what());
  }
}

}  // namespace

void fail_not_running() {
  fail(ErrorClass::other, "it was called {}",
       phase() == Phase::unstarted ? "before MPI_Init; move it after that call"
                                   : "after MPI_Finalize; move it before that call");
}

CallbackScope::CallbackScope() {
  running_callback = true;
  ++library.hindrances;
}

CallbackScope::~CallbackScope() {
  --library.hindrances;
  running_callback = false;
}

bool in_callback() { return running_callback; }

void refuse_in_callback() {
  if (running_callback) fail(ErrorClass::other, "a callback of shoal.h may not make this call");
}

void examine_hindrances() {
  refuse_in_callback();
  require_running();
}

rank::Desk& the_desk() {
  static auto* const desk = new rank::Desk;
  return *desk;
}

void prepare_library() {
  if (library.user_errors) return;
  predefine_each<Errhandler>(
      error_handlers, [](Errhandler::Action action) { return make_ref<Errhandler>(action); });
  predefine<Info>(MPI_INFO_ENV, *mpi::environment_info({}, nullptr));
  library.user_errors = new mpi::UserErrors(MPI_ERR_LASTCODE);
}

void initialize(mpi::ThreadLevel level) {
  const Phase world = library.world_phase;
  if (world == Phase::running)
    fail(ErrorClass::other,
         "MPI has been initialized already; call MPI_Init once, or ask MPI_Initialized first");
  if (world == Phase::finished || phase() == Phase::finished) {
    fail(ErrorClass::other, "MPI cannot start again after MPI_Finalize");
  }
  library.thread_level = level;
  if (phase() == Phase::unstarted) {
    join_job(library.has_threaded_tool ? mpi::ThreadLevel::multiple : level);
  }
  library.main_thread = pthread_self();
  library.world_phase = Phase::running;
}

// What the program has not freed stays in the handle tables, where no call can reach it any more.
void finalize() {
  static bool under_way = false;
  if (library.world_phase != Phase::running) {
    fail(ErrorClass::other, "MPI_Init has not been called, or MPI_Finalize has");
  }
  if (std::exchange(under_way, true)) fail(ErrorClass::other, "MPI_Finalize is already under way");
  try {
    has_had_sessions ? instance().finalize() : process.load()->finalize();
  } catch (...) {
    under_way = false;
    throw;
  }
  library.world_phase = Phase::finished;
  if (!has_had_sessions) leave_mpi();
}

Ref<Session> open_session(const Info* hints, Errhandler& handler) {
  if (phase() == Phase::finished) {
    fail(ErrorClass::other, "the first session of a process cannot start after MPI_Finalize");
  }
  const mpi::ThreadLevel asked = mpi::thread_level_asked(hints);
  // A later session may want threads, and the gate cannot change by then.
  if (phase() == Phase::unstarted) {
    library.thread_level = asked;
    join_job(mpi::ThreadLevel::multiple);
  }
  const bool is_threaded = instance().startup.thread_level == mpi::ThreadLevel::multiple;
  Ref<Session> session = make_ref<Session>(
      handler, is_threaded ? asked : std::min(asked, mpi::ThreadLevel::serialized));
  if (!std::exchange(has_had_sessions, true)) std::atexit(leave_job_at_exit);
  ++open_sessions;
  return session;
}

void close_session(Session& session) {
  mpi::detach_buffer(instance(), session.attached_buffer);
  if (--open_sessions == 0) instance().point_to_point->finalize();
}

int control_profiling(int level) {
  if (phase() != Phase::running || in_callback()) return MPI_SUCCESS;
  const engine::Entered entered(library.gate);
  if (level == 0 || level == 1) the_process().set_recording(level == 1);
  return MPI_SUCCESS;
}

rank::Process& the_process() { return *process; }

void leave_mpi() {
  library.world_phase = Phase::finished;
  library.phase.store(Phase::finished, std::memory_order_release);  // pairs with phase()
  ++library.hindrances;
  delete process.exchange(nullptr);
}

void abort_job(int code, std::string_view call, std::string_view cause) {
  char words[abort_reason_bytes];
  const auto written = phase() == Phase::unstarted
                           ? fmt::format_to_n(words, sizeof words, "{}: {}", call, cause)
                           : fmt::format_to_n(words, sizeof words, "{} on rank {}: {}", call,
                                              library.world_rank, cause);
  std::string second_caller;
  std::string* spare = spare_string.exchange(nullptr);
  std::string& reason = spare ? *spare : second_caller;
  reason.assign(words, written.out);

  using Cause = control::Abort::Cause;
  const bool follows_loss = code == to_constant(error_classes, ErrorClass::proc_failed) ||
                            code == to_constant(error_classes, ErrorClass::revoked);
  if (rank::Process* running = process) {
    running->abort(
        {exit_status(code), std::move(reason), follows_loss ? Cause::loss : Cause::program});
  }
  std::fflush(stdout);
  warn(reason);
  _exit(exit_status(code));
}

void abort_at_request(int code, bool only_self) {
  using Cause = control::Abort::Cause;
  // mpiexec says who aborted, and with what code.
  rank::Process* running = process;
  if (running && running->has_coordinator())
    running->abort({exit_status(code), {}, only_self ? Cause::own_wish : Cause::program});
  char words[64];
  const auto written = fmt::format_to_n(words, sizeof words, "called with error code {}", code);
  abort_job(code, "MPI_Abort", {words, written.out});
}

}  // namespace shoal::binding
