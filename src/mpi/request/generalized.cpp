#include "mpi/request/generalized.hpp"

namespace shoal::mpi {
namespace {

class GeneralizedRequest final : public Request {
 public:
  GeneralizedRequest(Instance& instance, GeneralizedCallbacks callbacks)
      : engine_(instance.engine), callbacks_(std::move(callbacks)) {
    needs_concluding_ = true;
  }

  void cancel() override { callbacks_.cancel(state_ == State::complete); }
  void report(Status& status) override { callbacks_.query(status); }

  // The program's free function runs in whichever of these two comes last.
  void let_go() override {
    if (std::exchange(freed_, true)) fail(ErrorClass::request, "the request was already freed");
    if (state_ == State::complete) callbacks_.free();
  }
  void declare_complete() {
    if (state_ == State::complete) fail(ErrorClass::request, "the request is already complete");
    complete({});
    engine_.notify();
    if (freed_) callbacks_.free();
  }

 private:
  engine::Engine& engine_;
  const GeneralizedCallbacks callbacks_;
  bool freed_ = false;
};

}  // namespace

Ref<Request> start_generalized(Instance& instance, GeneralizedCallbacks callbacks) {
  return make_ref<GeneralizedRequest>(instance, std::move(callbacks));
}

void complete_generalized(Request& request) {
  const Ref<GeneralizedRequest> generalized = dynamic_cast<GeneralizedRequest*>(&request);
  if (!generalized) fail(ErrorClass::request, "the request is not from MPI_Grequest_start");
  generalized->declare_complete();
}

}  // namespace shoal::mpi
