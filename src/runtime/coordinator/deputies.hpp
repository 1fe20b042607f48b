// The coordinator's end of its deputies, each of which runs a few launchers for it.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "control/deputy_messages.hpp"
#include "runtime/io/connection.hpp"

namespace shoal::runtime {

class Deputies {
 public:
  // Both are called from the event loop. A launcher also counts as ended when its deputy goes.
  using OnEnd = std::function<void(control::Ticket launcher)>;

  Deputies(EventLoop& loop, std::size_t launchers_max, OnEnd on_end, Callback on_change);

  // One will call with this ticket, from a host that is being launched.
  void expect(control::Ticket ticket);
  // That host's daemon has called, so the deputy should within this time.
  void hurry(control::Ticket ticket, Clock::duration patience);
  void admit(control::Ticket ticket, Fd socket);
  bool any_expected() const { return expected_ > 0; }

  // How many more launchers they can run, the expected ones included.
  std::size_t room() const;
  // Gives the ticket of the deputy that takes it, if one has room now.
  std::optional<control::Ticket> run(control::RunLauncher order);
  void stop(control::Ticket deputy, control::Ticket launcher, int signal);
  void flush();

  // Each passes over a ticket that is no deputy's. A deputy's launchers get SIGTERM as it goes,
  // which the daemons that they started outlive.
  void dismiss(control::Ticket deputy);
  void dismiss_once_idle(control::Ticket deputy);
  void dismiss_the_idle();

 private:
  struct Deputy {
    explicit Deputy(EventLoop& loop) : deadline(loop) {}

    Timer deadline;
    std::optional<Connection> connection;
    std::set<control::Ticket> launchers;
    bool leaving = false;
  };

  void hear(control::Ticket ticket, std::span<const std::uint8_t> body);
  void report_soon();

  EventLoop& loop_;
  const std::size_t launchers_max_;
  const OnEnd on_end_;
  const Callback on_change_;
  std::map<control::Ticket, Deputy> deputies_;
  std::size_t expected_ = 0;
  std::vector<control::Ticket> ended_;
  Timer report_;
};

}  // namespace shoal::runtime
