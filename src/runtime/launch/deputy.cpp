#include "runtime/launch/deputy.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>

#include <cstdlib>
#include <filesystem>

#include "base/error.hpp"
#include "control/deputy_messages.hpp"
#include "runtime/io/connection.hpp"
#include "runtime/io/handshake.hpp"
#include "runtime/launch/pool.hpp"

namespace shoal::runtime {
namespace {

class Deputy {
 public:
  Deputy(const Secret& secret, Fd coordinator)
      : secret_(secret),
        coordinator_(
            loop_, std::move(coordinator),
            [this](std::span<const std::uint8_t> body) {
              std::visit([this](auto order) { this->obey(std::move(order)); },
                         control::decode_to_deputy(body));
            },
            [this] { loop_.stop(); }) {}

  void run() { loop_.run(); }

 private:
  // They become this process's own, because a launcher is looked up in its PATH and folder.
  static void obey(const control::Commission& order) {
    for (const auto& [name, value] : order.environment) ::setenv(name.c_str(), value.c_str(), 1);
    std::error_code ignored;  // most launchers do not need the folder
    std::filesystem::current_path(order.folder, ignored);
  }

  void obey(control::RunLauncher order) {
    order.summons.secret = secret_;
    try {
      pool_.run(order.summons.ticket, plain_command(std::move(order.command)),
                summons_bytes(order.summons));
    } catch (const Error&) {
      report_end(order.summons.ticket);
    }
  }

  void obey(const control::StopLauncher& order) { pool_.stop(order.ticket, order.signal); }

  void report_end(control::Ticket ticket) {
    coordinator_.send(control::encode(control::LauncherEnded{ticket}));
  }

  const Secret secret_;
  EventLoop loop_;
  LauncherPool pool_{loop_, [this](control::Ticket ticket, const std::string&, const std::string&) {
                       report_end(ticket);
                     }};
  Connection coordinator_;
};

[[noreturn]] void serve_as_deputy(const control::Summons& summons) noexcept {
  ::setsid();
  ::prctl(PR_SET_NAME, "shoal-deputy");
  try {
    Deputy(summons.secret, dial_parent(summons, summons.deputy_ticket)).run();
  } catch (const std::exception&) {
    // Standard error is the daemon's, and this would pass for the cause of its failure.
    ::_exit(EXIT_FAILURE);
  }
  ::_exit(EXIT_SUCCESS);
}

}  // namespace

void split_off_deputy(const control::Summons& summons) {
  const pid_t child = ::fork();
  if (child == 0) {
    if (::fork() == 0) serve_as_deputy(summons);
    ::_exit(EXIT_SUCCESS);
  }
  if (child > 0) ::waitpid(child, nullptr, 0);
}

}  // namespace shoal::runtime
