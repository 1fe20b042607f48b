// Opening and closing epochs. A call that opens one waits until the target is ready, so an
// operation can always be carried out at once. Only MPI_Win_lock_all puts that off, to the first
// operation at each target: a rank must not have to talk to all others.
#include <algorithm>
#include <atomic>

#include "mpi/coll/collectives.hpp"
#include "mpi/comm/exchange.hpp"
#include "mpi/rma/window.hpp"

namespace shoal::mpi::rma {
namespace {

using Epoch = Target::Epoch;

constexpr std::uint32_t flushes_per_poll = 256;

SideChannel posts_of(const Communicator& comm) {
  return {comm, Traffic::point_to_point, static_cast<int>(Tag::post)};
}

}  // namespace

void Window::require_passive_epoch() const {
  if (!has_passive_epoch() && null_locks_ == 0)
    fail(ErrorClass::rma_sync, "the window is not locked");
}

void Window::require_no_access_epoch(bool locks_may_be_held) const {
  const char* const opener = fence_used_                        ? "MPI_Win_fence"
                             : access_group_                    ? "MPI_Win_start"
                             : locked_all_                      ? "MPI_Win_lock_all"
                             : locks_ > 0 && !locks_may_be_held ? "MPI_Win_lock"
                                                                : nullptr;
  if (opener) fail(ErrorClass::rma_sync, "the epoch that {} opened is still open", opener);
}

void Window::require_no_exposure_epoch() const {
  if (exposure_group_)
    fail(ErrorClass::rma_sync, "the epoch that MPI_Win_post opened is still open");
}

void Window::require_no_epoch() const {
  require_no_access_epoch();
  require_no_exposure_epoch();
}

void Window::open_epoch_at(Target& at) {
  // Another thread may be taking the lock.
  comm_->engine().wait_until([&] { return at.epoch != Epoch::locking; });
  if (at.epoch == Epoch::locked) return;
  // This rank holds other locks of the epoch, so to queue behind one who waits could close a cycle.
  if (locked_all_) return take_lock(at, LockType::shared, *locked_all_, true);
  if (!fenced_) {
    fail(ErrorClass::rma_sync,
         "no epoch is open for that target: call MPI_Win_fence, MPI_Win_start or MPI_Win_lock "
         "first");
  }
  fence_used_ = true;
}

void Window::flush_each() {
  for (Target* at : addressed_) at->start_flush();
  for_each_target([](Target& at) { at.finish_flush(); });
}

// Loads and stores make no progress, and a program may spin on them while others wait for this
// rank.
inline void Window::let_others_on() {
  // No later load may pass what was stored.
  if (std::exchange(has_stored_, false)) std::atomic_thread_fence(std::memory_order_seq_cst);
  if (comm_->instance().crowded || ++flushes_ % flushes_per_poll == 0) comm_->engine().poll();
}

// Active targets.

void Window::fence(Asserted asserted) {
  fence_used_ = false;
  require_no_epoch();
  fenced_ = !asserted.no_succeed;
  flush_and_meet();
}

// An error here must not leave the others waiting.
void Window::flush_and_meet() {
  try {
    flush_each();
  } catch (const Error&) {
    coll::barrier(coll::Form::blocking, *comm_);
    throw;
  }
  coll::barrier(coll::Form::blocking, *comm_);
}

std::vector<int> Window::ranks_of(const Group& group) const {
  std::vector<int> ranks(group.size());
  for (int index = 0; index < group.size(); ++index) {
    ranks[index] = comm_->group().rank_of(group[index]);
    if (ranks[index] == undefined) {
      fail(ErrorClass::group, "rank {} of the group is not a member of the window", index);
    }
  }
  return ranks;
}

void Window::post(const Group& origins, Asserted asserted) {
  require_no_exposure_epoch();
  const std::vector<int> ranks = ranks_of(origins);
  exposure_group_ = ranks;
  if (asserted.no_check) return;
  for (const int origin : ranks) server_->announce_post(origin);
  comm_->engine().flush();
}

void Window::start(const Group& targets, Asserted asserted) {
  require_no_access_epoch();
  const std::vector<int> ranks = ranks_of(targets);
  for (const int rank : ranks) {
    if (!asserted.no_check && !posts_of(*comm_).receive(rank)) {
      fail(ErrorClass::proc_failed, "rank {} of the window has failed or left the job", rank);
    }
  }
  for (const int rank : ranks) {
    target(rank).note_post();
    target(rank).epoch = Epoch::started;
  }
  access_group_ = ranks;
  fenced_ = false;
}

void Window::complete() {
  if (!access_group_) fail(ErrorClass::rma_sync, "MPI_Win_start has not been called");
  access_group_.reset();
  for_each_target([](Target& at) {
    if (at.epoch != Epoch::started) return;
    at.epoch = Epoch::none;
    at.end_access();
  });
  comm_->engine().flush();
}

bool Window::is_exposure_over() {
  if (!exposure_group_) fail(ErrorClass::rma_sync, "MPI_Win_post has not been called");
  if (server_->completions >= std::ssize(*exposure_group_)) {
    server_->completions = 0;
    exposure_group_.reset();
    return true;
  }
  for (const int origin : *exposure_group_) {
    if (!engine::Engine::is_gone(comm_->peer(origin))) continue;
    exposure_group_.reset();
    fail(ErrorClass::proc_failed, "rank {} of the window has failed or left the job", origin);
  }
  return false;
}

void Window::wait() {
  comm_->engine().wait_until([&] { return is_exposure_over(); });
}

bool Window::test() {
  comm_->engine().poll();
  return is_exposure_over();
}

// Passive targets.

void Window::take_lock(Target& at, LockType type, Asserted asserted, bool passes_queue) {
  const bool needed = !asserted.no_check;
  fenced_ = false;
  at.epoch = Epoch::locking;
  at.held.reset();
  try {
    if (needed) at.lock(type, passes_queue);
  } catch (const Error&) {
    at.epoch = Epoch::none;
    comm_->engine().notify();
    throw;
  }
  if (needed) at.held = type;
  at.epoch = Epoch::locked;
  comm_->engine().notify();
}

void Window::lock(LockType type, int rank, Asserted asserted) {
  require_no_access_epoch(true);
  if (rank == proc_null) {
    ++null_locks_;
    return;
  }
  Target& at = target(rank);
  if (at.epoch != Epoch::none) fail(ErrorClass::rma_sync, "rank {} is locked already", rank);
  take_lock(at, type, asserted);
  ++locks_;
}

void Window::unlock(int rank) {
  if (rank == proc_null) {
    null_locks_ -= null_locks_ > 0;
    return;
  }
  Target& at = target(rank);
  if (at.epoch != Epoch::locked || locked_all_) {
    fail(ErrorClass::rma_sync, "MPI_Win_lock has not been called for rank {}", rank);
  }
  at.epoch = Epoch::none;
  --locks_;
  if (at.held) at.start_unlock(*at.held);
  at.finish_flush();
  let_others_on();
}

// The program may use loads and stores on what it can reach, so that is locked at once.
void Window::lock_all(Asserted asserted) {
  require_no_access_epoch();
  locked_all_ = asserted;
  if (flavor_ != Flavor::shared)
    return take_lock(target(comm_->rank()), LockType::shared, asserted);
  for (int rank = 0; rank < comm_->size(); ++rank) {
    take_lock(target(rank), LockType::shared, asserted);
  }
}

void Window::unlock_all() {
  if (!locked_all_) fail(ErrorClass::rma_sync, "MPI_Win_lock_all has not been called");
  locked_all_.reset();
  for_each_target([](Target& at) {
    if (std::exchange(at.epoch, Epoch::none) == Epoch::locked && at.held) at.start_unlock(*at.held);
  });
  flush_each();
  let_others_on();
}

inline Target& Window::locked_target(int rank) {
  Target& at = target(rank);
  if (at.epoch != Epoch::locked && !locked_all_) {
    fail(ErrorClass::rma_sync, "rank {} is not locked", rank);
  }
  return at;
}

void Window::flush(int rank) {
  if (rank == proc_null) return;
  Target& at = locked_target(rank);
  if (at.needs_flush()) {
    at.start_flush();
    at.finish_flush();
  }
  let_others_on();
}

void Window::flush_local(int rank) {
  if (rank == proc_null) return;
  locked_target(rank).complete_locally();
  let_others_on();
}

void Window::flush_all() {
  require_passive_epoch();
  flush_each();
  let_others_on();
}

void Window::flush_local_all() {
  require_passive_epoch();
  for_each_target([](Target& at) { at.complete_locally(); });
  let_others_on();
}

// A program that calls this is likely to be waiting for another rank's operation.
void Window::sync() {
  comm_->engine().poll();
  std::atomic_thread_fence(std::memory_order_seq_cst);
}

}  // namespace shoal::mpi::rma
