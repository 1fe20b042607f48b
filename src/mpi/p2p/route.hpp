// From a communicator's ranks to the engine's peers and envelopes, and back to words for the user.
#pragma once

#include <string>

#include "mpi/comm/communicator.hpp"

namespace shoal::mpi {

inline constexpr Status proc_null_status{.source = proc_null};

struct Route {
  engine::Peer* peer;  // null for any_source
  engine::Envelope envelope;
};

inline Route route_to(int destination, int tag, const Communicator& communicator) {
  const auto context = communicator.send_context(destination, Traffic::point_to_point);
  return {&communicator.peer(destination), {context, communicator.rank(), tag}};
}

inline Route route_from(int source, int tag, const Communicator& communicator) {
  return {source == any_source ? nullptr : &communicator.peer(source),
          {communicator.receive_context(Traffic::point_to_point), source, tag}};
}

// Follows the start of each receive of the program's.
inline void heed_failures(engine::Transfer& receive, const Route& route,
                          const Communicator& communicator) {
  if (!route.peer && communicator.wildcard_error() != ErrorClass::success) [[unlikely]]
    communicator.engine().interrupt(receive, communicator.wildcard_error());
}

// True if the send is over: it went at once, or to proc_null.
inline bool send_at_once(const Buffer& buffer, int destination, int tag,
                         const Communicator& communicator) {
  if (destination == proc_null) [[unlikely]]
    return true;
  const Route route = route_to(destination, tag, communicator);
  return engine::Engine::try_send(*route.peer, route.envelope, buffer);
}

// The same for a receive.
inline bool receive_at_once(const Buffer& buffer, int source, int tag,
                            const Communicator& communicator, Status& status) {
  if (source == any_source) return false;
  if (source == proc_null) [[unlikely]] {
    status = proc_null_status;
    return true;
  }
  const Route route = route_from(source, tag, communicator);
  return engine::Engine::try_receive(*route.peer, route.envelope, buffer, status);
}

// What a blocking call needs while other threads run, who may free the handles.
struct KeepAlive {
  KeepAlive(Communicator& held_communicator, const Buffer& buffer)
      : communicator(&held_communicator), type(buffer.type) {}

  Ref<Communicator> communicator;
  Ref<const datatype::Datatype> type;
};

std::string send_failure_cause(const Status& status, int destination);
std::string receive_failure_cause(const Status& status, int source, Count capacity_bytes);

inline void check_sent(const Status& status, int destination) {
  if (status.error != ErrorClass::success) [[unlikely]]
    throw Error(status.error, send_failure_cause(status, destination));
}

inline void check_received(const Status& status, int source, const Buffer& buffer) {
  if (status.error != ErrorClass::success) [[unlikely]]
    throw Error(status.error, receive_failure_cause(status, source, buffer.bytes()));
}

}  // namespace shoal::mpi
