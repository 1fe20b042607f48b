// Simulated time, and all that happens by and by: messages between coordinator, daemons and ranks,
// and the ends of work that takes a while. A line keeps its order, and nothing else does.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "base/clock.hpp"
#include "chance.hpp"
#include "meter.hpp"

namespace shoal::sim {

class Post {
 public:
  using Event = std::function<void()>;
  static constexpr Instant start{std::chrono::hours(1)};

  explicit Post(Chance& chance) : chance_(chance) {}

  void soon(Event event) {
    const Charge nobodys(nullptr);
    due_.push_back(std::move(event));
  }
  void at(Instant when, Event event) { later_.emplace(when, std::move(event)); }
  void after(Duration delay, Event event) { at(now + delay, std::move(event)); }

  Instant next_due() const {
    if (!due_.empty()) return {};
    return later_.empty() ? Instant::max() : later_.begin()->first;
  }
  // Lets one of the events that are due happen.
  void deliver_one() {
    while (!later_.empty() && later_.begin()->first <= now) {
      soon(std::move(later_.extract(later_.begin()).mapped()));
    }
    if (due_.empty()) return;
    std::swap(due_[chance_.below(due_.size())], due_.back());
    const Event event = std::move(due_.back());
    due_.pop_back();
    event();
  }

  Instant now = start;

 private:
  Chance& chance_;
  std::vector<Event> due_;
  std::multimap<Instant, Event> later_;
};

// One direction of a stream socket.
template <class Message>
class Line {
 public:
  // It gets nothing at the end.
  using Reader = std::function<void(std::optional<Message>)>;

  explicit Line(Post& post) : post_(post) {}
  Line(const Line&) = delete;

  // False once it is shut.
  bool send(Message message) {
    if (!shut_) push(std::move(message));
    return !shut_;
  }
  void shut() {
    if (!std::exchange(shut_, true)) push(std::nullopt);
  }
  // From the reader's side, so that the end comes at once.
  void abort() {
    queue_.assign(1, std::nullopt);
    shut_ = true;
    stalled_until_ = {};
    pump_soon();
  }
  // With no reader, messages wait.
  void read_with(Reader reader) {
    reader_ = std::move(reader);
    pump_soon();
  }
  // Reads all that has been written, at once.
  void catch_up() {
    const Reader reader = std::exchange(reader_, {});
    for (std::optional<Message>& message : std::exchange(queue_, {})) reader(std::move(message));
  }
  void stall(Instant until) { stalled_until_ = std::max(stalled_until_, until); }

 private:
  void push(std::optional<Message> message) {
    queue_.push_back(std::move(message));
    pump_soon();
  }
  void pump_soon() {
    if (reader_ && !queue_.empty() && !std::exchange(pumping_, true)) {
      post_.soon([this] { pump(); });
    }
  }
  void pump() {
    pumping_ = false;
    if (!reader_ || queue_.empty()) return;
    if (post_.now < stalled_until_) return post_.at(stalled_until_, [this] { pump_soon(); });
    std::optional<Message> message = std::move(queue_.front());
    queue_.pop_front();
    pump_soon();
    const Reader reader = reader_;
    reader(std::move(message));
  }

  Post& post_;
  std::deque<std::optional<Message>> queue_;
  Reader reader_;
  Instant stalled_until_;
  bool shut_ = false;
  bool pumping_ = false;
};

}  // namespace shoal::sim
