// The commands that change a job.
#include <sys/signalfd.h>

#include <csignal>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/shoal/commands.hpp"
#include "cli/shoal/output.hpp"
#include "cli/shoal/release.hpp"
#include "cli/shoal/requests.hpp"
#include "cli/shoal/session.hpp"
#include "runtime/io/blocking.hpp"

namespace shoal::cli {
namespace {

// mpiexec may stay for as long as a reader of its output likes.
constexpr std::chrono::seconds stopped_job_patience(10);

// While it exists, the signals that would end the command make a descriptor readable.
class Interruption {
 public:
  Interruption() {
    sigset_t signals;
    ::sigemptyset(&signals);
    for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
      struct sigaction action {};
      ::sigaction(number, nullptr, &action);
      if (action.sa_handler != SIG_IGN) ::sigaddset(&signals, number);
    }
    descriptor_.reset(::signalfd(-1, &signals, SFD_CLOEXEC));
    if (!descriptor_) fail_with_errno("cannot watch for signals");
    ::sigprocmask(SIG_BLOCK, &signals, &old_mask_);
  }
  ~Interruption() { ::sigprocmask(SIG_SETMASK, &old_mask_, nullptr); }

  int descriptor() const { return descriptor_.get(); }
  int take_signal() {
    signalfd_siginfo signal{};
    runtime::read_exactly(descriptor_.get(), &signal, sizeof signal);
    return static_cast<int>(signal.ssi_signo);
  }

 private:
  Fd descriptor_;
  sigset_t old_mask_{};
};

// A line for each step if it was asked for, or else one changing line on a terminal.
class ProgressDisplay {
 public:
  explicit ProgressDisplay(const Invocation& invocation)
      : invocation_(invocation), in_place_(!invocation.progress && ::isatty(STDERR_FILENO)) {}
  ~ProgressDisplay() {
    if (drawn_) write("\r\x1b[K");
  }

  void take(const std::string& type, const Json& fields) {
    if (type == "queued" && fields.value("ahead", 0U) > 0) {
      draw("behind " + counted(fields["ahead"], "other operation"));
    }
    if (type != "progress") return;
    const std::string step = field_text(fields, "step");
    const auto bytes = fields.value("bytes", std::uint64_t{0});
    draw(bytes == 0 ? step : text("{} ({})", step, size_text(bytes)));
    if (!invocation_.progress || std::exchange(step_, step) == step) return;
    write(invocation_.json
              ? json_text({{"command", invocation_.command}, {"step", step}, {"bytes", bytes}})
              : text("{}: {}\n", invocation_.command, step));
  }

 private:
  void draw(const std::string& words) {
    if (!in_place_) return;
    drawn_ = true;
    write(text("\r{}: {}\x1b[K", invocation_.command, words));
  }
  static void write(std::string_view bytes) { runtime::write_all(STDERR_FILENO, bytes); }

  const Invocation& invocation_;
  const bool in_place_;
  bool drawn_ = false;
  std::string step_;
};

Json carry_out(const Invocation& invocation, Session& session) {
  Interruption interruption;
  ProgressDisplay display(invocation);
  session.ask(request_for(invocation));
  Json result = session.await_result(
      [&](const std::string& type, const Json& fields) { display.take(type, fields); },
      interruption.descriptor());
  if (!result.is_null()) return result;
  throw Failure("interrupted",
                {text("interrupted; the {} goes on, and `shoal events {}` shows how it ends",
                      invocation.command == "notify" ? "notice" : invocation.command,
                      field_text(session.job(), "id"))},
                interruption.take_signal());
}

}  // namespace

void run_operation(const Invocation& invocation) {
  Session session(invocation.job);
  std::optional<Release> release;
  if (invocation.release) {
    release.emplace(session, invocation.hosts);
    session = Session(session.job().at("id"));
  }
  const Json report = report_of(invocation, session, carry_out(invocation, session));
  if (release && !invocation.dry_run) release->carry_out();
  if (invocation.stop && !invocation.dry_run) session.await_closing(stopped_job_patience);
  if (invocation.json) return print_success(invocation, report);
  print(report_text(invocation, session, report) + '\n');
}

}  // namespace shoal::cli
