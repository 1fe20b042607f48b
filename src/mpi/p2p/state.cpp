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

PointToPointState::PointToPointState(Instance& instance)
    : sent_at_once(make_ref<FinishedRequest>(Status{})),
      received_from_nobody(make_ref<FinishedRequest>(proc_null_status)),
      request_pool(sizeof(PooledRequest)),
      engine_(instance.engine) {}

PointToPointState::~PointToPointState() = default;

void PointToPointState::finalize() {
  engine_.wait_until([&] { return unattended_sends == 0; });
}

}  // namespace shoal::mpi
