// Requests for operations that the program carries out itself.
#pragma once

#include <functional>

#include "mpi/request/request.hpp"

namespace shoal::mpi {

// Each throws an Error if the program's function returns one.
struct GeneralizedCallbacks {
  std::function<void(Status& status)> query;
  std::function<void()> free;
  std::function<void(bool complete)> cancel;
};

// A program may free such a request and then complete it through a copy of the handle, so the
// handle must stay valid until both have happened.
Ref<Request> start_generalized(Instance& instance, GeneralizedCallbacks callbacks);
void complete_generalized(Request& request);

}  // namespace shoal::mpi
