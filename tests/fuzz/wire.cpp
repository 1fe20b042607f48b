// What one rank sends another: the greetings, its address, and then frames.
#include "../unit/engine/wire_end.hpp"
#include "control/greeting.hpp"
#include "engine/core.hpp"
#include "engine/gate.hpp"
#include "targets.hpp"
#include "transport/address.hpp"

namespace shoal::fuzz {
namespace {

using engine::Frame;
using engine::FrameKind;
using engine::Handshake;
using Line = engine::Wire;

const engine::Identity far_end{.id = {1, 0}, .secret = {7}};
const engine::Identity near_end{.id = {1, 1}, .secret = {7}};

class Sink final : public transport::Channel {
  bool write_whole(const void*, transport::Bytes) override { return true; }
  std::optional<std::size_t> write(const void*, transport::Bytes body) override {
    // So that a body which reaches beyond its buffer is noticed.
    copy_.assign(body.begin(), body.end());
    return body.size();
  }
  transport::Room reserve(const void*, std::size_t) override { return {}; }
  void commit(std::size_t) override {}
  void alert() override {}
  void shut_down() override {}

  std::vector<std::byte> copy_;
};

class LineEnd final : public engine::WireEnd {
 public:
  using WireEnd::WireEnd;

  std::unique_ptr<transport::Channel> open(transport::Reader&) override {
    return std::make_unique<Sink>();
  }
};

// A real engine, with one peer that has proved itself and then says what the input says.
class Victim final : transport::Network, engine::Surroundings {
 public:
  enum Step : std::uint8_t { arrive, receive, send, cancel, probe, steps };

  Victim() : core_(setup(), *this, *this, gate_) {
    Handshake dialler =
        Handshake::dialled(std::make_unique<LineEnd>(back_, forth_), far_end, near_end.id, 0);
    caller_ = std::make_unique<LineEnd>(forth_, back_);
    for (int turn = 0; turn < 2; ++turn) {
      dialler.advance();
      core_.serve(false);
    }
    require(peer_.link.state == engine::Link::State::attached);
  }

  void take_step(Input& input) {
    const std::uint8_t step = take_byte(input) % steps, amount = take_byte(input);
    const engine::Envelope envelope{0, 0, amount % 4};
    if (step == arrive) {
      const Input piece = input.first(std::min<std::size_t>(amount, input.size()));
      input = input.subspan(piece.size());
      peer_.consume(std::as_bytes(piece));
    } else if (step == receive) {
      Job& job = jobs_.emplace_back(amount);
      const bool is_wild = amount >= 128;
      engine_.receive(job.transfer, is_wild ? nullptr : &peer_,
                      is_wild ? engine::Envelope{0, engine::any_source, engine::any_tag} : envelope,
                      job.buffer());
    } else if (step == send) {
      Job& job = jobs_.emplace_back(amount);
      engine_.send(job.transfer, peer_, envelope, job.buffer());
    } else if (step == cancel && !jobs_.empty()) {
      engine_.cancel(jobs_[amount % jobs_.size()].transfer);
    } else {
      engine_.probe(&peer_, envelope);
    }
    core_.progress(transport::Effort::thorough);
  }

  // Nothing that it has said may leave a transfer hanging.
  void lose_peer() {
    core_.connector.learn({far_end.id, control::Fate::lost, 0, {}, {}});
    for (Job& job : jobs_) {
      if (job.transfer.stage == engine::Transfer::Stage::posted) engine_.cancel(job.transfer);
    }
    core_.progress(transport::Effort::thorough);
    for (const Job& job : jobs_) require(job.transfer.done());
  }

 private:
  struct Job {
    explicit Job(std::size_t size) : bytes(size) {}
    datatype::Buffer buffer() { return datatype::plain_bytes(bytes.data(), std::ssize(bytes)); }

    std::vector<std::byte> bytes;
    engine::Transfer transfer;
  };

  // Small, so that short inputs reach every limit. Payloads go to the heap, where ASan sees them.
  static engine::Core::Setup setup() {
    engine::Core::Setup small{near_end, {}, {}};
    small.settings.pool_bytes_max = 8 << 10;
    small.tuning.eager_bytes_max = small.tuning.data_frame_bytes_max = 100;
    small.tuning.budget_bytes = small.tuning.credit_bytes_least = 1 << 10;
    small.tuning.envelope_window = 2;
    return small;
  }

