#include "runtime/io/worker.hpp"

#include <fcntl.h>
#include <sys/eventfd.h>

#include <condition_variable>
#include <mutex>
#include <thread>

#include "base/error.hpp"
#include "base/signals.hpp"

namespace shoal::runtime {

struct Worker::Shared {
  void serve() {
    std::unique_lock lock(mutex);
    for (;;) {
      wake.wait(lock, [this] { return task || dismissed; });
      if (dismissed) return;
      const Callback due = std::exchange(task, nullptr);
      lock.unlock();
      due();
      lock.lock();
      ::eventfd_write(finished.get(), 1);
    }
  }

  std::mutex mutex;
  std::condition_variable wake;
  Callback task;
  bool dismissed = false;
  Fd finished;
};

Worker::~Worker() {
  if (!shared_) return;
  const std::lock_guard lock(shared_->mutex);
  shared_->dismissed = true;
  shared_->wake.notify_one();
}

void Worker::run(Callback task, Callback then) {
  if (!shared_) start_thread();
  busy_ = true;
  finished_->when_readable([this, then = std::move(then)] {
    {
      const std::lock_guard lock(shared_->mutex);  // makes the task's results visible
      eventfd_t count = 0;
      ::eventfd_read(finished_->get(), &count);
    }
    busy_ = false;
    then();
  });
  const std::lock_guard lock(shared_->mutex);
  shared_->task = std::move(task);
  shared_->wake.notify_one();
}

void Worker::start_thread() {
  shared_ = std::make_shared<Shared>();
  shared_->finished.reset(::eventfd(0, EFD_CLOEXEC));
  Fd watched(shared_->finished ? ::fcntl(shared_->finished.get(), F_DUPFD_CLOEXEC, 0) : -1);
  if (!watched) fail_with_errno("cannot make an event descriptor");
  finished_.emplace(loop_, std::move(watched));

  const AllSignalsBlocked blocked;
  std::thread([shared = shared_] { shared->serve(); }).detach();
}

}  // namespace shoal::runtime
