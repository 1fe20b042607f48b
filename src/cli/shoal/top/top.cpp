// `shoal top`.
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "base/text.hpp"
#include "cli/shoal/commands.hpp"
#include "cli/shoal/output.hpp"
#include "cli/shoal/session.hpp"
#include "cli/shoal/top/rates.hpp"
#include "cli/shoal/top/terminal.hpp"

namespace shoal::cli {
namespace {

using Key = FullScreen::Key;

// So that the first rates come soon.
constexpr std::chrono::milliseconds first_interval(300);

// The id of the job that `shoal ps` lists after this one, or else of the first; or empty.
std::string job_after(const std::string& id) {
  std::vector<std::string> ids;
  for (const Json& job : describe_jobs(true)) {
    if (job.at("state") != "unresponsive") ids.push_back(job.at("id"));
  }
  auto next = std::ranges::find(ids, id);
  if (next == ids.end() || ++next == ids.end()) next = ids.begin();
  return ids.empty() ? "" : *next;
}

Json metered_status(const std::string& job, const Json& earlier) {
  Session session(job, earlier.is_null() ? Search{} : Search{.patience = {}});
  Json status = session.exchange({{"command", "status"}, {"metered", true}});
  status.at("job").update(session.job());
  return with_rates(std::move(status), earlier);
}

// Another job may take the name meanwhile, so it goes by the id.
Json next_status(const Json& status) { return metered_status(status["job"]["id"], status); }

void steer(View& view, Key key, const Screen& screen) {
  std::size_t& row = view.first_row = screen.first_row;
  switch (key) {
    case Key::up: row -= std::min<std::size_t>(row, 1); break;
    case Key::down: ++row; break;
    case Key::page_up: row -= std::min(row, screen.page_rows); break;
    case Key::page_down: row += screen.page_rows; break;
    case Key::last: row = SIZE_MAX; break;
    case Key::none: break;
    default: row = 0;
  }
  if (key == Key::hosts) view.only_hosts = !view.only_hosts;
  if (key == Key::sort) view.order = View::Order{(static_cast<int>(view.order) + 1) % View::orders};
}

void watch(Json& status, Duration interval) {
  FullScreen terminal;
  View view;
  Instant due = Clock::now() + first_interval;
  for (;;) {
    terminal.measure(view);
    const Screen screen = lay_out(status, view);
    terminal.draw(screen);
    const Key key = terminal.await_key(due);
    if (key == Key::quit) return;
    steer(view, key, screen);
    if (const std::string next = key == Key::next_job ? job_after(status["job"]["id"]) : "";
        !next.empty()) {
      status = metered_status(next, nullptr);
      due = Clock::now() + first_interval;
    } else if (Clock::now() >= due) {
      status = next_status(status);
      due = Clock::now() + interval;
    }
  }
}

}  // namespace

void show_top(const Invocation& invocation) {
  const std::string job = invocation.job.empty() ? job_after("") : invocation.job;
  if (job.empty()) {
    throw Failure("no-job", {"you have no job running; start one with `mpiexec ... &`"});
  }
  Json status = metered_status(job, nullptr);
  if (invocation.once || invocation.json || !::isatty(STDIN_FILENO) || !::isatty(STDOUT_FILENO)) {
    std::this_thread::sleep_for(invocation.interval);
    status = next_status(status);
    if (invocation.json) return print_success(invocation, std::move(status));
    std::string lines;
    View unbounded;
    unbounded.columns = SIZE_MAX;
    for (const ScreenLine& line : lay_out(status, unbounded).lines) lines += line.words + '\n';
    return print(lines);
  }
  try {
    watch(status, invocation.interval);
  } catch (const Failure& failure) {
    if (failure.kind != "no-job" && failure.causes.front() != "the job has ended") throw;
    print(text("{} has ended\n", field_text(status["job"], "name")));
  }
}

}  // namespace shoal::cli
