#include "runtime/embassy/ports.hpp"

#include "base/text.hpp"

namespace shoal::runtime {

void Ports::open(std::uint64_t token, std::uint32_t owner) {
  if (ports_.size() == ports_max) fail(ErrorClass::port, "the job has {} ports open", ports_max);
  ports_.emplace(token, Port{owner});
}

Ports::Port& Ports::port_of(std::uint64_t token) {
  const auto entry = ports_.find(token);
  if (entry == ports_.end()) fail(ErrorClass::port, "the port is not open");
  return entry->second;
}

void Ports::close(std::uint64_t token) {
  const Port port = std::move(port_of(token));
  ports_.erase(token);
  for (const std::deque<Waiter>* queue : {&port.accepting, &port.connecting}) {
    for (const Waiter& waiter : *queue)
      answer_(waiter, {ErrorClass::port, {"the port was closed"}});
  }
}

void Ports::accept(std::uint64_t token, Waiter waiter) {
  Port& port = port_of(token);
  add(port, port.accepting, std::move(waiter));
}

void Ports::connect(std::uint64_t token, Waiter waiter) {
  Port& port = port_of(token);
  add(port, port.connecting, std::move(waiter));
}

void Ports::add(Port& port, std::deque<Waiter>& queue, Waiter waiter) {
  if (queue.size() == waiters_max)
    fail(ErrorClass::port, "{} wait at the port already", waiters_max);
  queue.push_back(std::move(waiter));
  if (port.accepting.empty() || port.connecting.empty()) return;
  const Waiter& server = port.accepting.front();
  const Waiter& client = port.connecting.front();
  std::vector<control::JobCard> cards;
  if (client.card) cards.push_back(*client.card);
  answer_(server, {.meeting = control::Meeting{client.process, server.context, cards}});
  answer_(client, {.meeting = control::Meeting{server.process, server.context, cards}});
  port.accepting.pop_front();
  port.connecting.pop_front();
}

void Ports::remove_if(const std::function<bool(const Waiter&)>& test) {
  for (auto& [token, port] : ports_) {
    std::erase_if(port.accepting, test);
    std::erase_if(port.connecting, test);
  }
}

void Ports::rank_gone(std::uint32_t index) {
  remove_if([&](const Waiter& waiter) { return !waiter.card && waiter.process.index == index; });
  for (auto entry = ports_.begin(); entry != ports_.end();) {
    const auto& [token, port] = *entry++;
    if (port.owner == index) close(token);
  }
}

void Ports::visitor_gone(std::uint64_t visitor) {
  remove_if([&](const Waiter& waiter) { return waiter.visitor == visitor; });
}

Instant Ports::expire(Instant now) {
  Instant next = Instant::max();
  remove_if([&](const Waiter& waiter) {
    if (waiter.timeout_s == 0) return false;
    const Instant deadline = waiter.since + std::chrono::seconds(waiter.timeout_s);
    if (deadline > now) {
      next = std::min(next, deadline);
      return false;
    }
    answer_(waiter,
            {ErrorClass::port,
             {text("the other side has not come to the port within {} s", waiter.timeout_s)}});
    return true;
  });
  return next;
}

decltype(SavedPorts::open) Ports::record() const {
  decltype(SavedPorts::open) open;
  open.reserve(ports_.size());
  for (const auto& [token, port] : ports_) open.push_back({token, port.owner});
  return open;
}

}  // namespace shoal::runtime
