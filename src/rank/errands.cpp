#include "rank/errands.hpp"

#include <pthread.h>
#include <sys/eventfd.h>

#include <condition_variable>
#include <deque>
#include <mutex>
#include <utility>

#include "base/error.hpp"
#include "base/signals.hpp"

namespace shoal::rank {

Bell::Bell() : event_(::eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)) {
  if (!event_) fail_with_errno("cannot make an event descriptor");
}

void Bell::ring() const { ::eventfd_write(event_.get(), 1); }

void Bell::silence() const {
  eventfd_t rings = 0;
  ::eventfd_read(event_.get(), &rings);
}

std::thread start_thread(const char* name, std::function<void()> body) {
  const AllSignalsBlocked blocked;
  return std::thread([name, body = std::move(body)] {
    ::pthread_setname_np(::pthread_self(), name);
    body();
  });
}

struct Errands::Shared {
  struct Entry {
    Task errand;
    Task then;
  };

  std::shared_ptr<const Bell> bell;
  std::mutex mutex;
  std::condition_variable changed;
  std::deque<Entry> waiting;  // the first may be running
  std::deque<Task> finished;
  bool closing = false;
};

Errands::Errands(const char* thread_name, std::shared_ptr<const Bell> bell)
    : thread_name_(thread_name), shared_(std::make_shared<Shared>()) {
  shared_->bell = std::move(bell);
}

Errands::~Errands() {
  if (!thread_.joinable()) return;
  std::unique_lock lock(shared_->mutex);
  shared_->closing = true;
  shared_->changed.notify_one();
  const bool busy = !shared_->waiting.empty();
  lock.unlock();
  if (busy) {
    thread_.detach();
  } else {
    thread_.join();
  }
}

void Errands::add(Task errand, Task then) {
  if (!thread_.joinable()) thread_ = start_thread(thread_name_, [held = shared_] { run(*held); });
  const std::lock_guard lock(shared_->mutex);
  shared_->waiting.push_back({std::move(errand), std::move(then)});
  shared_->changed.notify_one();
}

void Errands::collect() {
  std::unique_lock lock(shared_->mutex);
  const std::deque<Task> finished = std::exchange(shared_->finished, {});
  lock.unlock();
  for (const Task& then : finished) then();
}

void Errands::run(Shared& shared) {
  for (std::unique_lock lock(shared.mutex);;) {
    shared.changed.wait(lock, [&] { return shared.closing || !shared.waiting.empty(); });
    if (shared.closing) return;
    Task errand = std::move(shared.waiting.front().errand);
    lock.unlock();
    std::exchange(errand, nullptr)();
    lock.lock();
    shared.finished.push_back(std::move(shared.waiting.front().then));
    shared.waiting.pop_front();
    shared.bell->ring();
  }
}

}  // namespace shoal::rank
