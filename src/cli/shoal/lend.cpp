// `shoal lend`: starts a job's daemons in this allocation, and says when its hosts are wanted back.
#include <sys/stat.h>

#include <csignal>

#include "base/error.hpp"
#include "base/hex.hpp"
#include "base/words.hpp"
#include "cli/shoal/commands.hpp"
#include "cli/shoal/output.hpp"
#include "cli/shoal/requests.hpp"
#include "cli/shoal/session.hpp"
#include "runtime/allocation.hpp"
#include "runtime/commands/protocol.hpp"
#include "runtime/coordinator/console.hpp"
#include "runtime/io/blocking.hpp"
#include "runtime/io/child.hpp"
#include "runtime/launch/pool.hpp"
#include "runtime/rank_environment.hpp"
#include "runtime/slurm_job.hpp"

namespace shoal::cli {
namespace {

using std::chrono::seconds;

// The two jobs may have been started together, and a shared folder may be slow to show the card.
constexpr seconds borrower_patience(10);

// OAR writes the node file as the job starts.
std::optional<seconds> time_left_of_oar_job() {
  const char* const limit = std::getenv("OAR_JOB_WALLTIME_SECONDS");
  const char* const nodes = std::getenv("OAR_NODEFILE");
  struct stat status {};
  if (!limit || !nodes || ::stat(nodes, &status) != 0) return std::nullopt;
  return seconds(parse_number(limit, 0, UINT32_MAX)) -
         seconds(std::time(nullptr) - status.st_mtime);
}

std::optional<seconds> time_left_of(const runtime::Grant& grant) try {
  if (grant.manager == "slurm") return runtime::time_left_of_slurm_job(grant.id);
  return grant.manager == "oar" ? time_left_of_oar_job() : std::nullopt;
} catch (const Error& error) {
  warn(text("cannot tell when this allocation ends: {}", error.what()));
  return std::nullopt;
}

class Lender {
 public:
  Lender(const Invocation& invocation, const runtime::Allocation& allocation)
      : invocation_(invocation),
        session_(invocation.job, {borrower_patience, true}),
        launcher_{.program = {}, .grant = runtime::grant_of(allocation)},
        grant_(launcher_.grant.value()),
        margin_(invocation.margin_s) {
    for (const runtime::HostSpec& host : allocation.hosts.hosts()) {
      hosts_ += text("{}{}:{}", hosts_.empty() ? "" : ",", host.name, host.slots);
    }
  }

  Json run() {
    ::signal(SIGPIPE, SIG_IGN);
    loop_.on_signals({SIGUSR1, SIGUSR2, SIGTERM, SIGINT, SIGHUP, SIGXCPU},
                     [this](int) { recall(); });
    if (const std::optional<seconds> left = time_left_of(grant_)) {
      margin_ = std::min(margin_, *left / 2);
      await_time_limit(*left);
    }
    session_.ask({{"command", "lend"},
                  {"hosts", hosts_},
                  {"manager", grant_.manager},
                  {"id", grant_.id},
                  {"idle", invocation_.idle},
                  {"rebalance", invocation_.rebalance},
                  {"timeout_s", invocation_.timeout_s}});
    watch_.when_readable([this] { read(); });
    loop_.run();
    return report_;
  }

 private:
  // The limit may have been raised meanwhile.
  void await_time_limit(seconds left) {
    if (left <= margin_) return recall();
    time_limit_.set(left - margin_, [this] {
      const std::optional<seconds> now_left = time_left_of(grant_);
      now_left ? await_time_limit(*now_left) : recall();
    });
  }

  void recall() { session_.tell({{"type", "recall"}}); }

  void read() {
    const Json result = session_.await_result(
        [this](const std::string& type, const Json& fields) { obey(type, fields); }, -1,
        Clock::now());
    if (result.is_null()) return watch_.when_readable([this] { read(); });
    report_.update({{"job", session_.job()},
                    {"reason", result.at("reason")},
                    {"moved", result.at("ranks")},
                    {"left", result.at("leavers")}});
    const std::string job = field_text(session_.job(), "name");
    say(report_["reason"] == "job-ended"
            ? job + " has ended"
            : job + " has given the hosts back" + turnover_text(report_));
    loop_.stop();
  }

  void obey(const std::string& type, const Json& fields) {
    if (type == "launch") {
      launch(fields);
    } else if (type == "stop") {
      pool_.stop(fields.at("ticket"), fields.at("signal"));
    } else if (type == "warning") {
      for (const std::string& line : split(fields.at("text").get<std::string>(), "\n")) {
        warn(shown(line));
      }
    } else if (type == "lent") {
      report_["hosts"] = fields.at("hosts");
      say(text("lent {} to {}{}", shown(comma_list(fields.at("hosts"))),
               field_text(session_.job(), "name"), turnover_text(fields)));
    }
  }

  void launch(const Json& order) {
    const auto bytes = [&](const char* field) {
      return from_hex(order.at(field).get<std::string>()).value_or("");
    };
    const control::Ticket ticket = order.at("ticket");
    const std::string host = order.at("host");
    try {
      const std::string daemon = bytes("program_hex");
      pool_.run(ticket,
                local_host_.answers_to(host) ? runtime::plain_command({daemon})
                                             : runtime::remote_command(launcher_, host, daemon),
                session_.unsealed(bytes("input_hex")));
    } catch (const Error& error) {
      report_end(ticket, error.what());
    }
  }

  void report_end(control::Ticket ticket, const std::string& cause) {
    session_.tell({{"type", "ended"}, {"ticket", ticket}, {"cause", cause}});
  }

  // The job's ranks depend on this process, so a full disk must not end it.
  void say(const std::string& line) const {
    if (!invocation_.json) runtime::write_all(STDOUT_FILENO, line + '\n');
  }

  const Invocation& invocation_;
  Session session_;
  const runtime::LauncherSpec launcher_;
  const runtime::Grant& grant_;
  seconds margin_;
  std::string hosts_;
  runtime::LocalHost local_host_;
  runtime::EventLoop loop_;
  runtime::Descriptor watch_{loop_, runtime::duplicate(session_.descriptor())};
  runtime::Timer time_limit_{loop_};
  runtime::LauncherPool pool_{
      loop_, [this](control::Ticket ticket, const std::string& how, const std::string& words) {
        report_end(ticket, how + words);
      }};
  Json report_{{"hosts", Json::array()}};
};

}  // namespace

void lend_hosts(const Invocation& invocation) {
  runtime::fill_standard_descriptors();
  const std::optional<runtime::Allocation> allocation =
      runtime::find_allocation(runtime::own_environment());
  if (!allocation) {
    throw Failure("refused", {"this is not in an allocation of Slurm, OAR, PBS, LSF or Grid "
                              "Engine; `shoal grow` adds hosts by name"});
  }
  const Json report = Lender(invocation, *allocation).run();
  if (invocation.json) print_success(invocation, report);
}

}  // namespace shoal::cli
