// Streams on a fabric that does all that libfabric may do and its tcp provider seldom does: it
// completes out of order, says "later", and refuses registrations.
#include "transport/ofi/stream.hpp"

#include <gtest/gtest.h>

#include <cstring>
#include <random>

namespace shoal::transport::ofi {
namespace {

class FickleEndpoint final : public Endpoint {
 public:
  FickleEndpoint(std::mt19937& random, bool pins) : random_(random) {
    traits_.read_bytes_max = 100'000;
    traits_.pins = pins;
  }

  Bytes name() const override { return {}; }
  std::optional<PeerAddress> add_peer(Bytes) override { return 0; }
  void remove_peer(PeerAddress) override {}
  int wait_descriptor() const override { return -1; }
  bool try_wait() override { return false; }
  void shut() override {}

  std::unique_ptr<Registration> register_memory(Bytes, Access access) override {
    return access != Access::messages && sometimes() ? nullptr : std::make_unique<Registration>();
  }

  Posted receive(Room room, const Registration&, Operation& operation) override {
    receives_.emplace_back(room, &operation);
    return Posted::yes;
  }

  Posted send(PeerAddress, Bytes message, const Registration&, Operation& operation) override {
    if (sometimes() || peer->receives_.empty()) return Posted::later;
    const auto [room, receive] = peer->receives_.back();
    peer->receives_.pop_back();
    std::ranges::copy(message, room.begin());
    peer->pending_.push_back({{receive, message.size()}});
    pending_.push_back({{&operation}});
    return Posted::yes;
  }

  Posted read(PeerAddress, const RemoteMemory& source, std::byte* target, const Registration&,
              Operation& operation) override {
    if (sometimes()) return Posted::later;
    ++reads;
    pending_.push_back(
        {{&operation}, {reinterpret_cast<std::byte*>(source.address), source.bytes}, target});
    return Posted::yes;
  }

  std::size_t poll(std::span<Completion> completions) override {
    if (pending_.empty()) return 0;
    std::swap(pending_.back(), pending_[random_() % pending_.size()]);
    std::ranges::copy(pending_.back().source, pending_.back().target);
    completions[0] = pending_.back().completion;
    completions[0].error = error;
    pending_.pop_back();
    return 1;
  }

  FickleEndpoint* peer = nullptr;
  const char* error = nullptr;
  int reads = 0;

 private:
  struct Pending {
    Completion completion;
    Bytes source = {};
    std::byte* target = nullptr;
  };

  bool sometimes() { return random_() % 4 == 0; }

  std::mt19937& random_;
  std::vector<std::pair<Room, Operation*>> receives_;
  std::vector<Pending> pending_;
};

struct Side final : Reader, Stream::Owner {
  Side(std::mt19937& generator, bool pins)
      : random(generator),
        port(std::make_unique<FickleEndpoint>(random, pins), nullptr, 0),
        endpoint(static_cast<FickleEndpoint&>(port.endpoint())) {}

  void join(Side& other, std::uint64_t token) {
    endpoint.peer = &other.endpoint;
    stream.aim("peer", token);
  }

  bool consume(Bytes piece) override {
    std::memcpy(&input.at(input_bytes), piece.data(), piece.size());
    placed(piece.size());
    return true;
  }
  bool expects_input() override { return true; }
  Room destination() override { return random() % 4 ? Room(input).subspan(input_bytes) : Room(); }
  void placed(std::size_t bytes) override { input_bytes += bytes; }
  void ended() override {}
  void on_busy() override {}
  void on_holding() override {}

  // As the engine does. What has been taken is spoilt at once.
  void write_some() {
    if (body.empty()) {
      head_due = true;
      body.resize(random() % (1 << random() % 19));
      const auto stamp = random();
      for (std::size_t i = 0; i < body.size(); i += 61) body[i] = std::byte(stamp + i);
      rest = body;
    }
    const std::array<std::byte, head_bytes> head{std::byte(output.size())};
    const auto taken = stream.write(head_due ? &head : nullptr, rest);
    if (!taken) return;
    if (std::exchange(head_due, false)) output.insert(output.end(), head.begin(), head.end());
    output.insert(output.end(), rest.data(), rest.data() + *taken);
    if (*taken > 0) std::memset(rest.data(), 0xee, *taken);
    rest = rest.subspan(*taken);
    if (rest.empty()) body.clear();
  }

  void poll() {
    port.poll();
    stream.advance();
  }

  std::mt19937& random;
  Port port;
  FickleEndpoint& endpoint;
  Stream stream{port, *this, *this};
  std::vector<std::byte> body;
  Room rest;
  bool head_due = true;
  std::vector<std::byte> output;
  std::vector<std::byte> input = std::vector<std::byte>(2 << 20);
  std::size_t input_bytes = 0;
};

TEST(FabricStream, KeepsEveryByteInOrderInBothDirections) {
  int reads = 0;
  for (unsigned seed = 1; seed <= 20; ++seed) {
    std::mt19937 random(seed);
    Side a(random, seed % 2);
    Side b(random, seed % 2);
    a.join(b, b.stream.token());
    b.join(a, a.stream.token());
    for (int step = 0; step < 20'000; ++step) {
      Side& side = random() % 2 ? a : b;
      const bool writes = random() % 2 && (side.output.size() < 1 << 20 || !side.body.empty());
      writes ? side.write_some() : side.poll();
    }
    for (const auto& [from, to] : {std::pair(&a, &b), std::pair(&b, &a)}) {
      ASSERT_GE(from->output.size(), 1U << 20) << seed;
      ASSERT_EQ(to->input_bytes, from->output.size()) << seed;
      ASSERT_EQ(std::memcmp(to->input.data(), from->output.data(), to->input_bytes), 0) << seed;
      ASSERT_FALSE(from->stream.is_busy() || from->stream.failure()) << seed;
    }
    reads += a.endpoint.reads;
  }
  EXPECT_GT(reads, 20);
}

TEST(FabricStream, DropsPacketsWithoutItsToken) {
  std::mt19937 random(1);
  Side a(random, true);
  Side b(random, true);
  a.join(b, b.stream.token() + 1);
  for (int step = 0; step < 100; ++step) {
    a.write_some();
    a.poll();
    b.poll();
  }
  EXPECT_GT(a.stream.packets_written(), 0U);
  EXPECT_EQ(b.input_bytes, 0U);
}

TEST(FabricStream, BreaksWhenASendFails) {
  std::mt19937 random(1);
  Side a(random, true);
  Side b(random, true);
  a.join(b, b.stream.token());
  a.endpoint.error = "no route";
  for (int step = 0; step < 100; ++step) {
    a.write_some();
    a.poll();
  }
  EXPECT_STREQ(a.stream.failure(), "no route");
}

}  // namespace
}  // namespace shoal::transport::ofi
