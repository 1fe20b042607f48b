// Two real engines with their control threads, on the real transports, detaching all the time.

#include <gtest/gtest.h>

#include <numeric>

#include "rank/control_thread.hpp"
#include "transport/host_network.hpp"

namespace shoal::rank {
namespace {

using namespace std::chrono_literals;
using engine::Transfer;

struct Variant {
  bool tcp;
  int threads;
};

class TestRank final : engine::Surroundings, Participant::Effects, ControlThread::Listener {
 public:
  TestRank(std::uint32_t index, Variant variant)
      : settings_(read_settings([&](std::string_view name) {
          return name == "SHOAL_TRANSPORTS" && variant.tcp ? "tcp" : nullptr;
        })),
        network_(transport::HostNetwork::create(settings_)),
        address_(network_->listen(transport::Reach::this_host)),
        core_({engine::Identity{{1, index}}, settings_, {}, engine::Crowding::throttled}, *network_,
              *this, gate),
        engine(core_) {
    const engine::Entered inside(gate);
    gate.set_single_threaded(variant.threads == 1);
  }

  void start(const TestRank& other) {
    other_ = {{1, 1 - engine.self().index}, control::Fate::running, 0, {}, other.address_};
    thread_.emplace(ControlThread::Duties{gate, core_, participant_, *this, alarm_, bell_,
                                          network_->event_descriptor(), no_daemon_, 5});
  }
  void stop() {
    const engine::Entered inside(gate);
    thread_.reset();
  }
  engine::Peer& other() { return engine.peer(other_.process); }

  engine::Gate gate;

 private:
  Instant now() const override { return Clock::now(); }
  void set_alarm(Instant when) override { alarm_.set(when); }
  void look_up(ProcessId) override { core_.connector.learn(other_); }
  void warn(std::string_view message) override { ADD_FAILURE() << message; }
  [[noreturn]] void end_job(std::string_view reason) override {
    shoal::warn(reason);
    std::abort();
  }

  // With no daemon, no operation comes.
  void report(const control::FromRank&) override {}
  control::Address listen(bool) override { return {}; }
  void stop_listening() override {}
  bool start_hooks(Occasion) override { return false; }
  bool start_notice(const control::step::Notice&) override { return false; }
  void start_survey(const control::step::Offer&) override {}
  void start_offer(control::OperationId, const control::step::Offer&) override {}
  void start_copy() override {}
  void freeze() override {}
  void drop_image(control::OperationId) override {}
  std::vector<std::uint32_t> companions(bool) override { return {}; }
  void offer_resize() override {}
  Testament write_testament() override { return {{}, {}}; }
  std::vector<control::PlanChange> propose_plans(const control::step::Propose&) override {
    return {};
  }
  void adopt_plans(const std::vector<control::PlanChange>&) override {}
  void on_message(control::ToRank&) override {}
  void on_bell() override {}
  bool after_turn() override { return false; }

  Settings settings_;
  Alarm alarm_;
  Bell bell_;
  const std::atomic<DaemonLink*> no_daemon_ = nullptr;
  std::unique_ptr<transport::HostNetwork> network_;
  control::Address address_;
  engine::Core core_;
  Participant participant_{core_, *this, 1s};
  control::Location other_;
  std::optional<ControlThread> thread_;

 public:
  engine::Engine engine;
};

// From outside, nothing but the control thread can finish the transfer.
void finish(TestRank& rank, const Transfer& transfer, bool from_outside) {
  while (from_outside && !transfer.done()) {
    const engine::Left outside(rank.gate);
    std::this_thread::sleep_for(1ms);
  }
  rank.engine.wait(transfer);
}

void exchange_messages(TestRank& rank, int tag) {
  for (int round = 0; round < 300; ++round) {
    std::vector<int> sent(round % 30 == 0 ? 200'000 : round * round % 3000);
    std::iota(sent.begin(), sent.end(), round + tag);
    std::vector<int> received(sent.size());
    const auto bytes = static_cast<Count>(sent.size() * sizeof(int));
    Transfer send;
    Transfer receive;
    {
      const engine::Entered inside(rank.gate);
      rank.engine.send(send, rank.other(), {0, 0, tag}, datatype::plain_bytes(sent.data(), bytes));
      rank.engine.receive(receive, &rank.other(), {0, 0, tag},
                          datatype::plain_bytes(received.data(), bytes));
      finish(rank, receive, round % 20 == 0);
      finish(rank, send, round % 20 == 0);
    }
    ASSERT_EQ(receive.status.error, ErrorClass::success);
    ASSERT_TRUE(received == sent) << "round " << round;
  }
}

class Takeover : public testing::TestWithParam<Variant> {};

TEST_P(Takeover, LosesNothing) {
  TestRank first(0, GetParam());
  TestRank second(1, GetParam());
  first.start(second);
  second.start(first);
  {
    std::vector<std::jthread> threads;
    for (int tag = 0; tag < GetParam().threads; ++tag) {
      threads.emplace_back(exchange_messages, std::ref(first), tag);
      threads.emplace_back(exchange_messages, std::ref(second), tag);
    }
  }
  first.stop();
  second.stop();
}

INSTANTIATE_TEST_SUITE_P(All, Takeover,
                         testing::Values(Variant{false, 1}, Variant{true, 1}, Variant{false, 3},
                                         Variant{true, 3}));

}  // namespace
}  // namespace shoal::rank
