// An edge-triggered epoll set that notes its events in the objects that watch it.
#pragma once

#include <cstdint>

#include "base/fd.hpp"

namespace shoal::transport {

class Watcher {
 public:
  virtual void notice(std::uint32_t events) = 0;

 protected:
  ~Watcher() = default;
};

class Poller {
 public:
  Poller();

  // Readable while there are events to collect.
  int descriptor() const { return epoll_.get(); }

  void add(int descriptor, std::uint32_t events, Watcher* watcher);
  // Closing is not enough: a child that the program forked may hold a copy of the descriptor.
  void remove(int descriptor) noexcept;

  // Does not block.
  void collect();

 private:
  Fd epoll_;
};

}  // namespace shoal::transport
