// What becomes of an exception in an MPI call: an error code, and a call of an error handler.
//
// A call returns the bare error class, as programs that compare codes with classes expect. The
// cause stays with the thread until its next failure, for MPI_Error_string.
#pragma once

#include <exception>
#include <string>

#include "binding/handles.hpp"

namespace shoal::binding {

int code_of(const std::exception& error);

// For an entry point's catch block. Keeps the cause, and returns the code.
[[gnu::cold]] int note_failure(const char* call, const std::exception& error) noexcept;
// For a call of shoal.h. A refusal is an ordinary answer there, so no error handler hears of it.
template <class Body>
int code_after(const char* call, Body body) {
  try {
    body();
    return MPI_SUCCESS;
  } catch (const std::exception& error) {
    return note_failure(call, error);
  }
}

// For an entry point to call afterwards, without the gate. Returns `code` as the handler left it.
// What the program's handler throws is the program's to catch.
// T is Comm, Win, File or Session.
template <class T>
[[gnu::cold]] int raise_error(Handle<T> handle, int code);
template <class T>
int raise_error(const Handle<T>* handle, int code) {
  return raise_error<T>(handle ? *handle : Kind<T>::null(), code);
}

// Has this communicator's handler, if it is not null, hear of the exception that follows.
[[gnu::cold]] void blame(Comm* comm);

// The same for a call that is given a handler, since the object that is to have it is not made yet.
[[gnu::cold]] void blame(Errhandler* handler);

template <class Hearer, class Action>
void blaming(Hearer* hearer, Action action) {
  try {
    action();
  } catch (const std::exception&) {
    blame(hearer);
    throw;
  }
}

// Throws unless the program's `function` returned MPI_SUCCESS.
void check_callback(int code, const char* function);

// "CALL: CAUSE" if this thread's last failure had this code, or else nothing.
std::string last_cause(int code);

// MPI_Comm_set_errhandler, with the gate, and MPI_Comm_call_errhandler, without.
void set_error_handler(Comm& comm, Errhandler& handler);
template <class T>
void call_error_handler(Handle<T> handle, int code);

// What stands for MPI_FILE_NULL: its handler is that of files that are not open, and of new ones.
mpi::Answerable& no_file();

}  // namespace shoal::binding
