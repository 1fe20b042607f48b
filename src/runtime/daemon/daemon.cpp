#include "runtime/daemon/daemon.hpp"

#include <sys/utsname.h>
#include <sys/wait.h>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "runtime/daemon/carrier.hpp"
#include "runtime/daemon/heartbeat.hpp"
#include "runtime/daemon/memory_kills.hpp"

namespace shoal::runtime {
namespace {

using namespace std::chrono_literals;

// Closing first could reset the connection and lose the last output. The parent may be stopped.
constexpr auto hang_up_patience = 60s;

class Daemon {
 public:
  Daemon(const control::Summons& summons, Fd parent) : summons_(summons) {
    parent_.emplace(
        loop_, std::move(parent), [this](std::span<const std::uint8_t> body) { receive(body); },
        [this] { lose_parent(); });
    if (summons.beat_period_ms != 0) {
      heartbeat_.emplace(*parent_, std::chrono::milliseconds(summons.beat_period_ms));
    }
    loop_.on_signals({SIGTERM, SIGINT}, [this](int signal) {
      // It is meant for the launcher's tasks, beside which we run.
      if (residents_ && residents_->plan().adopts && residents_->plan().size > 1) return;
      if (signal == SIGTERM && parent_ && residents_) return send_(control::Evicted{});
      send_(control::Leaving{});
      end(SIGTERM);
    });
  }

  void run() {
    for (;;) {
      try {
        return loop_.run();
      } catch (const std::exception& problem) {
        give_up(1, cause_of(problem));
      }
    }
  }

 private:
  // An order that fails must not unwind through the connection that is delivering it.
  void receive(std::span<const std::uint8_t> body) {
    try {
      control::ToDaemon message = control::decode_to_daemon(body);
      std::visit([this](auto& order) { obey(order); }, message.order);
    } catch (const CannotRun& problem) {
      give_up(problem.status, problem.what());
    } catch (const std::exception& problem) {
      give_up(1, cause_of(problem));
    }
  }

  void obey(const control::Prepare& order) {
    Residents& residents = residents_.emplace(loop_, summons_, decode_host_plan(order.plan),
                                              descriptor_limit_, reaper_, send_);
    carrier_.emplace(loop_, summons_, residents, send_);
    utsname system{};
    ::uname(&system);
    send_(control::Prepared{residents.crowded(), system.nodename, residents.socket_name()});
  }
  void obey(const control::Start& order) {
    if (!ending_) residents_.value().start(order.job_crowded);
  }
  void obey(const control::Location& order) { route(order); }
  void obey(const control::LetFinish& order) { route(order); }
  void obey(const control::JobLost& order) { route(order); }
  void obey(const control::Release& order) { route(order); }
  void obey(const control::StepFor& order) { route(order); }
  void obey(const control::VerdictFor& order) { route(order); }
  void obey(const control::Inquiry& order) { route(order); }
  void obey(const control::Question& order) { route(order); }
  void obey(const control::TransitOrder& order) {
    if (!ending_) carrier_.value().transits().obey(order);
  }
  void obey(const control::Launch& order) { turn_over(order); }
  void obey(const control::Install& order) { turn_over(order); }
  void obey(const control::Relieve& order) { turn_over(order); }
  void obey(const control::Dismiss& order) { turn_over(order); }
  void obey(const control::Input& order) { residents_.value().write_input(order); }
  void obey(const control::OutputTaken& order) { residents_.value().acknowledge(order); }
  void obey(const control::Signal& order) { reaper_.signal_groups(order.number); }
  void obey(const control::End& order) { end(order.signal, order.status); }

  // What goes to all hosts may come to one that could not be prepared.
  void route(const auto& order) {
    if (residents_) residents_->switchboard().obey(order);
  }

  void turn_over(const auto& order) {
    if (!ending_) residents_.value().obey(order);
  }

  void child_exited(pid_t pid, int status) {
    // A script passes a signal on as its status.
    const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status) - 128;
    if (const auto news = signal == SIGKILL && !ending_ ? memory_kills_.news() : std::nullopt) {
      send_(control::Remark{
          text("on {}: {}", printable(residents_.value().plan().host_name), *news)});
    }
    const std::optional<std::uint32_t> index = residents_.value().exited(pid, status);
    if (index) return carrier_.value().transits().rank_exited(*index);
    carrier_.value().restorer_exited(pid, status);
  }

  void give_up(int status, std::string reason) {
    if (reason.find("(ulimit -n)") != std::string::npos) {
      reason += "; a daemon needs three for each rank";
    }
    send_(control::Trouble{status, std::move(reason)});
    end(SIGTERM);
  }

  // Parked ranks are woken to take the signal, and only after it: those of a job that stops at its
  // checkpoint must not run again.
  void end(int signal, int status = 1) {
    ending_ = true;
    reserve_.clear();
    if (residents_) residents_->end_adopted_ranks({signal, status});
    reaper_.end(signal);
    if (carrier_) carrier_->transits().clear();
  }

  // If the job may have gone on without these ranks, they must not even save their state.
  void lose_parent() {
    heartbeat_.reset();
    parent_.reset();
    if (done_) return loop_.stop();
    if (residents_) residents_->lift_windows();
    const bool replaced = residents_ && residents_->plan().on_failure != JobSpec::OnFailure::abort;
    end(replaced ? SIGKILL : SIGTERM);
  }

  void finish() {
    if (residents_ && residents_->await_adopted_ranks([this] { finish(); })) return;
    done_ = true;
    if (residents_) residents_->drain_output();
    if (!parent_) return loop_.stop();
    send_(control::Done{});
    hang_up_.set(hang_up_patience, [this] { loop_.stop(); });
  }

  static std::vector<Fd> reserve_descriptors() {
    std::vector<Fd> reserve(2);
    for (Fd& fd : reserve) fd = open_null_device();
    return reserve;
  }

  const control::Summons& summons_;
  const rlimit descriptor_limit_ = raise_descriptor_limit();
  std::vector<Fd> reserve_ = reserve_descriptors();  // ending the ranks takes two, to read /proc
  EventLoop loop_;
  std::optional<Connection> parent_;
  std::optional<Heartbeat> heartbeat_;
  const SendReport send_ = [this](control::Report report) {
    if (parent_) parent_->send(encode(control::FromDaemon{summons_.host, std::move(report)}));
  };
  Reaper reaper_{loop_, [this](pid_t pid, int status) { child_exited(pid, status); },
                 [this] { finish(); }};
  Timer hang_up_{loop_};
  MemoryKills memory_kills_;
  std::optional<Residents> residents_;
  std::optional<Carrier> carrier_;
  bool ending_ = false;
  bool done_ = false;
};

}  // namespace

void run_daemon(const control::Summons& summons, Fd parent) {
  Daemon(summons, std::move(parent)).run();
}

}  // namespace shoal::runtime
