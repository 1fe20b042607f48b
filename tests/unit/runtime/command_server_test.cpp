#include "runtime/coordinator/command_server.hpp"

#include <gtest/gtest.h>
#include <poll.h>
#include <sys/socket.h>

#include <future>
#include <nlohmann/json.hpp>
#include <thread>

#include "base/hex.hpp"
#include "runtime/commands/address.hpp"
#include "runtime/commands/protocol.hpp"
#include "runtime/commands/rank_ranges.hpp"
#include "runtime/coordinator/loans.hpp"
#include "runtime/io/blocking.hpp"
#include "runtime/io/child.hpp"

namespace shoal::runtime {
namespace {

using Message = nlohmann::json;
namespace request = control::request;

struct FakeJobView final : JobView {
  control::OperationId submit(control::Request request) override {
    requests.push_back(std::move(request));
    return requests.size();
  }
  JobStatus status() const override {
    return {"running",
            "",
            0,
            {{"a", 2, "up"}, {"b", 1, "unused"}},
            {{HostId{0}, 100, "running", 2}, {HostId{0}, 101, "running", 0}}};
  }
  void inquire(const control::Inquiry& inquiry) override { on_inquiry(inquiry.number); }

  std::vector<control::Request> requests;
  std::function<void(std::uint64_t)> on_inquiry;
};

struct DeafLoansListener final : Loans::Listener {
  void tell_user(const std::string&) override {}
  void happened(const Event&) override {}
  void launcher_ended(control::Ticket, const std::string&) override {}
};

// A command, as the frozen protocol has it.
class FakeCommand {
 public:
  explicit FakeCommand(const JobAddress& address) : socket_(dial_job(address)), hello(read()) {}

  void write(std::string_view bytes) {
    while (!bytes.empty() && wait_for(POLLOUT)) {
      const ssize_t size = ::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
      if (size < 0) return;
      bytes.remove_prefix(size);
    }
  }
  Message ask(const std::string& line) {
    write(line + "\n");
    return read();
  }
  // Null at the end.
  Message read() {
    while (incoming_.find('\n') == std::string::npos) {
      std::array<char, 4096> buffer;
      if (!wait_for(POLLIN)) throw std::runtime_error("the server is silent");
      const ssize_t size = ::recv(socket_.get(), buffer.data(), buffer.size(), 0);
      if (size <= 0) return nullptr;
      incoming_.append(buffer.data(), size);
    }
    const std::string line = incoming_.substr(0, incoming_.find('\n') + 1);
    incoming_.erase(0, line.size());
    return Message::parse(line);
  }

 private:
  bool wait_for(short events) {
    pollfd wanted{socket_.get(), events, 0};
    return ::poll(&wanted, 1, 60'000) == 1;
  }

  Fd socket_;
  std::string incoming_;

 public:
  Message hello;
};

// The server runs on a thread of its own, and the test plays its commands.
class CommandServerTest : public testing::Test {
 protected:
  CommandServerTest() {
    spec.name = text("unit test {} \xff", ::getpid());
    server = CommandServer::create(loop, spec, job, loans);
    for (const JobAddress& listed : list_job_addresses()) {
      if (listed.is_named(spec.name)) address = listed;
    }
    await_task();
    thread_ = std::thread([this] { loop.run(); });
  }
  ~CommandServerTest() override {
    on_loop([&] { loop.stop(); });
    thread_.join();
  }

  void on_loop(const std::function<void()>& task) {
    const auto packaged = std::make_shared<std::packaged_task<void()>>(task);
    std::future<void> done = packaged->get_future();
    {
      const std::lock_guard lock(mutex_);
      task_ = packaged;
    }
    write_all(bell_.write_end.get(), "x");
    done.get();
  }

  template <class Request>
  Request submitted(const std::string& line) {
    EXPECT_EQ(FakeCommand(address).ask(line)["type"], "queued");
    Request found;
    on_loop([&] { found = std::get<Request>(job.requests.back()); });
    return found;
  }

