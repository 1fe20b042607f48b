#include "runtime/daemon/daemon.hpp"

#include <sys/wait.h>

#include <map>

#include "base/error.hpp"
#include "runtime/daemon/rank_server.hpp"
#include "runtime/daemon/rank_starter.hpp"
#include "runtime/daemon/rank_stdio.hpp"
#include "runtime/daemon/reaper.hpp"

namespace shoal::runtime {
namespace {

using namespace std::chrono_literals;
using control::Stream;

// Closing first could reset the connection and lose the last output. The parent may be stopped.
constexpr auto hang_up_patience = 60s;

struct RankOutput {
  RankOutput(EventLoop& loop, const HostPlan& plan, std::uint32_t index, const SendReport& send)
      : output(loop, plan, index, Stream::output, send),
        error(loop, plan, index, Stream::error, send) {}

  void drain() {
    output.drain();
    error.drain();
  }

  OutputRelay output;
  OutputRelay error;
};

class Daemon {
 public:
  Daemon(const control::Summons& summons, Fd parent) : summons_(summons) {
    parent_.emplace(
        loop_, std::move(parent), [this](std::span<const std::uint8_t> body) { receive(body); },
        [this] { lose_parent(); });
    loop_.on_signals({SIGTERM, SIGINT}, [this](int) {
      send_(control::Leaving{});
      end(SIGTERM);
    });
  }

  void run() {
    for (;;) {
      try {
        return loop_.run();
      } catch (const std::exception& problem) {
        give_up(1, problem.what());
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
      give_up(1, problem.what());
    }
  }

  void obey(const control::Prepare& order) {
    starter_.emplace(decode_host_plan(order.plan), descriptor_limit_);
    for (const std::string& words : starter_->remarks()) send_(control::Remark{words});
    send_(control::Prepared{starter_->plan().ranks.size() > starter_->binding().cores});
  }

  void obey(const control::Start& order) {
    if (ending_) return;
    const HostPlan& plan = starter_.value().plan();
    control::Admitted admission;
    admission.secret = summons_.secret;
    admission.placement = plan.placement;
    admission.universe_size = plan.universe_size;
    admission.neighbourhood = {static_cast<std::uint32_t>(plan.ranks.size()),
                               starter_->binding().cores, starter_->binding().throttled};
    admission.job_crowded = order.job_crowded;
    server_.emplace(loop_, summons_.host, plan, std::move(admission),
                    [this](control::Report report) { pass_on(std::move(report)); });
    for (std::uint32_t slot = 0; slot < plan.ranks.size(); ++slot) start_rank(plan, slot);
  }

  void obey(const control::Location& order) { route(order); }
  void obey(const control::AllFinishing& order) { route(order); }
  void obey(const control::Release& order) { route(order); }
  void obey(const control::StepFor& order) { route(order); }
  void obey(const control::VerdictFor& order) { route(order); }
  void obey(const control::Inquiry& order) { route(order); }
  void obey(const control::TransitOrder& order) {
    send_(control::TransitReport{order.operation, order.index,
                                 control::transit::Failed{"this daemon cannot carry images"}});
  }
  void obey(control::Input& order) { input_.write(std::move(order.bytes)); }
  void obey(const control::OutputTaken& order) {
    RankOutput& rank = outputs_.at(order.index);
    (order.stream == Stream::output ? rank.output : rank.error).acknowledge(order.window_bytes);
  }
  void obey(const control::Signal& order) { reaper_.signal_groups(order.number); }
  void obey(const control::End& order) { end(order.signal); }

  // What goes to all hosts may come before Start, when there are no ranks to hear it.
  void route(const auto& order) {
    if (server_) server_->switchboard().obey(order);
  }

  void start_rank(const HostPlan& plan, std::uint32_t slot) {
    const PlannedRank& rank = plan.ranks[slot];
    RankOutput& relays =
        outputs_.try_emplace(rank.index, loop_, plan, rank.index, send_).first->second;
    const Fd input = rank.reads_input ? input_.add_reader() : open_null_device();
    const Fd output = relays.output.take_rank_end();
    const Fd error = relays.error.take_rank_end();
    const pid_t pid = starter_->start(LocalSlot{slot}, server_->socket_name(),
                                      {input.get(), output.get(), error.get()});
    reaper_.adopt(pid);
    index_of_.emplace(pid, rank.index);
  }

  // A rank's last words come before the news of its failure.
  void pass_on(control::Report report) {
    if (const auto* aborted = std::get_if<control::Aborted>(&report)) {
      outputs_.at(aborted->index).drain();
    }
    send_(std::move(report));
  }

  void rank_exited(pid_t pid, int status) {
    const std::uint32_t index = index_of_.extract(pid).mapped();
    server_->exited(index);
    outputs_.at(index).drain();
    send_(WIFSIGNALED(status) ? control::Exited{index, 0, WTERMSIG(status)}
                              : control::Exited{index, WEXITSTATUS(status), 0});
  }

  void give_up(int status, std::string reason) {
    if (reason.ends_with(std::generic_category().message(EMFILE))) {
      reason += text("; a daemon needs three for each rank, and the hard limit (ulimit -Hn) is {}",
                     descriptor_limit_.rlim_max);
    }
    send_(control::Trouble{status, std::move(reason)});
    end(SIGTERM);
  }

  void end(int signal) {
    ending_ = true;
    reserve_.clear();
    reaper_.end(signal);
  }

  void lose_parent() {
    parent_.reset();
    if (done_) return loop_.stop();
    for (auto& [index, rank] : outputs_) {
      rank.output.lift_window();
      rank.error.lift_window();
    }
    end(SIGTERM);
  }

  void finish() {
    done_ = true;
    for (auto& [index, rank] : outputs_) rank.drain();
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
  const SendReport send_ = [this](control::Report report) {
    if (parent_) parent_->send(encode(control::FromDaemon{summons_.host, std::move(report)}));
  };
  Reaper reaper_{loop_, [this](pid_t pid, int status) { rank_exited(pid, status); },
                 [this] { finish(); }};
  Timer hang_up_{loop_};
  std::optional<RankStarter> starter_;
  std::optional<RankServer> server_;
  InputRelay input_{loop_, send_};
  std::map<std::uint32_t, RankOutput> outputs_;
  std::map<pid_t, std::uint32_t> index_of_;
  bool ending_ = false;
  bool done_ = false;
};

}  // namespace

void run_daemon(const control::Summons& summons, Fd parent) {
  Daemon(summons, std::move(parent)).run();
}

}  // namespace shoal::runtime
