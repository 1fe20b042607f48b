#include "transport/poller.hpp"

#include <sys/epoll.h>

#include <array>

#include "base/error.hpp"

namespace shoal::transport {

Poller::Poller() : epoll_(::epoll_create1(EPOLL_CLOEXEC)) {
  if (!epoll_) fail_with_errno("cannot make an epoll set");
}

void Poller::add(int descriptor, std::uint32_t events, Watcher* watcher) {
  epoll_event event{.events = events | EPOLLET, .data = {.ptr = watcher}};
  if (::epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, descriptor, &event) != 0) {
    fail_with_errno("cannot watch a socket");
  }
}

void Poller::remove(int descriptor) noexcept {
  ::epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, descriptor, nullptr);
}

void Poller::collect() {
  constexpr int batch = 64;
  std::array<epoll_event, batch> events;
  for (int count = batch; count == batch;) {
    count = ::epoll_wait(epoll_.get(), events.data(), batch, 0);
    for (int i = 0; i < count; ++i) {
      if (auto* watcher = static_cast<Watcher*>(events[i].data.ptr)) {
        watcher->notice(events[i].events);
      }
    }
  }
}

}  // namespace shoal::transport
