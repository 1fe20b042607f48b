#include "runtime/daemon/reaper.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>

#include "runtime/io/child.hpp"

namespace shoal::runtime {
namespace {

using namespace std::chrono_literals;

constexpr auto linger_period = 1s;  // for a rank's helper, such as tee, to finish by itself

}  // namespace

Reaper::Reaper(EventLoop& loop, OnExit on_exit, Callback on_all_gone)
    : on_exit_(std::move(on_exit)), on_all_gone_(std::move(on_all_gone)), timer_(loop) {
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  loop.on_signals({SIGCHLD}, [this](int) { reap(); });
}

void Reaper::signal_groups(int signal) const {
  for (const auto& [leader, adopted] : leaders_) {
    if (adopted) ::kill(-leader, signal);
  }
}

void Reaper::dismiss(pid_t leader) {
  kill(leader);
  leaders_.erase(leader);
}

void Reaper::kill(pid_t leader) const {
  if (leaders_.contains(leader)) ::kill(-leader, SIGKILL);
}

void Reaper::end(int signal) {
  const Stage stage = signal == 0         ? Stage::lingering
                      : signal == SIGKILL ? Stage::killed
                      : signal == SIGTERM ? Stage::terminated
                                          : Stage::interrupted;
  if (stage <= stage_) return;
  spare_detached_ = signal == 0;
  enter(stage, signal);
}

void Reaper::enter(Stage stage, int signal) {
  stage_ = stage;
  timer_.set(stage == Stage::lingering ? linger_period : grace_period, [this] { escalate(); });
  if (signal != 0 && signal != SIGKILL) signal_all(signal);
  reap();
}

void Reaper::escalate() {
  if (stage_ < Stage::terminated) return enter(Stage::terminated, SIGTERM);
  if (stage_ < Stage::killed) return enter(Stage::killed, SIGKILL);
  finish();  // what is left is stuck in the kernel, or belongs to another user
}

void Reaper::reap() {
  int status = 0;
  pid_t pid = 0;
  while ((pid = ::waitpid(-1, &status, WNOHANG)) > 0) {
    if (leaders_.erase(pid)) on_exit_(pid, status);
  }
  if (stage_ == Stage::running || stage_ == Stage::over) return;
  if (pid < 0) return finish();
  // Killing again on each exit catches a process that was forked during the last round.
  if (stage_ == Stage::killed || spare_detached_) {
    if (!signal_all(stage_ == Stage::killed ? SIGKILL : 0)) finish();
  }
}

// False if there is nobody to signal.
bool Reaper::signal_all(int signal) const {
  std::vector<pid_t> targets;
  targets.reserve(leaders_.size());
  for (const auto& [leader, adopted] : leaders_) targets.push_back(-leader);
  const pid_t session = ::getsid(0);
  for (const Descendant& process : descendants_of(::getpid())) {
    if (leaders_.contains(process.group)) continue;
    if (!spare_detached_ || process.session == session) targets.push_back(process.pid);
  }
  for (const pid_t target : targets) ::kill(target, signal);
  // A stopped process acts on no other signal but SIGKILL.
  if (signal != 0 && signal != SIGKILL) {
    for (const pid_t target : targets) ::kill(target, SIGCONT);
  }
  return !targets.empty();
}

void Reaper::finish() {
  stage_ = Stage::over;
  timer_.cancel();
  on_all_gone_();
}

}  // namespace shoal::runtime
