// The entry points of shoal.h that resize a program and replace a rank. They are MPI calls in all
// but name, and take the gate.
#include <cstdlib>

#include "binding/dynamic.hpp"
#include "binding/lifecycle.hpp"
#include "binding/shoal_header.hpp"
#include "mpi/dynamic/heritage.hpp"
#include "mpi/dynamic/resize.hpp"
#include "mpi/p2p/state.hpp"
#include "rank/process.hpp"
#include "rank/succession.hpp"

namespace shoal::binding {

namespace {

template <class Body>
int code_after_entering(const char* call, Body body) {
  return code_after(call, [&] {
    require_admission();
    const CallScope scope(call);
    body();
  });
}

// A receive that is complete has taken its message, which the successor would never see.
const char* obstacle_among_handles() {
  const auto is_open = [](const Object& object) {
    const mpi::PointToPointState& state = *instance().point_to_point;
    const auto& request = static_cast<const Request&>(object);
    return request.state() != Request::State::inactive && &request != state.sent_at_once.get() &&
           &request != state.received_from_nobody.get();
  };
  return table<Request>.any(is_open) ? "has a request that it has not waited for" : nullptr;
}

}  // namespace
}  // namespace shoal::binding

using namespace shoal;
using namespace shoal::binding;

extern "C" {

int Shoal_Resize_init(int least, int most, MPI_Comm* work) {
  return code_after_entering("Shoal_Resize_init", [&] {
    MPI_Comm& place = pointee(work, "work");
    place = only_handle(mpi::become_malleable(instance(), least, most).get());
  });
}

int Shoal_Resize_poll(MPI_Comm work, int* wanted) {
  return code_after_entering("Shoal_Resize_poll", [&] {
    int& place = pointee(wanted, "wanted");
    place = 0;
    place = mpi::poll_for_resize(to_object<Comm>(work, "work"));
  });
}

int Shoal_Resize(MPI_Comm* work, MPI_Comm* both) {
  return code_after_entering("Shoal_Resize", [&] {
    const NewHandle<Comm> new_both(both, "both");
    Comm* const old = to_optional<Comm>(pointee(work, "work"), "work");
    const mpi::Resized resized = mpi::resize(instance(), old);
    new_both = resized.both;
    NewHandle<Comm>(work, "work") = resized.work;
    if (!old) return;
    mpi::free_communicator(*old);
    table<Comm>.drop(*old);
  });
}

int Shoal_Handover_poll(int* wanted) {
  return code_after_entering("Shoal_Handover_poll",
                             [&] { pointee(wanted, "wanted") = the_process().wants_handover(); });
}

int Shoal_Handover(const void* state, MPI_Count bytes) {
  const int code = code_after_entering("Shoal_Handover", [&] {
    const std::span given = to_span(static_cast<const char*>(state),
                                    non_negative(bytes, ErrorClass::count, "bytes"), "state");
    the_process().hand_over({given.data(), given.size()}, obstacle_among_handles());
    leave_mpi();
  });
  if (code == MPI_SUCCESS) std::exit(EXIT_SUCCESS);
  return code;
}

int Shoal_Takeover(int* took_over, void** state, MPI_Count* bytes) {
  return code_after_entering("Shoal_Takeover", [&] {
    rank::Inheritance* const inheritance = the_process().inheritance();
    pointee(took_over, "took_over") = inheritance != nullptr;
    if (bytes) *bytes = inheritance ? static_cast<MPI_Count>(inheritance->state_bytes()) : 0;
    if (state) *state = inheritance ? inheritance->take_state() : nullptr;
  });
}

int Shoal_Comm_recover(const char* name, MPI_Comm* comm) {
  return code_after_entering("Shoal_Comm_recover", [&] {
    MPI_Comm& place = pointee(comm, "comm");
    place = MPI_COMM_NULL;
    const std::string_view kept = object_name(to_string(name, ErrorClass::arg, "name"));
    place = only_handle(mpi::recover(instance(), kept).get());
  });
}
}
