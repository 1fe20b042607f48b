// Requests, matched messages and the buffers of buffered sends, as a program holds them.
#pragma once

#include "binding/status.hpp"
#include "mpi/p2p/buffered.hpp"
#include "mpi/p2p/state.hpp"

namespace shoal::binding {

// A call's requests and statuses, used in place: the RequestArray of mpi/request/completion.hpp.
class Requests {
 public:
  // `statuses` is null if the program ignores them.
  Requests(MPI_Request* handles, int count, MPI_Status* statuses)
      : handles_(to_span(handles, count, "request").data()), statuses_(statuses), count_(count) {}

  int size() const { return count_; }
  const void* address() const { return handles_; }
  [[gnu::always_inline]] Request* get(int index) const {
    return to_optional<Request>(handles_[index], "request");
  }
  [[gnu::always_inline]] void release(int index) {
    // Null only if a callback has freed the request meanwhile.
    const Request* request = find_object<Request>(std::exchange(handles_[index], MPI_REQUEST_NULL));
    if (request) table<Request>.drop(*request);
  }
  void set_status(int index, const mpi::Status& status) {
    if (statuses_) write_status(statuses_[index], status);
  }
  void set_error(int index, const Error* error) {
    if (statuses_) statuses_[index].MPI_ERROR = error ? code_of(*error) : MPI_SUCCESS;
  }
  void blame(Comm* comm) { binding::blame(comm); }

  void start_all() const;

 private:
  MPI_Request* handles_;
  MPI_Status* statuses_;
  int count_;
};

inline void start_request(Request& request) {
  blaming(request.communicator(), [&] { mpi::start(request); });
}
void free_request(const OwnedHandle<Request>& request);

// The request has one handle for the program to free, and one that complete_generalized() drops.
Ref<Request> start_generalized(MPI_Grequest_query_function* query, MPI_Grequest_free_function* free,
                               MPI_Grequest_cancel_function* cancel, void* state);
void complete_generalized(Request& request);

// MPI_Status_set_elements.
void set_elements(MPI_Status& status, const Datatype& type, Count count);

// An MPI_Message. A null Message is MPI_MESSAGE_NO_PROC.
class MessageHandle {
 public:
  explicit MessageHandle(MPI_Message* place) : place_(pointee(place, "message")) {}

  void operator=(const Ref<Message>& message) const {
    place_ = message ? give_handle(*message) : MPI_MESSAGE_NO_PROC;
  }

  template <class Receive>
  void use_up(Receive receive) const {
    const Ref<Message> message = take();
    blaming(message ? &message->communicator() : nullptr, [&] { receive(message.get()); });
  }

 private:
  Ref<Message> take() const;

  MPI_Message& place_;
};

// `place` is as in mpi/p2p/buffered.hpp. detach_memory() returns the size.
inline Ref<Object>& own_buffer() { return instance().point_to_point->attached_buffer; }
void attach_memory(Ref<Object>& place, void* base, Count bytes);
Count detach_memory(Ref<Object>& place, void*& base);

}  // namespace shoal::binding
