#include "ledger.hpp"

#include <algorithm>
#include <map>
#include <tuple>

namespace shoal::sim {
namespace {

constexpr std::byte untouched{0xee};

std::byte content(int message, int position) {
  return static_cast<std::byte>((message + 1) * 37 + position * 11 + position / 23);
}

void lay_out(Ledger::Side& side, int bytes, const datatype::Datatype* type) {
  side.memory.assign((type ? 2 : 1) * bytes + 1, untouched);
  side.buffer = {side.memory.data(), bytes, type};
}

}  // namespace

Ledger::Ledger(const Script& script, const datatype::Datatype& strided)
    : script_(script), entries_(script.exchanges.size()) {
  for (int number = 0; number < std::ssize(entries_); ++number) {
    const Exchange& exchange = script.exchanges[number];
    Entry& entry = entries_[number];
    lay_out(entry.send, exchange.bytes, exchange.send_strided ? &strided : nullptr);
    lay_out(entry.receive, exchange.capacity, exchange.receive_strided ? &strided : nullptr);
    for (int i = 0; i < exchange.bytes; ++i) {
      entry.send.memory[exchange.send_strided ? 2 * i : i] = content(number, i);
    }
  }
}

// The receives that name one envelope were posted in the order of their numbers. So the k-th of
// them that got something from a source must have got that source's k-th such message.
void Ledger::audit(const std::vector<bool>& dead) const {
  const auto lane = [](const Exchange& exchange, int source) {
    return std::tuple(exchange.to, exchange.wanted.context, exchange.wanted.tag, source);
  };
  std::map<std::tuple<int, engine::ContextId, int, int>, std::deque<int>> unreceived;
  for (int number = 0; number < std::ssize(entries_); ++number) {
    const Exchange& exchange = script_.exchanges[number];
    if (!dead[exchange.from]) audit_send(number, dead[exchange.to]);
    unreceived[lane(exchange, exchange.from)].push_back(number);
  }
  for (int number = 0; number < std::ssize(entries_); ++number) {
    const Exchange& exchange = script_.exchanges[number];
    if (dead[exchange.to]) continue;
    const engine::Transfer& receive = entries_[number].receive.transfer;
    require(receive.done(), "receive {} is not done", number);
    if (exchange.contested && !dead[exchange.from]) {
      require(receive.status.cancelled == entries_[number].send.transfer.status.cancelled,
              "only one side of exchange {} was cancelled", number);
    }
    if (receive.status.cancelled) continue;
    std::deque<int>& queue = unreceived[lane(exchange, receive.status.source)];
    require(!queue.empty(), "receive {} got a message that was not sent", number);
    if (receive.status.error == ErrorClass::proc_failed) {
      require(dead[exchange.from], "receive {} failed, but its peer lives", number);
    } else {
      audit_receive(number, queue.front());
    }
    queue.pop_front();
  }
}

void Ledger::audit_send(int number, bool to_the_dead) const {
  const Exchange& exchange = script_.exchanges[number];
  const engine::Transfer& send = entries_[number].send.transfer;
  require(send.done(), "send {} is not done", number);
  require(send.status.error == ErrorClass::success || to_the_dead,
          "send {} failed, but its peer lives", number);
  require(!send.status.cancelled || exchange.contested, "send {} was cancelled unasked", number);
}

void Ledger::audit_receive(int number, int message) const {
  const Exchange& asked = script_.exchanges[number];
  const Exchange& sent = script_.exchanges[message];
  const Entry& entry = entries_[number];
  const engine::Status& status = entry.receive.transfer.status;
  const int bytes = std::min(sent.bytes, asked.capacity);
  require(status.tag == sent.sent.tag && status.bytes == bytes &&
              status.error == (bytes < sent.bytes ? ErrorClass::truncate : ErrorClass::success),
          "receive {} has a wrong status for message {}", number, message);
  if (entry.probed) {
    require(entry.probed->source == sent.from && entry.probed->tag == sent.sent.tag &&
                entry.probed->bytes == sent.bytes,
            "the probe before receive {} saw another message", number);
  }
  const int stride = asked.receive_strided ? 2 : 1;
  for (int i = 0; i < std::ssize(entry.receive.memory); ++i) {
    const bool written = i % stride == 0 && i / stride < bytes;
    require(entry.receive.memory[i] == (written ? content(message, i / stride) : untouched),
            "receive {} of message {} is wrong at byte {}", number, message, i);
  }
}

}  // namespace shoal::sim
