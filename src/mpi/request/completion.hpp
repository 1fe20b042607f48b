// Every form of MPI_Wait, MPI_Test and MPI_Request_get_status.
//
// They are templates over the program's arrays, so that each ABI's handles and statuses are read
// and written in place. Other threads run during every wait and poll.
#pragma once

#include <algorithm>
#include <concepts>
#include <exception>

#include "mpi/p2p/state.hpp"
#include "mpi/request/request.hpp"

namespace shoal::mpi {

// A call's requests and statuses. The forms with one status write slot 0.
template <class Array>
concept RequestArray = requires(Array array, int index, const Status& status, const Error* error,
                                Communicator* communicator) {
  { array.size() } -> std::same_as<int>;
  // Where the handles are. It only tells one array from another.
  { array.address() } -> std::convertible_to<const void*>;
  // Null for MPI_REQUEST_NULL. May throw for a bad handle.
  { array.get(index) } -> std::same_as<Request*>;
  // Gives up the handle, and stores MPI_REQUEST_NULL.
  array.release(index);
  // All but MPI_ERROR. This and set_error() do nothing if the program ignores statuses.
  array.set_status(index, status);
  // MPI_ERROR, with null for MPI_SUCCESS. It is set in an empty status, and by a call that throws
  // ErrorClass::in_status.
  array.set_error(index, error);
  // Names whose handler is to hear of the exception that follows. Take a reference. May be null.
  array.blame(communicator);
};

// Whether a call ends the requests that it reports, or leaves them as MPI_Request_get_status does.
enum class Ending : bool { end, keep };

namespace detail {

struct Outcome {
  Status status;
  std::exception_ptr error;  // an Error, or null
  Ref<Communicator> communicator;
};

// Reports a complete request that is not plain. It may run the program's callbacks.
Outcome conclude(Request& request, Ending ending);
const Error& error_in(const std::exception_ptr& error);
[[noreturn]] void fail_in_status(int index, const std::exception_ptr& first_error);

// Lambdas, so that the searches below inline them.
inline constexpr auto is_active = [](const Request* request) {
  return request && request->state() == Request::State::active;
};
inline constexpr auto is_complete = [](const Request* request) {
  return request && request->state() == Request::State::complete;
};

template <RequestArray Array>
[[gnu::always_inline]] inline void end(Array& array, int index, Request& request) {
  if (request.is_persistent()) {
    request.deactivate();
  } else {
    array.release(index);
  }
}

template <RequestArray Array>
void set_empty_status(Array& array, int slot) {
  array.set_status(slot, Status{});
  array.set_error(slot, nullptr);
}

// Hands complete requests to the program, one status slot after another.
template <RequestArray Array>
class Delivery {
 public:
  Delivery(Array& array, Ending ending) : array_(array), ending_(ending) {}

  void add(int index, Request& request) {
    if (!request.is_plain()) [[unlikely]]
      return add_unusual(index, request);
    fill_slot(request.status());
    if (ending_ == Ending::end) end(array_, index, request);
  }
  void add_empty() { set_empty_status(array_, slots_++); }
  void add_pending(const Error& pending) {
    explain_every_slot();
    array_.set_error(slots_++, &pending);
  }

  // For the calls with an array of statuses.
  void finish() {
    if (first_error_) [[unlikely]]
      fail_in_status(first_failed_, first_error_);
  }

 private:
  void fill_slot(const Status& status) {
    array_.set_status(slots_, status);
    if (explaining_) [[unlikely]]
      array_.set_error(slots_, nullptr);
    ++slots_;
  }
  void explain_every_slot() {
    if (std::exchange(explaining_, true)) return;
    for (int slot = 0; slot < slots_; ++slot) array_.set_error(slot, nullptr);
  }
  [[gnu::cold, gnu::noinline]] void add_unusual(int index, Request& request) {
    const Outcome outcome = conclude(request, ending_);
    if (ending_ == Ending::end && !request.is_held_up()) end(array_, index, request);
    if (!outcome.error) return fill_slot(outcome.status);
    explain_every_slot();
    array_.set_status(slots_, outcome.status);
    array_.set_error(slots_++, &error_in(outcome.error));
    if (first_error_) return;
    first_error_ = outcome.error;
    first_failed_ = index;
    array_.blame(outcome.communicator.get());
  }

