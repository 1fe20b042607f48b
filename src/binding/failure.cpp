#include "binding/failure.hpp"

#include <cstdio>
#include <new>
#include <stdexcept>

#include "base/limits.hpp"
#include "binding/errors.hpp"
#include "binding/lifecycle.hpp"
#include "binding/meanings.hpp"
#include "mpi/attr/attributes.hpp"
#include "mpi/io/file.hpp"

namespace shoal::binding {
namespace {

// Plain data, so that it needs no memory when that has run out.
struct Failure {
  int code;
  const char* call;
  char cause[768];
  Comm* blamed;  // these two hold a reference
  Errhandler* blamed_handler;
};

thread_local Failure last_failure;
bool self_was_given_a_handler = false;

// The object is null where there is none yet.
struct Hearer {
  Ref<Object> object;
  Ref<Errhandler> handler;
};

template <class T>
Hearer hearer_of(T& object) {
  const Errhandler& handler = object.error_handler();
  // One that the program has set has a handle.
  const bool is_unset = handler.action() == Errhandler::Action::fatal && handler.handle_index == 0;
  if (abi::unset_handler_follows_the_world && is_unset) {
    return {instance().world, &instance().world->error_handler()};
  }
  return {&object, &object.error_handler()};
}

template <class T>
Ref<T> take(T*& held) {
  Ref<T> taken = std::exchange(held, nullptr);
  if (taken) taken->release();
  return taken;
}

template <class T>
void hold(T*& place, T* object) {
  take(place);
  place = Ref<T>(object).leak();
}

template <class T>
std::optional<Hearer> who_hears(Handle<T> handle) {
  if (const Ref<Errhandler> handler = take(last_failure.blamed_handler))
    return {{nullptr, handler}};
  if (phase() != Phase::running) return std::nullopt;
  if (const Ref<Comm> comm = take(last_failure.blamed)) {
    return comm->owner ? hearer_of(*comm->owner) : hearer_of(*comm);
  }
  if (T* object = find_object<T>(handle)) return hearer_of(*object);
  if (std::is_same_v<T, File>) return {{nullptr, &no_file().error_handler()}};
  // Before MPI 4.0 it was the world's handler, and most programs still set only that one.
  return hearer_of(self_was_given_a_handler ? *instance().self : *instance().world);
}

// Returns false if the error is to end the job.
template <class T>
bool run_handler(Handle<T> handle, int& code) {
  const engine::Entered entered(library.gate);
  const std::optional<Hearer> hearer = who_hears<T>(handle);
  if (!hearer) return false;
  const Errhandler::Action action = hearer->handler->action();
  if (action == Errhandler::Action::return_to_throw && library.thrower) {
    const engine::Left left(library.gate);
    library.thrower(code);
  }
  if (action != Errhandler::Action::call) return action >= Errhandler::Action::return_code;
  hearer->handler->call_on(hearer->object.get(), code);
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
  const auto* const failure = dynamic_cast<const std::system_error*>(&error);
  const int number = is_out_of_memory(error) ? ENOMEM : failure ? failure->code().value() : 0;
  char limit[limit_letters_max] = "";
  // A thread that cannot start, for lack of room for its stack, gives EAGAIN.
  limit_behind(number == EAGAIN ? ENOMEM : number, limit);
  std::snprintf(last_failure.cause, sizeof last_failure.cause, "%s%s",
                is_out_of_memory(error) ? "out of memory" : error.what(), limit);
  return last_failure.code;
}

template <class T>
int raise_error(Handle<T> handle, int code) {
  if (in_callback()) return tell_of_callbacks_error(code);
  if (!run_handler<T>(handle, code)) abort_job(code, last_failure.call, last_failure.cause);
  return code;
}

void blame(Comm* comm) { hold(last_failure.blamed, comm); }
void blame(Errhandler* handler) { hold(last_failure.blamed_handler, handler); }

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

template <class T>
void call_error_handler(Handle<T> handle, int code) {
  constexpr const char* call = std::is_same_v<T, Comm>   ? "MPI_Comm_call_errhandler"
                               : std::is_same_v<T, Win>  ? "MPI_Win_call_errhandler"
                               : std::is_same_v<T, File> ? "MPI_File_call_errhandler"
                                                         : "MPI_Session_call_errhandler";
  refuse_in_callback();
  if (run_handler<T>(handle, code)) return;
  abort_job(code == MPI_SUCCESS ? 1 : code, call,
            is_error_code(code) ? describe_code(code) : text("error code {}", code));
}

mpi::Answerable& no_file() {
  static auto* const none = new mpi::Answerable(
      Errhandler::Target::file, make_ref<Errhandler>(Errhandler::Action::return_code));
  return *none;
}

template int raise_error<Comm>(MPI_Comm, int);
template int raise_error<File>(MPI_File, int);
template int raise_error<Session>(MPI_Session, int);
template int raise_error<Win>(MPI_Win, int);
template void call_error_handler<Comm>(MPI_Comm, int);
template void call_error_handler<File>(MPI_File, int);
template void call_error_handler<Session>(MPI_Session, int);
template void call_error_handler<Win>(MPI_Win, int);

}  // namespace shoal::binding
