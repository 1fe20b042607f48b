#include "mpi/p2p/state.hpp"

#include "mpi/p2p/transfer_request.hpp"

namespace shoal::mpi {
namespace {

class FinishedRequest final : public Request {
 public:
  explicit FinishedRequest(const Status& status) { complete(status); }
  void cancel() override {}
};

}  // namespace

Ref<Request> finished_request(const Status& status) { return make_ref<FinishedRequest>(status); }

PointToPointState::PointToPointState(Instance& instance)
    : sent_at_once(finished_request({})),
      received_from_nobody(finished_request(proc_null_status)),
      request_pool(sizeof(PooledRequest)),
      engine_(instance.engine) {}

PointToPointState::~PointToPointState() = default;

void PointToPointState::finalize() {
  engine_.wait_until([&] { return unattended_sends == 0; });
}

}  // namespace shoal::mpi
