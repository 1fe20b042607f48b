#include "engine/legacy.hpp"

#include <bit>
#include <cstring>

#include "control/archive.hpp"
#include "engine/core.hpp"

namespace shoal::engine {

namespace {

using control::append_record;
using control::take_record;

struct EngineRecord {
  std::uint32_t epoch = 0;
  std::vector<control::JobCard> cards;
  std::uint64_t peers = 0;
};

struct PeerRecord {
  ProcessId id;
  Link::State state = Link::State::idle;
  bool stalled = false;
  std::vector<std::array<unsigned char, sizeof(Frame)>> control;
};

struct MessageRecord {
  ProcessId from;
  Envelope envelope;
  Message::State state = Message::State::broken;
  Count bytes = 0;
  std::uint32_t ticket = 0;
  bool fetchable = false;
  std::string payload;  // as much as has arrived
};

void fields(control::Archive& archive, EngineRecord& engine) {
  archive(engine.epoch, engine.cards, engine.peers);
}

void fields(control::Archive& archive, PeerRecord& peer) {
  archive(peer.id, peer.state, peer.stalled, peer.control);
}

void fields(control::Archive& archive, MessageRecord& message) {
  Envelope& envelope = message.envelope;
  archive(message.from, envelope.context, envelope.source, envelope.tag, message.state,
          message.bytes, message.ticket, message.fetchable, message.payload);
}

std::string copy_of(const std::byte* data, Count bytes) {
  return bytes == 0 ? std::string() : std::string(reinterpret_cast<const char*>(data), bytes);
}

MessageRecord record_of(const Message& message) {
  MessageRecord record{message.peer->id,
                       message.envelope,
                       message.state,
                       message.bytes,
                       0,
                       message.ListNode<Fetchable>::linked(),
                       {}};
  if (message.state == Message::State::announced) record.ticket = message.ticket;
  if (message.state == Message::State::stored) {
    record.payload = copy_of(message.payload, message.bytes);
  }
  if (message.state == Message::State::fetching) {
    record.payload = copy_of(message.fetch->payload.data, message.fetch->offset);
  }
  return record;
}

}  // namespace

void Receiver::bequeath(std::string& row) {
  append_record(row, message_count_);
  for (const Message& message : unmatched_.all()) append_record(row, record_of(message));
}

// A peer's messages are fetched in the order of their arrival, so its pulls keep their order too.
void Receiver::inherit(std::string_view& row) {
  for (auto left = take_record<Count>(row); left > 0; --left) {
    const auto record = take_record<MessageRecord>(row);
    Peer& from = core_.peer(record.from);
    Message& message = new_message(from, {.envelope = record.envelope, .bytes = record.bytes});
    unmatched_.add(message);
    message.state = record.state;
    if (record.state == Message::State::announced) {
      message.ticket = record.ticket;
      if (record.fetchable) from.account.fetchable.push_back(message);
    } else if (record.state != Message::State::broken) {
      core_.flow.store(from, cost_of(record.bytes));
      Fetch& fetch = prepare_fetch(message);
      fetch.offset = std::ssize(record.payload);
      record.payload.copy(reinterpret_cast<char*>(fetch.payload.data), record.payload.size());
      if (fetch.offset == fetch.end) {
        fetch.observer = nullptr;
        core_.finish(fetch);
        transfer_done(fetch);
      } else {
        from.in.pulling.push_back(fetch);
      }
    }
  }
}

const char* unfinished_business(Core& core) {
  bool sending = false;
  bool receiving = core.receiver.wildcard_receives() > 0;
  core.for_each_peer([&](Peer& peer) {
    sending |= peer.out.is_sending();
    receiving |= !peer.in.note.empty() || core.receiver.is_receiving(peer, std::nullopt);
  });
  if (sending) return "has a send under way";
  if (receiving) return "has a receive under way";
  return core.receiver.has_claimed_messages() ? "has a message matched, and not received" : nullptr;
}

void bequeath(Core& core, std::string& row) {
  // What the process has sent to itself is still in its channel.
  while (core.progress(transport::Effort::thorough)) {
  }
  EngineRecord engine{core.connector.self().epoch, {}, 0};
  for (const auto& [job, card] : core.connector.self().cards) engine.cards.push_back(card);
  core.for_each_peer([&](Peer&) { ++engine.peers; });
  append_record(row, engine);
  core.for_each_peer([&](Peer& peer) {
    PeerRecord record{peer.id,
                      peer.link.is_gone() ? peer.link.state : Link::State::idle,
                      peer.ListNode<Stalled>::linked(),
                      {}};
    for (const Frame& frame : std::span(peer.out.control).subspan(peer.out.control_sent)) {
      std::memcpy(record.control.emplace_back().data(), &frame, sizeof frame);
    }
    if (peer.link.state == Link::State::broken) record.state = Link::State::lost;
    append_record(row, record);
  });
  core.receiver.bequeath(row);
}

void inherit(Core& core, std::string_view& row) {
  const auto engine = take_record<EngineRecord>(row);
  core.connector.succeed(engine.epoch);
  for (const control::JobCard& card : engine.cards) core.connector.meet(card);
  std::vector<Peer*> peers;
  for (std::uint64_t left = engine.peers; left > 0; --left) {
    const auto record = take_record<PeerRecord>(row);
    Peer& peer = *peers.emplace_back(&core.peer(record.id));
    peer.link.state = record.state;
    if (peer.link.is_gone()) core.news.tell_of_end(peer);
    for (const auto& frame : record.control) {
      core.sender.send_control(peer, std::bit_cast<Frame>(frame));
    }
    if (record.stalled) core.receiver.on_stalled(peer);
  }
  core.receiver.inherit(row);
  // A sender that waits for its message to be fetched has no reason to attach.
  for (Peer* peer : peers) {
    if (!peer->account.fetchable.empty()) core.flow.open_account(*peer);
  }
  core.note_memory_use();
}

}  // namespace shoal::engine
