#include "mpi/request/completion.hpp"

namespace shoal::mpi::detail {
namespace {

// Keeps the first Error that is thrown.
template <class Step>
void attempt(Outcome& outcome, Step step) {
  try {
    step();
  } catch (const Error&) {
    if (!outcome.error) outcome.error = std::current_exception();
  }
}

}  // namespace

Outcome conclude(Request& request, Ending ending) {
  Outcome outcome{.status = {}, .error = nullptr, .communicator = request.communicator()};
  if (request.stays_held_up()) {
    attempt(outcome, [&] { request.report(outcome.status); });
    return outcome;
  }
  if (request.watcher()) request.watcher()->after_end();
  attempt(outcome, [&] { request.report(outcome.status); });
  if (ending == Ending::end && !request.is_persistent()) {
    attempt(outcome, [&] { request.let_go(); });
  }
  return outcome;
}

const Error& error_in(const std::exception_ptr& error) {
  // The Itanium C++ ABI throws the very object again, which `error` keeps alive.
  try {
    std::rethrow_exception(error);
  } catch (const Error& thrown) {
    return thrown;
  }
}

void fail_in_status(int index, const std::exception_ptr& first_error) {
  fail(ErrorClass::in_status, "request {} failed: {}", index, error_in(first_error).what());
}

}  // namespace shoal::mpi::detail
