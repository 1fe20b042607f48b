#include "mpi/dynamic/bridge.hpp"

#include <array>

#include "mpi/comm/exchange.hpp"
#include "mpi/instance.hpp"

namespace shoal::mpi {

namespace {

constexpr int call_tag = 0;
constexpr int party_tag = 1;

Ref<Communicator> new_bridge(Instance& instance, ProcessId other, ContextLease lease) {
  if (other == instance.engine.self()) {
    fail(ErrorClass::comm, "a process cannot connect to itself");
  }
  Communicator& self = *instance.self;
  return make_ref<Communicator>(self, std::move(lease), &self.group(), make_ref<Group>(other, 1));
}

void address(Communicator& bridge, engine::ContextId its_context) {
  bridge.adopt(std::array{Card{bridge.receive_context(Traffic::point_to_point)}},
               std::array{Card{its_context}});
}

}  // namespace

Ref<Communicator> call_on(Instance& instance, ProcessId other, engine::ContextId its_context) {
  ContextLease lease(*instance.contexts);
  const engine::ContextId own_context = lease.block();
  Ref<Communicator> bridge = new_bridge(instance, other, std::move(lease));
  address(*bridge, its_context);
  SideChannel{*bridge, Traffic::leaders, call_tag}.send(0,
                                                        std::as_bytes(std::span(&own_context, 1)));
  return bridge;
}

Ref<Communicator> await_call(Instance& instance, ProcessId other, ContextLease lease) {
  Ref<Communicator> bridge = new_bridge(instance, other, std::move(lease));
  const auto call = SideChannel{*bridge, Traffic::leaders, call_tag}.receive(0);
  if (!call || call->size() != sizeof(engine::ContextId)) {
    fail(ErrorClass::proc_failed, "the other group's root has failed");
  }
  address(*bridge, records_from<engine::ContextId>(*call).front());
  return bridge;
}

Ref<Communicator> join_over_bridge(Communicator& local, int root,
                                   const std::function<Ref<Communicator>()>& build) {
  const Ref<Communicator> alive(&local);
  local.engine().forget_idle_peers();
  Ref<Communicator> bridge;
  return join_groups(
      local, root, [&] { bridge = build(); },
      [&](std::span<const std::byte> own) { return exchange_over(*bridge, 0, party_tag, own); });
}

}  // namespace shoal::mpi
