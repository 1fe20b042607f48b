#include "runtime/coordinator/deputies.hpp"

#include <filesystem>

#include "base/error.hpp"
#include "runtime/launch/launcher.hpp"
#include "runtime/rank_environment.hpp"

namespace shoal::runtime {
namespace {

control::Commission own_commission() {
  std::error_code ignored;
  control::Commission commission{plain_command({}).environment,
                                 std::filesystem::current_path(ignored)};
  std::erase_if(commission.environment,
                [](const auto& variable) { return belongs_to_host(variable.first); });
  return commission;
}

}  // namespace

Deputies::Deputies(EventLoop& loop, std::size_t launchers_max, OnEnd on_end, Callback on_change)
    : loop_(loop),
      launchers_max_(launchers_max),
      on_end_(std::move(on_end)),
      on_change_(std::move(on_change)),
      report_(loop) {}

void Deputies::expect(control::Ticket ticket) {
  deputies_.try_emplace(ticket, loop_);
  ++expected_;
}

void Deputies::hurry(control::Ticket ticket, Clock::duration patience) {
  const auto entry = deputies_.find(ticket);
  if (entry == deputies_.end() || entry->second.connection) return;
  entry->second.deadline.set(patience, [this, ticket] { dismiss(ticket); });
}

void Deputies::admit(control::Ticket ticket, Fd socket) {
  const auto entry = deputies_.find(ticket);
  if (entry == deputies_.end() || entry->second.connection) return;
  --expected_;
  entry->second.deadline.cancel();
  entry->second.connection
      .emplace(
          loop_, std::move(socket),
          [this, ticket](std::span<const std::uint8_t> body) { hear(ticket, body); },
          [this, ticket] { dismiss(ticket); })
      .send(control::encode_to_deputy(own_commission()));
  report_soon();
}

void Deputies::hear(control::Ticket ticket, std::span<const std::uint8_t> body) {
  Deputy& deputy = deputies_.at(ticket);
  try {
    const control::Ticket launcher = control::decode_from_deputy(body).ticket;
    if (deputy.launchers.erase(launcher) > 0) ended_.push_back(launcher);
  } catch (const Error&) {
    return dismiss(ticket);
  }
  report_soon();
  if (deputy.leaving && deputy.launchers.empty()) dismiss(ticket);
}

std::size_t Deputies::room() const {
  std::size_t sum = 0;
  for (const auto& [ticket, deputy] : deputies_) sum += launchers_max_ - deputy.launchers.size();
  return sum;
}

std::optional<control::Ticket> Deputies::run(control::RunLauncher order) {
  std::optional<control::Ticket> idlest;
  std::size_t least = launchers_max_;
  for (const auto& [ticket, deputy] : deputies_) {
    if (!deputy.connection || deputy.leaving || deputy.launchers.size() >= least) continue;
    least = deputy.launchers.size();
    idlest = ticket;
  }
  if (!idlest) return idlest;
  Deputy& deputy = deputies_.at(*idlest);
  deputy.launchers.insert(order.summons.ticket);
  order.summons.secret = {};
  deputy.connection.value().send(control::encode_to_deputy(std::move(order)));
  return idlest;
}

void Deputies::stop(control::Ticket deputy, control::Ticket launcher, int signal) {
  const auto entry = deputies_.find(deputy);
  if (entry == deputies_.end()) return;
  entry->second.connection.value().send(
      control::encode_to_deputy(control::StopLauncher{launcher, signal}));
}

void Deputies::flush() {
  for (auto& [ticket, deputy] : deputies_) {
    if (deputy.connection) deputy.connection->flush();
  }
}

void Deputies::dismiss(control::Ticket deputy) {
  const auto entry = deputies_.extract(deputy);
  if (!entry) return;
  expected_ -= !entry.mapped().connection;
  ended_.insert(ended_.end(), entry.mapped().launchers.begin(), entry.mapped().launchers.end());
  report_soon();
}

void Deputies::dismiss_once_idle(control::Ticket deputy) {
  const auto entry = deputies_.find(deputy);
  if (entry == deputies_.end()) return;
  entry->second.leaving = true;
  if (entry->second.launchers.empty()) dismiss(deputy);
}

void Deputies::dismiss_the_idle() {
  std::erase_if(deputies_, [](const auto& entry) { return entry.second.launchers.empty(); });
  expected_ = 0;
}

void Deputies::report_soon() {
  report_.set({}, [this] {
    for (const control::Ticket launcher : std::exchange(ended_, {})) on_end_(launcher);
    on_change_();
  });
}

}  // namespace shoal::runtime
