#include "shim/time_limit.hpp"

#include <algorithm>

#include "shim/clocks.hpp"

namespace shoal::shim {
namespace {

constexpr long nanoseconds_in_millisecond = 1'000'000;

constinit thread_local TimeLimit::Wait current_wait;
constinit thread_local timespec kernels_limit{};

void refresh_limit() {
  const TimeLimit::Wait& wait = current_wait;
  if (wait.call == SystemCall::unknown) return;
  within_one_epoch([&] {
    kernels_limit = wait.is_span ? difference(wait.deadline, now(wait.clock))
                                 : on_host(wait.clock, wait.deadline);
  });
}

}  // namespace

TimeLimit::TimeLimit(const Wait& wait) : outer_(current_wait) {
  current_wait = wait;
  if (wait.milliseconds_argument == 0) refresh_limit();
}

TimeLimit::~TimeLimit() {
  current_wait = outer_;
  refresh_limit();
}

TimeLimit TimeLimit::at(long call, clockid_t clock, timespec deadline) {
  return TimeLimit({.call = call, .clock = clock, .deadline = deadline});
}

TimeLimit TimeLimit::after(long call, timespec span) {
  return TimeLimit({.call = call, .is_span = true, .deadline = sum(now(CLOCK_MONOTONIC), span)});
}

TimeLimit TimeLimit::after_milliseconds(long call, int argument, const void* buffer, int span) {
  const timespec length{span / 1000, span % 1000 * nanoseconds_in_millisecond};
  return TimeLimit({.call = call,
                    .is_span = true,
                    .milliseconds_argument = argument,
                    .buffer = buffer,
                    .deadline = sum(now(CLOCK_MONOTONIC), length)});
}

const timespec* TimeLimit::for_kernel() const { return &kernels_limit; }

void TimeLimit::update(SystemCall* call) {
  refresh_limit();
  const Wait& wait = current_wait;
  if (!call || wait.call == SystemCall::unknown) return;
  if (call->number != SystemCall::unknown && call->number != wait.call) return;
  auto& arguments = call->arguments;
  if (const int place = wait.milliseconds_argument; place == 0) {
    const auto limit = reinterpret_cast<long>(&kernels_limit);
    if (std::ranges::find(arguments, limit) != arguments.end()) call->number = wait.call;
  } else if (arguments[place - 2] == reinterpret_cast<long>(wait.buffer) &&
             static_cast<int>(arguments[place]) > 0) {
    call->number = wait.call;
    arguments[place] =
        kernels_limit.tv_sec * 1000 +
        (kernels_limit.tv_nsec + nanoseconds_in_millisecond - 1) / nanoseconds_in_millisecond;
  }
}

}  // namespace shoal::shim