  std::string cause_of_rejecting(const std::string& line, const char* error = "bad-request") {
    FakeCommand command(address);
    Message result = command.ask(line);
    EXPECT_EQ(result["error"], error) << line.substr(0, 80);
    EXPECT_EQ(command.read(), nullptr);
    on_loop([&] { EXPECT_TRUE(job.requests.empty()); });
    return result["causes"][0];
  }

  EventLoop loop;
  JobSpec spec;
  FakeJobView job;
  Roster roster;
  DeafLoansListener listener;
  Loans loans{loop, job, roster, {}, listener};
  std::unique_ptr<CommandServer> server;
  JobAddress address;

 private:
  void await_task() {
    ear_.when_readable([this] {
      char byte = 0;
      read_some(ear_.get(), &byte, 1);
      await_task();
      const std::lock_guard lock(mutex_);
      (*task_)();
    });
  }

  Pipe bell_ = make_pipe();
  Descriptor ear_{loop, std::move(bell_.read_end)};
  std::mutex mutex_;
  std::shared_ptr<std::packaged_task<void()>> task_;
  std::thread thread_;
};

TEST(JobAddress, HashesNamesWithXxh64ForEver) {
  EXPECT_TRUE((JobAddress{0, 0x44bc2cf5ad770999}.is_named("abc")));
  EXPECT_FALSE((JobAddress{1, 0x44bc2cf5ad770999}.is_named("abc")));
}

TEST(RankRanges, AreSortedMergedAndCutAtTheFirstMissingRank) {
  using Ranks = std::vector<std::uint32_t>;
  EXPECT_EQ(parse_rank_ranges("7,2-4, 3-5,0,3,", 8), (Ranks{0, 2, 3, 4, 5, 7}));
  EXPECT_EQ(parse_rank_ranges("2-2000000000", 4), (Ranks{2, 3, 4}));
  EXPECT_EQ(parse_rank_ranges("90,1,80", 4), (Ranks{1, 80}));
  for (const char* bad : {"", ",", "x", "-1", "1-", "3-1", "1-2-3", "0x1", "99999999999"}) {
    EXPECT_THROW(parse_rank_ranges(bad, 4), Error) << bad;
  }
}

TEST_F(CommandServerTest, SpeaksFirst) {
  Message hello = FakeCommand(address).hello;
  EXPECT_EQ(hello["type"], "hello");
  EXPECT_EQ(hello["protocol"], 1);
  EXPECT_EQ(hello["job"]["name"], text("unit test {} \uFFFD", ::getpid()));
  EXPECT_EQ(hello["job"]["size"], 2);
  EXPECT_EQ(hello["job"]["hosts"], 1);
}

TEST_F(CommandServerTest, TakesTheRequestsOfProtocolOneAndIgnoresUnknownFields) {
  submitted<request::Pause>(R"({"protocol":9,"command":"pause","later":{"x":[1]}})");
  submitted<request::Resume>(R"({"command":"resume"})");
  const auto notice =
      submitted<request::Notify>(R"({"command":"notify","tag":-7,"data_hex":"00fF0a"})");
  EXPECT_EQ(notice.tag, -7);
  EXPECT_EQ(notice.data, std::string("\0\xff\n", 3));
  const auto move =
      submitted<request::Move>(R"({"command":"move","ranks":"1,0","host":"b","dry_run":true})");
  EXPECT_EQ(move.ranks, (std::vector<std::uint32_t>{0, 1}));
  EXPECT_EQ(move.host, "b");
  EXPECT_TRUE(move.dry_run);
  const auto checkpoint =
      submitted<request::Checkpoint>(R"({"command":"checkpoint","folder_hex":"2fe9","stop":true})");
  EXPECT_EQ(checkpoint.folder, "/\xe9");
  EXPECT_TRUE(checkpoint.stop);
  EXPECT_FALSE(checkpoint.dry_run);
}

TEST_F(CommandServerTest, TakesTheLongestNotice) {
  const std::string data(control::notice_bytes_max, '\x80');
  const std::string line = R"({"command":"notify","tag":1,"data_hex":")" + to_hex(data) + "\"}";
  EXPECT_TRUE(submitted<request::Notify>(line).data == data);
}

TEST_F(CommandServerTest, NamesWhatIsWrongWithARequest) {
  std::string many_values = "[";
  for (int i = 0; i < 500'000; ++i) many_values += "{},";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "not a JSON object"},
      {"[1]", "not a JSON object"},
      {"{\"command\":\"\xff\"}", "not a JSON object"},
      {R"({"command":"pause","x":1e999})", "not a JSON object"},
      {R"({"command":3})", "'command'"},
      {R"({"command":"notify","tag":4294967296,"data_hex":""})", "'tag'"},
      {R"({"command":"notify","tag":1,"data_hex":"abc"})", "'data_hex'"},
      {R"({"command":"notify","tag":1,"data_hex":"zz"})", "'data_hex'"},
      {R"({"command":"move","ranks":"one","host":"b"})", "'one'"},
      {R"({"command":"move","ranks":"1","host":"b","dry_run":"yes"})", "'dry_run'"},
      {R"({"command":"checkpoint","folder_hex":"61"})", "absolute"},
      {R"({"command":"checkpoint","folder_hex":"2f00"})", "absolute"},
      {std::string(1 << 20, '['), "nested too deeply"},
      {many_values, "too many values"},
      {std::string(request_bytes_max + 1, ' '), "over the limit"},
  };
  for (const auto& [line, words] : cases) {
    const std::string cause = cause_of_rejecting(line);
    EXPECT_NE(cause.find(words), std::string::npos) << cause;
  }
  EXPECT_TRUE(cause_of_rejecting(R"({"command":"levitate"})", "unknown-command")
                  .ends_with("has no command 'levitate'"));
}

TEST_F(CommandServerTest, GivesEachCommandItsOwnStepsAndOutcome) {
  FakeCommand first(address), second(address);
  first.ask(R"({"command":"pause"})");
  second.ask(R"({"command":"resume"})");
  on_loop([&] {
    server->operation_advanced(77, "wait", 0);
    server->operation_ended(77, {});
    server->operation_advanced(1, "copy", 5);
    server->operation_ended(2, {ErrorClass::unsupported_operation, {"one", "two"}});
    server->operation_ended(1, {.bytes = 9, .stall_us = 8, .callbacks = 7, .ranks = {6}});
  });
  EXPECT_EQ(first.read(), R"({"type":"progress","step":"copy","bytes":5})"_json);
  EXPECT_EQ(first.read(),
            R"({"type":"result","ok":true,"bytes":9,"stall_us":8,"callbacks":7,
                "ranks":[6],"leavers":[],"host":null})"_json);
  EXPECT_EQ(first.read(), nullptr);
  EXPECT_EQ(second.read(),
            R"({"type":"result","ok":false,"error":"refused","causes":["one","two"]})"_json);
}

TEST_F(CommandServerTest, SparesASlowReaderProgressButNoStep) {
  FakeCommand command(address);
  command.ask(R"({"command":"pause"})");
  on_loop([&] {
    for (int bytes = 0; bytes < 100'000; ++bytes) server->operation_advanced(1, "copy", bytes);
    server->operation_advanced(1, "freeze", 0);
    server->operation_ended(1, {});
  });
  int copies = 0;
  Message message;
  while ((message = command.read())["step"] == "copy") ++copies;
  EXPECT_LT(copies, 50'000);
  EXPECT_EQ(message["step"], "freeze");
  EXPECT_EQ(command.read()["ok"], true);
}

TEST_F(CommandServerTest, AnswersEveryoneWhenTheJobEnds) {
  FakeCommand stopper(address), waiter(address), follower(address);
  stopper.ask(R"({"command":"checkpoint","folder_hex":"2f","stop":true})");
  waiter.ask(R"({"command":"pause"})");
  on_loop([&] { server->happened({"started", "go"}); });
  EXPECT_EQ(follower.ask(R"({"command":"events","follow":true})")["kind"], "started");
  on_loop([&] {
    server->happened({"moved", "it moved", {1}, "b"});
    server->operation_ended(1, {});
    server.reset();
  });
  EXPECT_EQ(stopper.read()["ok"], true);
  EXPECT_EQ(stopper.read(), nullptr);
  EXPECT_EQ(waiter.read()["causes"][0], "the job has ended");
  Message event = follower.read();
  EXPECT_EQ(event.erase("time"), 1U);
  EXPECT_EQ(event, R"({"type":"event","number":2,"kind":"moved","text":"it moved","ranks":[1],
                       "host":"b"})"_json);
  EXPECT_EQ(follower.read()["ok"], true);
  EXPECT_FALSE(dial_job(address));
}

TEST_F(CommandServerTest, StatusDoesWithoutASilentRank) {
  Timer timer(loop);
  on_loop([&] {
    job.on_inquiry = [&](std::uint64_t number) {
      timer.set({}, [&, number] {
        server->rank_answered(0, {.inquiry = number + 1, .channels = 9});
        server->rank_answered(1, {.inquiry = number, .channels = 4, .unmatched_bytes = 5});
      });
    };
  });
  Message status = FakeCommand(address).ask(R"({"command":"status"})");
  EXPECT_EQ(status["hosts"], R"([{"name":"a","slots":2,"state":"up","ranks":[0,1]},
                                 {"name":"b","slots":1,"state":"unused","ranks":[]}])"_json);
  EXPECT_EQ(status["ranks"][0]["channels"], nullptr);
  EXPECT_EQ(status["ranks"][0]["moves"], 2);
  EXPECT_EQ(status["ranks"][1]["channels"], 4);
  EXPECT_EQ(status["ranks"][1]["unmatched_bytes"], 5);
}

TEST_F(CommandServerTest, ForgetsOldEventsAndLetsAStalledFollowerGo) {
  FakeCommand follower(address);
  on_loop([&] { server->happened({"started", "go"}); });
  follower.ask(R"({"command":"events","follow":true})");
  on_loop([&] {
    for (int i = 0; i < 99; ++i) server->happened({"notified", std::string(64 << 10, 'x')});
  });
  Message message;
  while ((message = follower.read())["type"] == "event") continue;
  EXPECT_EQ(message["causes"][0], "the events were not read in time");

  FakeCommand reader(address);
  int number = reader.ask(R"({"command":"events"})")["number"];
  EXPECT_EQ(number, 70);
  while ((message = reader.read())["type"] == "event") EXPECT_EQ(message["number"], ++number);
  EXPECT_EQ(number, 100);
}

TEST_F(CommandServerTest, ServesPastSilentAndSlowCommands) {
  std::vector<FakeCommand> silent;
  silent.reserve(300);
  for (int i = 0; i < 300; ++i) silent.emplace_back(address).write(R"({"command")");
  EXPECT_EQ(silent.front().read()["ok"], false);
  FakeCommand slow(address);
  for (const char letter : std::string(R"({"command":"pause"})")) slow.write({&letter, 1});
  EXPECT_EQ(slow.ask("")["type"], "queued");
}

TEST_F(CommandServerTest, BoundsTheOperationsOfCommandsThatLeft) {
  const std::string pause = R"({"command":"pause"})";
  for (int i = 0; i < 128; ++i) ASSERT_EQ(FakeCommand(address).ask(pause)["type"], "queued");
  EXPECT_EQ(FakeCommand(address).ask(pause)["error"], "refused");
  on_loop([&] { server->operation_ended(1, {}); });
  EXPECT_EQ(FakeCommand(address).ask(pause)["type"], "queued");
}

}  // namespace
}  // namespace shoal::runtime
