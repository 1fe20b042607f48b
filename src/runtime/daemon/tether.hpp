// A daemon's end of image/tether.hpp.
#pragma once

#include <string>

#include "image/tether.hpp"
#include "runtime/io/event_loop.hpp"

namespace shoal::runtime {

class Tether {
 public:
  using OnWord = std::function<void(const image::TetherMessage& message, const std::string& words)>;

  // Either callback may destroy the tether. `on_closed` also follows a text over the limit.
  Tether(EventLoop& loop, Fd socket, OnWord on_word, Callback on_closed);
  ~Tether();

  // The socket has room for all the words that a daemon says. A failure shows when reading.
  void say(image::Word word);
  // Delivers now what has already arrived.
  void catch_up();
  Fd release();

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace shoal::runtime
