#include "binding/requests.hpp"

#include "datatype/counting.hpp"
#include "mpi/attr/attributes.hpp"
#include "mpi/request/generalized.hpp"

namespace shoal::binding {
namespace {

void read_status(mpi::Status& to, const MPI_Status& from) {
  const int source = from.MPI_SOURCE;
  to.source = source == MPI_ANY_SOURCE  ? mpi::any_source
              : source == MPI_PROC_NULL ? mpi::proc_null
                                        : source;
  to.tag = from.MPI_TAG == MPI_ANY_TAG ? mpi::any_tag : from.MPI_TAG;
  to.bytes = abi::bytes_of(from);
  to.cancelled = abi::is_cancelled(from);
}

// A null function does nothing.
template <class Function, class... Arguments>
int call_outside(Function* function, Arguments... arguments) {
  if (!function) return MPI_SUCCESS;
  const engine::Left left(library.gate);
  return function(arguments...);
}

class FortranWatcher final : public mpi::RequestWatcher {
 public:
  FortranWatcher(void (*hear)(void*, int), void* state) : hear_(hear), state_(state) {}
  FortranWatcher(const FortranWatcher&) = delete;
  ~FortranWatcher() override { hear_(state_, MPII_REQUEST_GONE); }

  void before_start() override { hear_(state_, MPII_REQUEST_STARTS); }
  void after_end() override { hear_(state_, MPII_REQUEST_ENDED); }

 private:
  void (*hear_)(void*, int);
  void* state_;
};

}  // namespace

void Requests::start_all() const {
  for (int index = 0; index < count_; ++index) {
    start_request(to_object<Request>(handles_[index], "request"));
  }
}

void free_request(const OwnedHandle<Request>& request) {
  try {
    blaming(request->communicator(), [&] { request->let_go(); });
  } catch (const mpi::CallbackError&) {
    request.free();
    throw;
  }
  request.free();
}

Ref<Request> start_generalized(MPI_Grequest_query_function* query, MPI_Grequest_free_function* free,
                               MPI_Grequest_cancel_function* cancel, void* state) {
  mpi::GeneralizedCallbacks callbacks;
  callbacks.query = [=](mpi::Status& status) {
    MPI_Status answer = {};
    write_status(answer, status);
    const int code = call_outside(query, state, &answer);
    read_status(status, answer);
    check_callback(code, "query function");
  };
  callbacks.free = [=] { check_callback(call_outside(free, state), "free function"); };
  callbacks.cancel = [=](bool complete) {
    check_callback(call_outside(cancel, state, int{complete}), "cancel function");
  };
  Ref<Request> request = mpi::start_generalized(instance(), std::move(callbacks));
  give_handle(*request);
  return request;
}

void complete_generalized(Request& request) {
  try {
    mpi::complete_generalized(request);
  } catch (const mpi::CallbackError&) {
    table<Request>.drop(request);
    throw;
  }
  table<Request>.drop(request);
}

void set_elements(MPI_Status& status, const Datatype& type, Count count) {
  non_negative(count, ErrorClass::count, "count");
  const Count bytes = abi::status_is_set_in_whole_elements
                          ? datatype::packed_size(count, type)
                          : datatype::bytes_of_basic_elements(count, type);
  abi::set_private_fields(status, bytes, abi::is_cancelled(status));
}

Ref<Message> MessageHandle::take() const {
  Ref<Message> message;
  if (place_ != MPI_MESSAGE_NO_PROC) {
    message = &to_object<Message>(place_, "message");
    table<Message>.drop(*message);
  }
  place_ = MPI_MESSAGE_NULL;
  return message;
}

void attach_memory(Ref<Object>& place, void* base, Count bytes) {
  if (base == MPI_BUFFER_AUTOMATIC)
    return mpi::attach_buffer(instance(), place, {.automatic = true});
  non_negative(bytes, ErrorClass::arg, "size");
  mpi::attach_buffer(instance(), place, {to_packed(base, bytes, "buffer"), bytes});
}

Count detach_memory(Ref<Object>& place, void*& base) {
  const mpi::AttachedMemory memory = mpi::detach_buffer(instance(), place);
  base = memory.automatic ? MPI_BUFFER_AUTOMATIC : memory.base;
  return memory.automatic ? 0 : memory.bytes;
}

}  // namespace shoal::binding

// It follows the call that made the request.
void MPII_Request_watch(MPI_Request request, void (*hear)(void*, int), void* state) {
  using namespace shoal::binding;
  const shoal::engine::Entered entered(library.gate);
  auto watcher = std::make_unique<FortranWatcher>(hear, state);
  if (Request* const made = find_object<Request>(request)) made->watch_with(std::move(watcher));
}
