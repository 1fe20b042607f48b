// MPIX_Comm_ishrink, whose communicator has no handle until the program hears that it is made.
#pragma once

#include <climits>

#include "binding/arguments.hpp"
#include "mpi/fault/ulfm.hpp"

namespace shoal::binding {

class ShrinkWatcher final : public mpi::RequestWatcher {
 public:
  ShrinkWatcher(mpi::ShrinkRequest& request, NewHandle<Comm> place)
      : request_(request), place_(place) {}

  void before_start() override {}
  void after_end() override {
    if (request_.result) place_ = std::exchange(request_.result, nullptr);
  }

 private:
  mpi::ShrinkRequest& request_;
  const NewHandle<Comm> place_;
};

inline Ref<Request> start_shrinking(Comm& comm, NewHandle<Comm> place) {
  place = nullptr;
  const Ref<mpi::ShrinkRequest> request = mpi::start_shrinking(comm);
  request->watch_with(std::make_unique<ShrinkWatcher>(*request, place));
  return request;
}

}  // namespace shoal::binding
