#include "runtime/io/event_loop.hpp"

#include <poll.h>

#include <asio/io_context.hpp>
#include <asio/posix/stream_descriptor.hpp>
#include <asio/signal_set.hpp>
#include <asio/steady_timer.hpp>
#include <csignal>
#include <list>

namespace shoal::runtime {
namespace {

struct SignalWatch {
  SignalWatch(asio::io_context& context, std::function<void(int)> on_signal)
      : set(context), handler(std::move(on_signal)) {}

  void wait() {
    set.async_wait([this](const asio::error_code& error, int number) {
      if (error) return;
      wait();
      handler(number);
    });
  }

  asio::signal_set set;
  std::function<void(int)> handler;
};

}  // namespace

struct EventLoop::Parts {
  asio::io_context context{1};
  std::list<SignalWatch> signals;
};

EventLoop::EventLoop() : parts_(std::make_unique<Parts>()) {}
EventLoop::~EventLoop() = default;

void EventLoop::run() { parts_->context.run(); }
void EventLoop::stop() { parts_->context.stop(); }

void EventLoop::on_signals(const std::vector<int>& numbers, std::function<void(int)> handler) {
  SignalWatch& watch = parts_->signals.emplace_back(parts_->context, std::move(handler));
  sigset_t mask;
  ::sigemptyset(&mask);
  for (const int number : numbers) {
    watch.set.add(number);
    ::sigaddset(&mask, number);
  }
  ::pthread_sigmask(SIG_UNBLOCK, &mask, nullptr);
  watch.wait();
}

struct Timer::Parts {
  explicit Parts(asio::io_context& context) : timer(context) {}

  asio::steady_timer timer;
  std::uint64_t generation = 0;  // Asio cannot cancel a wait that has already expired
};

Timer::Timer(EventLoop& loop) : parts_(std::make_shared<Parts>(loop.parts_->context)) {}
Timer::~Timer() = default;

void Timer::set(Clock::duration delay, Callback callback) {
  parts_->timer.expires_after(delay);
  parts_->timer.async_wait([weak = std::weak_ptr(parts_), generation = ++parts_->generation,
                            callback = std::move(callback)](const asio::error_code&) {
    const auto parts = weak.lock();
    if (parts && parts->generation == generation) callback();
  });
}

void Timer::cancel() {
  ++parts_->generation;
  parts_->timer.cancel();
}

struct Descriptor::Parts : std::enable_shared_from_this<Parts> {
  using Stream = asio::posix::stream_descriptor;

  explicit Parts(asio::io_context& context) : stream(context) {}

  void wait(Stream::wait_type type, Callback Parts::*slot, Callback callback) {
    if (std::exchange(this->*slot, std::move(callback))) return;
    stream.async_wait(type, [weak = weak_from_this(), type, slot](const asio::error_code& error) {
      Callback due;
      if (const auto parts = weak.lock()) {
        due.swap((*parts).*slot);
        if (due && !error && !parts->is_ready(type)) return parts->wait(type, slot, std::move(due));
      }
      if (due) due();
    });
  }

  // Asio may pass on an event that was meant for a descriptor which has just been closed.
  bool is_ready(Stream::wait_type type) {
    pollfd watch{stream.native_handle(), type == Stream::wait_read ? short{POLLIN} : short{POLLOUT},
                 0};
    return ::poll(&watch, 1, 0) > 0;
  }

  Stream stream;
  Callback on_readable;
  Callback on_writable;
};

Descriptor::Descriptor(EventLoop& loop, Fd fd)
    : parts_(std::make_shared<Parts>(loop.parts_->context)) {
  parts_->stream.assign(fd.get());
  fd.release();
  parts_->stream.native_non_blocking(true);
}
Descriptor::~Descriptor() = default;

int Descriptor::get() const { return parts_->stream.native_handle(); }

Fd Descriptor::release() {
  parts_->on_readable = parts_->on_writable = nullptr;
  return Fd(parts_->stream.release());
}

void Descriptor::when_readable(Callback callback) {
  parts_->wait(Parts::Stream::wait_read, &Parts::on_readable, std::move(callback));
}

void Descriptor::when_writable(Callback callback) {
  parts_->wait(Parts::Stream::wait_write, &Parts::on_writable, std::move(callback));
}

}  // namespace shoal::runtime
