// The whole terminal, for as long as the object exists. A signal that ends the command restores it.
#pragma once

#include "base/clock.hpp"
#include "cli/shoal/top/screen.hpp"

struct screen;

namespace shoal::cli {

class FullScreen {
 public:
  enum class Key { none, quit, up, down, page_up, page_down, first, last, sort, hosts, next_job };

  // Throws an Error if TERM names no known terminal.
  FullScreen();
  FullScreen(const FullScreen&) = delete;
  ~FullScreen();

  void measure(View& view) const;
  void draw(const Screen& contents);
  // It also returns when the terminal is resized.
  Key await_key(Instant deadline);

 private:
  ::screen* session_ = nullptr;
};

}  // namespace shoal::cli