  Array& array_;
  const Ending ending_;
  bool explaining_ = false;
  int slots_ = 0;
  int first_failed_ = 0;
  std::exception_ptr first_error_;
};

template <RequestArray Array>
[[gnu::cold, gnu::noinline]] void deliver_unusual(Array& array, int index, Request& request,
                                                  Ending ending) {
  const Outcome outcome = conclude(request, ending);
  array.set_status(0, outcome.status);
  if (ending == Ending::end && !request.is_held_up()) end(array, index, request);
  if (!outcome.error) return;
  array.blame(outcome.communicator.get());
  std::rethrow_exception(outcome.error);
}

// For the calls with one status. A request that is null or inactive gives the empty one.
template <RequestArray Array>
void deliver_one(Array& array, int index, Request* request, Ending ending) {
  if (!is_complete(request)) return set_empty_status(array, 0);
  if (!request->is_plain()) [[unlikely]]
    return deliver_unusual(array, index, *request, ending);
  array.set_status(0, request->status());
  if (ending == Ending::end) end(array, index, *request);
}

// A request that is still active was overtaken by the loss of a peer.
template <RequestArray Array>
void deliver_all(Array& array, Ending ending) {
  Delivery<Array> delivery(array, ending);
  for (int index = 0, size = array.size(); index < size; ++index) {
    Request* request = array.get(index);
    if (is_complete(request)) [[likely]] {
      delivery.add(index, *request);
    } else if (is_active(request)) {
      delivery.add_pending(Error(ErrorClass::pending, "the request is still under way"));
    } else {
      delivery.add_empty();
    }
  }
  delivery.finish();
}

// The first index in [from, to) whose request passes `test`, or else `to`.
template <RequestArray Array, class Test>
int find(Array& array, int from, int to, Test test) {
  while (from < to && !test(array.get(from))) ++from;
  return from;
}

// The same, once round the array from `start`, or else the array's size.
template <RequestArray Array, class Test>
int find_round(Array& array, int start, Test test) {
  if (const int index = find(array, start, array.size(), test); index < array.size()) return index;
  const int index = find(array, 0, start, test);
  return index < start ? index : array.size();
}

template <RequestArray Array>
bool any_active(Array& array) {
  return find(array, 0, array.size(), is_active) < array.size();
}

template <RequestArray Array>
bool any_lost(Array& array) {
  const auto is_lost = [](const Request* request) {
    return is_complete(request) && is_disruption(request->status().error);
  };
  return find(array, 0, array.size(), is_lost) < array.size();
}

inline constexpr auto stays_held_up = [](Request* request) {
  return request && request->is_held_up() && request->stays_held_up();
};

// Each search for "any" goes on behind the last one's find, and each lap of the array makes
// progress, so that a request which is always complete starves no other. Progress also comes before
// any long search, which would be in vain if the next message is still in its channel.
template <RequestArray Array>
int find_next_complete(Instance& instance, Array& array, int start) {
  const int nearby_end = start + std::min(array.size() - start, 16);
  const int index = find(array, start, nearby_end, is_complete);
  if (index < nearby_end) return index;
  instance.engine.advance();
  return find_round(array, start, is_complete);
}

template <RequestArray Array>
void deliver_any(Instance& instance, Array& array, int found, int& index, Ending ending) {
  if (found == array.size()) {
    index = undefined;
    instance.point_to_point->bookmarks.forget(array.address(), array.size());
    return set_empty_status(array, 0);
  }
  index = found;
  if (ending == Ending::end)
    instance.point_to_point->bookmarks.set(array.address(), array.size(), found + 1);
  instance.engine.flush();
  deliver_one(array, found, array.get(found), ending);
}

template <RequestArray Array>
void deliver_some(Array& array, int& count, int* indices, Ending ending) {
  Delivery<Array> delivery(array, ending);
  bool some_active = false;
  count = 0;
  for (int index = 0, size = array.size(); index < size; ++index) {
    Request* request = array.get(index);
    some_active |= is_active(request);
    if (!is_complete(request)) continue;
    indices[count++] = index;
    delivery.add(index, *request);
  }
  if (count == 0 && !some_active) count = undefined;
  delivery.finish();
}

// For `shoal why`.
template <RequestArray Array>
struct ActiveRequests final : engine::Awaited {
  explicit ActiveRequests(Array& requests) : array(requests) {}

  [[gnu::cold]] std::vector<const void*> observers() const override {
    std::vector<const void*> active;
    for (int index = 0; index < array.size(); ++index) {
      const Request* const request = array.get(index);
      if (is_active(request)) active.push_back(dynamic_cast<const void*>(request));
    }
    return active;
  }

