#include "binding/failure.hpp"

#include <cstdio>
#include <new>
#include <stdexcept>

#include "binding/errors.hpp"
#include "binding/lifecycle.hpp"
#include "binding/meanings.hpp"
#include "mpi/attr/attributes.hpp"

namespace shoal::binding {
namespace {

// Plain data, so that it needs no memory when that has run out.
struct Failure {
  int code;
  const char* call;
  char cause[768];
  Comm* blamed;  // holds a reference
};

thread_local Failure last_failure;
bool self_was_given_a_handler = false;

Ref<Comm> who_hears(MPI_Comm handle) {
  if (Comm* blamed = std::exchange(last_failure.blamed, nullptr)) {
    Ref<Comm> comm = blamed;
    blamed->release();
    return comm;
  }
  if (Comm* comm = find_object<Comm>(handle)) return comm;
  // Before MPI 4.0 it was the world's handler, and most programs still set only that one.
  return self_was_given_a_handler ? instance().self : instance().world;
}

// Returns false if the error is to end the job.
bool run_handler(MPI_Comm handle, int code) {
  const engine::Entered entered(library.gate);
  if (phase() != Phase::running) return false;
  const Ref<Comm> comm = who_hears(handle);
  const Ref<Errhandler> handler = &comm->error_handler();
  if (handler->action() != Errhandler::Action::call) {
    return handler->action() == Errhandler::Action::return_code;
  }
  handler->function()(*comm, code);
  return true;
}

// No handler can be looked up without the gate, and few programs look at a call's code.
int tell_of_callbacks_error(int code) {
  static bool told = false;
  if (!std::exchange(told, true)) {
    warn(text("{} on rank {}: {}", last_failure.call, library.world_rank,
              std::string_view(last_failure.cause)));
  }
  return code;
}

bool is_out_of_memory(const std::exception& error) {
  return dynamic_cast<const std::bad_alloc*>(&error) ||
         dynamic_cast<const std::length_error*>(&error);
}

}  // namespace

int code_of(const std::exception& error) {
  if (const auto* callback = dynamic_cast<const mpi::CallbackError*>(&error)) {
    return callback->code();
  }
  if (const auto* ours = dynamic_cast<const Error*>(&error)) {
    const int code = to_constant(error_classes, ours->error_class());
    // The standard ABI has no class for a lost process, so the nearest one stands in.
    return code >= 0 ? code : MPI_ERR_PROC_ABORTED;
  }
  return is_out_of_memory(error) ? MPI_ERR_NO_MEM : MPI_ERR_INTERN;
}

int note_failure(const char* call, const std::exception& error) noexcept {
  last_failure.code = code_of(error);
  last_failure.call = call;
  std::snprintf(last_failure.cause, sizeof last_failure.cause, "%s",
                is_out_of_memory(error) ? "out of memory" : error.what());
  return last_failure.code;
}

int raise_error(MPI_Comm comm, int code) {
  if (in_callback()) return tell_of_callbacks_error(code);
  if (!run_handler(comm, code)) abort_job(code, last_failure.call, last_failure.cause);
  return code;
}

void blame(Comm* comm) {
  if (comm) comm->retain();
  if (Comm* earlier = std::exchange(last_failure.blamed, comm)) earlier->release();
}

void check_callback(int code, const char* function) {
  if (code == MPI_SUCCESS) return;
  throw mpi::CallbackError(code, text("the program's {} returned error code {}", function, code));
}

std::string last_cause(int code) {
  if (!last_failure.call || last_failure.code != code) return {};
  return text("{}: {}", last_failure.call, std::string_view(last_failure.cause));
}

void set_error_handler(Comm& comm, Errhandler& handler) {
  comm.set_error_handler(handler);
  if (&comm == instance().self.get()) self_was_given_a_handler = true;
}

void call_error_handler(MPI_Comm comm, int code) {
  refuse_in_callback();
  if (run_handler(comm, code)) return;
  abort_job(code == MPI_SUCCESS ? 1 : code, "MPI_Comm_call_errhandler",
            is_error_code(code) ? describe_code(code) : text("error code {}", code));
}

}  // namespace shoal::binding