  std::vector<transport::Route> routes(Input, bool) override { return {}; }
  std::string describe(const transport::Route&) const override { return {}; }
  std::unique_ptr<transport::Connection> dial(const transport::Route&) override { return {}; }
  std::unique_ptr<transport::Connection> accept() override { return std::move(caller_); }
  std::unique_ptr<transport::Channel> open_loop(transport::Reader&) override { return {}; }
  bool poll(transport::Effort) override { return false; }
  void collect_events() override {}
  void flush() override {}
  bool arm() override { return false; }
  void disarm() override {}

  Instant now() const override { return Instant(std::chrono::seconds(1)); }
  void set_alarm(Instant) override {}
  void look_up(ProcessId) override {}
  void warn(std::string_view) override {}
  [[noreturn]] void end_job(std::string_view reason) override {
    throw Error(ErrorClass::other, std::string(reason));
  }

  Line forth_, back_;
  std::unique_ptr<transport::Connection> caller_;
  std::deque<Job> jobs_;
  engine::Gate gate_;
  engine::Core core_;
  engine::Engine engine_{core_};
  engine::Peer& peer_ = core_.peer(far_end.id);
};

void feed_frames(Input input) {
  Victim victim;
  while (!input.empty()) victim.take_step(input);
  victim.lose_peer();
}

Seeds frame_seeds() {
  const auto arrival = [](const Frame& frame, std::string_view body = {}) {
    const std::string bytes(reinterpret_cast<const char*>(&frame), sizeof frame);
    return std::string{Victim::arrive, char(bytes.size() + body.size())} + bytes +
           std::string(body);
  };
  const std::string receive{Victim::receive, 8}, send{Victim::send, 120}, cancel{Victim::cancel, 0};
  const std::string eager = arrival({.kind = FrameKind::eager, .bytes = 4}, "four");
  const std::string data = arrival({.kind = FrameKind::data, .bytes = 4}, "four");
  const auto announcement = [&](std::uint8_t flags) {
    return arrival({.kind = FrameKind::announce, .flags = flags, .bytes = 4});
  };
  return {eager + receive + receive + eager,
          announcement(0) + receive + data,
          announcement(Frame::starved) + receive + data,
          announcement(0) + arrival({.kind = FrameKind::cancel}),
          send + arrival({.kind = FrameKind::pull, .credit_units = 9, .bytes = 120}),
          send + cancel + arrival({.kind = FrameKind::cancelled}),
          send + send + send + arrival({.kind = FrameKind::widen}),
          arrival({.kind = FrameKind::note, .bytes = 20}) +
              arrival({.kind = FrameKind::note, .bytes = 4}),
          arrival({.kind = FrameKind::stalled}) + receive + arrival({.kind = FrameKind::marker})};
}

// The listener has another secret than the seed was signed with, so no input may get an answer.
void feed_greeting(Input input) {
  const std::uint8_t parser = take_byte(input) % 3;
  if (parser == 1) {
    const std::vector<std::uint8_t> again = encode(transport::decode_address(input));
    return require(std::ranges::equal(again, input));
  }
  if (parser == 2) {
    control::Greeting greeting{};
    as_text(input).copy(reinterpret_cast<char*>(&greeting), sizeof greeting);
    return control::require_same_protocol(greeting, "it");
  }
  const engine::Identity listener{.id = near_end.id, .secret = {8}};
  Line in(std::as_bytes(input).begin(), std::as_bytes(input).end()), out;
  Handshake call = Handshake::accepted(std::make_unique<LineEnd>(in, out), listener);
  const Handshake::Event event = call.advance();
  require(event != Handshake::Event::hello && event != Handshake::Event::established);
  require(out.size() <= sizeof(engine::Preamble));
  call.their_preamble().describe();
}

Seeds greeting_seeds() {
  engine::Greeting hello{.from = far_end.id, .to = near_end.id};
  hello.sign(far_end.secret, {});
  const control::Greeting greeting = control::make_greeting();
  transport::Address address;
  address.tcp_hosts = {0x0a000001};
  return {seed_for(0, {reinterpret_cast<const std::uint8_t*>(&hello), sizeof hello}),
          seed_for(1, encode(address)),
          seed_for(2, {reinterpret_cast<const std::uint8_t*>(&greeting), sizeof greeting})};
}

}  // namespace

const Target wire{"wire", feed_frames, frame_seeds};
const Target handshake{"handshake", feed_greeting, greeting_seeds};

}  // namespace shoal::fuzz