  Array& array;
};

template <RequestArray Array, class Condition>
void await(Instance& instance, Array& array, Condition done) {
  instance.engine.wait_for<ActiveRequests<Array>>(array, done);
}

}  // namespace detail

// A failed request is thrown as its own error by the forms with one status, and as
// ErrorClass::in_status by the others. Every output is written before that. The engine may be
// holding back a send that counts as complete, so whatever reports one also flushes.

// The array has one request.
template <RequestArray Array>
void wait(Instance& instance, Array& array) {
  Request* request = array.get(0);
  detail::await(instance, array, [&] { return !detail::is_active(request); });
  instance.engine.flush();
  detail::deliver_one(array, 0, request, Ending::end);
}

template <RequestArray Array>
void test(Instance& instance, Array& array, int& flag, Ending ending = Ending::end) {
  Request* request = array.get(0);
  if (detail::is_active(request)) instance.engine.poll();
  flag = !detail::is_active(request);
  if (!flag) return;
  flag = !detail::stays_held_up(request);
  instance.engine.flush();
  detail::deliver_one(array, 0, request, ending);
}

// Once a peer's loss has ended one request, the others may wait for messages that will never be
// sent. So this returns then, and their statuses say ErrorClass::pending.
template <RequestArray Array>
void wait_all(Instance& instance, Array& array) {
  const PointToPointState& state = *instance.point_to_point;
  std::uint64_t losses_seen = 0;
  int waiting_for = 0;
  detail::await(instance, array, [&] {
    waiting_for = detail::find(array, waiting_for, array.size(), detail::is_active);
    if (waiting_for == array.size()) return true;
    return std::exchange(losses_seen, state.losses) != state.losses && detail::any_lost(array);
  });
  instance.engine.flush();
  instance.point_to_point->bookmarks.forget(array.address(), array.size());
  detail::deliver_all(array, Ending::end);
}

// A loop of these stays linear, for each call starts at the request that stopped the last.
template <RequestArray Array>
void test_all(Instance& instance, Array& array, int& flag, Ending ending = Ending::end) {
  PointToPointState& state = *instance.point_to_point;
  instance.engine.advance();
  const int start = state.bookmarks.get(array.address(), array.size());
  const int waiting_for = detail::find_round(array, start, detail::is_active);
  flag = waiting_for == array.size();
  if (!flag) {
    state.bookmarks.set(array.address(), array.size(), waiting_for);
    if (state.losses == 0 || !detail::any_lost(array)) return instance.engine.give_way();
  } else if (state.losses != 0) {
    flag = detail::find(array, 0, array.size(), detail::stays_held_up) == array.size();
  }
  instance.engine.flush();
  state.bookmarks.forget(array.address(), array.size());
  detail::deliver_all(array, ending);
}

// `index` is `undefined` if every request is null or inactive.
template <RequestArray Array>
void wait_any(Instance& instance, Array& array, int& index) {
  const int start = instance.point_to_point->bookmarks.get(array.address(), array.size());
  int found = detail::find_next_complete(instance, array, start);
  if (found == array.size() && detail::any_active(array)) {
    detail::await(instance, array, [&] {
      found = detail::find_round(array, start, detail::is_complete);
      return found < array.size();
    });
  }
  detail::deliver_any(instance, array, found, index, Ending::end);
}

template <RequestArray Array>
void test_any(Instance& instance, Array& array, int& index, int& flag,
              Ending ending = Ending::end) {
  const int start = instance.point_to_point->bookmarks.get(array.address(), array.size());
  const int found = detail::find_next_complete(instance, array, start);
  flag = found < array.size() || !detail::any_active(array);
  index = undefined;
  if (!flag) return instance.engine.give_way();
  flag = found == array.size() || !detail::stays_held_up(array.get(found));
  detail::deliver_any(instance, array, found, index, ending);
}

// `count` is `undefined` if every request is null or inactive.
template <RequestArray Array>
void test_some(Instance& instance, Array& array, int& count, int* indices,
               Ending ending = Ending::end) {
  instance.engine.advance();
  instance.engine.flush();
  instance.point_to_point->bookmarks.forget(array.address(), array.size());
  detail::deliver_some(array, count, indices, ending);
  if (count == 0) instance.engine.give_way();
}

template <RequestArray Array>
void wait_some(Instance& instance, Array& array, int& count, int* indices) {
  test_some(instance, array, count, indices);
  if (count != 0) return;
  detail::await(instance, array, [&] {
    return detail::find(array, 0, array.size(), detail::is_complete) < array.size();
  });
  detail::deliver_some(array, count, indices, Ending::end);
}

}  // namespace shoal::mpi
