// Descriptors that a program waits on: eventfd, timerfd, signalfd and epoll sets.
#pragma once

#include <sys/epoll.h>

#include <csignal>
#include <ctime>

#include "image/belongings/descriptors.hpp"

namespace shoal::image {

class EventSources {
 public:
  explicit EventSources(Arena& arena)
      : info_(&arena),
        counters_(&arena),
        timers_(&arena),
        signal_queues_(&arena),
        sets_(&arena),
        watches_(&arena) {}

  bool record(const Descriptors& descriptors, Obstacles& obstacles);

  bool restore(Obstacles& obstacles) const;
  // Once every descriptor is in its place.
  bool restore_watches(Obstacles& obstacles) const;
  void start_timers() const;

 private:
  struct Counter {
    const Descriptor* descriptor;
    std::uint64_t count;
    bool semaphore;
  };
  struct Timer {
    const Descriptor* descriptor;
    clockid_t clock;
    int flags;
    itimerspec setting;
    std::uint64_t unread_ticks;
  };
  struct SignalQueue {
    const Descriptor* descriptor;
    std::uint64_t mask;
  };
  struct Watch {
    const Descriptor* set;
    int number;
    epoll_event event;
  };

  bool record_counter(const Descriptor& counter);
  bool record_timer(const Descriptor& timer);
  bool record_signal_queue(const Descriptor& queue);
  bool record_set(const Descriptor& set, const Descriptors& descriptors, Obstacles& obstacles);

  std::pmr::string info_;
  std::pmr::vector<Counter> counters_;
  std::pmr::vector<Timer> timers_;
  std::pmr::vector<SignalQueue> signal_queues_;
  std::pmr::vector<const Descriptor*> sets_;
  std::pmr::vector<Watch> watches_;
};

}  // namespace shoal::image
