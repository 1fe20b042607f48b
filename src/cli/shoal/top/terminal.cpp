#include "cli/shoal/top/terminal.hpp"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <clocale>

#include "base/error.hpp"

#define NCURSES_NOMACROS
#include <curses.h>

namespace shoal::cli {
namespace {

bool has_hung_up() {
  pollfd input{STDIN_FILENO, 0, 0};
  return ::poll(&input, 1, 0) > 0;
}

}  // namespace

FullScreen::FullScreen() {
  std::setlocale(LC_CTYPE, "");
  session_ = ::newterm(nullptr, stdout, stdin);
  if (!session_) {
    fail(ErrorClass::other, "TERM names no known terminal; set it to xterm, or use --once");
  }
  ::cbreak();
  ::noecho();
  ::keypad(stdscr, true);
  ::curs_set(0);
}

FullScreen::~FullScreen() {
  ::endwin();
  ::delscreen(session_);
}

void FullScreen::measure(View& view) const {
  view.columns = COLS;
  view.lines = LINES;
}

void FullScreen::draw(const Screen& contents) {
  ::erase();
  int row = 0;
  for (const ScreenLine& line : contents.lines) {
    ::mvaddstr(row, 0, line.words.c_str());
    if (line.is_heading) ::mvchgat(row, 0, -1, A_REVERSE, 0, nullptr);
    ++row;
  }
  ::refresh();
}

FullScreen::Key FullScreen::await_key(Instant deadline) {
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
  ::timeout(static_cast<int>(std::max<std::int64_t>(left.count(), 0)));
  switch (::getch()) {
    case 'q': return Key::quit;
    case 'k':
    case KEY_UP: return Key::up;
    case 'j':
    case KEY_DOWN: return Key::down;
    case KEY_PPAGE: return Key::page_up;
    case ' ':
    case KEY_NPAGE: return Key::page_down;
    case KEY_HOME: return Key::first;
    case KEY_END: return Key::last;
    case 's': return Key::sort;
    case 'h': return Key::hosts;
    case '\t': return Key::next_job;
    default: return has_hung_up() ? Key::quit : Key::none;
  }
}

}  // namespace shoal::cli
