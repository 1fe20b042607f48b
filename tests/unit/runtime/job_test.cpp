#include "runtime/coordinator/job.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "base/error.hpp"

namespace shoal::runtime {
namespace {

using namespace control;
using Lines = std::vector<std::string>;

constexpr std::uint32_t job_id = 77;
constexpr HostId a{0}, b{2};

// Ranks 0 and 1 on host a, 2 and 3 on host b, and a host between them with none.
class JobTest : public testing::Test, public JobEffects {
 protected:
  void begin(JobSpec::OnFailure policy = JobSpec::OnFailure::abort) {
    JobSpec spec;
    spec.hosts = {{"a"}, {"idle"}, {"b"}};
    spec.applications.resize(1);
    spec.ranks = {{0, a}, {0, a}, {0, b}, {0, b}};
    spec.on_failure = policy;
    job.emplace(spec, job_id, read_settings([](const char*) { return nullptr; }), *this);
    job->begin();
  }
  void run(JobSpec::OnFailure policy = JobSpec::OnFailure::abort) {
    begin(policy);
    for (const HostId host : {a, b}) {
      job->connected(host);
      job->handle(host, Prepared{});
    }
    sent.clear();
  }
  static HostId host_of(std::uint32_t rank) { return rank < 2 ? a : b; }
  void join_all() {
    for (std::uint32_t rank = 0; rank < 4; ++rank) job->handle(host_of(rank), Joined{rank});
  }
  void finish(std::uint32_t rank, int status = 0) {
    job->handle(host_of(rank), Finalized{rank});
    job->handle(host_of(rank), Exited{rank, status, 0});
  }
  template <class Kind>
  std::vector<Kind> sent_to(HostId host) {
    std::vector<Kind> found;
    for (const ToDaemon& message : sent) {
      const auto* order = std::get_if<Kind>(&message.order);
      if (order && message.host == host) found.push_back(*order);
    }
    return found;
  }

  void start_daemon(HostId host) override { started.push_back(host); }
  void cancel_daemon(HostId host) override { cancelled.push_back(host); }
  void send(HostId host, const Order& order) override { sent.push_back({host, order}); }
  void tell_user(const std::string& message) override { told.push_back(message); }

  // The simulator tests the operations.
  Instant now() const override { return {}; }
  void set_timer(Instant) override {}
  bool daemon_lingers(HostId) const override { return false; }
  void process_gone(std::uint32_t) override {}
  void hold_input(std::uint32_t) override {}
  void follow_input(std::uint32_t, HostId, HostId) override {}
  void open_checkpoint(OperationId, const std::string&, bool) override {}
  void commit_checkpoint(OperationId, const SavedJob&) override {}
  void abandon_checkpoint() override {}
  void operation_advanced(OperationId, const char*, std::uint64_t) override {}
  void operation_ended(OperationId, const Outcome&) override {}
  void happened(const Event&) override {}
  void rank_answered(std::uint32_t, const Standing&) override {}

  std::optional<Job> job;
  std::vector<HostId> started, cancelled;
  std::vector<ToDaemon> sent;
  Lines told;
};

TEST_F(JobTest, StartsWhenEveryHostWithARankIsPrepared) {
  begin();
  EXPECT_EQ(started, (std::vector{a, b}));
  job->connected(a);
  job->handle(a, Prepared{true});
  job->connected(b);
  EXPECT_TRUE(sent.empty());
  job->handle(b, Prepared{false});
  EXPECT_TRUE(sent_to<Start>(b).at(0).job_crowded);
}

TEST_F(JobTest, AHostThatCannotStartCancelsTheOthers) {
  begin(JobSpec::OnFailure::keep_going);
  job->disconnected(a, "no\033route");
  EXPECT_EQ(told, Lines{"cannot start on host a: no\\x1broute"});
  EXPECT_EQ(cancelled, std::vector{b});
  EXPECT_TRUE(job->over());
  EXPECT_EQ(job->exit_status(), 1);
}

TEST_F(JobTest, ALookupWaitsForThePublicationAndLaterSeesTheEnd) {
  run();
  job->handle(a, Lookup{{job_id, 2}});
  EXPECT_TRUE(sent.empty());
  job->handle(b, Location{{job_id, 2}, Fate::running, 0, b, {4, 2}});
  const Location answer = sent_to<Location>(a).at(0);
  EXPECT_EQ(std::tuple(answer.fate, answer.epoch, answer.host, answer.address),
            std::tuple(Fate::running, 0U, b, Address{4, 2}));
  job->handle(b, Finalized{2});
  EXPECT_EQ(sent_to<Release>(b).at(0).index, 2U);
  job->handle(a, Lookup{{job_id, 2}});
  EXPECT_EQ(sent_to<Location>(a).at(1).fate, Fate::finalized);
}

TEST_F(JobTest, AProcessThatDoesNotExistIsLost) {
  run();
  job->handle(a, Lookup{{job_id, 4}});
  EXPECT_EQ(sent_to<Location>(a).at(0).fate, Fate::lost);
}

TEST_F(JobTest, ADaemonSpeaksOnlyForItsOwnRanks) {
  run();
  EXPECT_THROW(job->handle(a, Exited{2, 0, 0}), Error);
  EXPECT_THROW(job->handle(a, Joined{4}), Error);
}

TEST_F(JobTest, TheFirstFailureIsTheOnlyOneTold) {
  run();
  join_all();
  job->handle(b, Exited{3, 0, SIGSEGV});
  job->handle(a, Aborted{0, {9, "its peer is lost"}});
  job->handle(a, Exited{1, 0, SIGTERM});
  EXPECT_EQ(told, Lines{"rank 3 on b was killed by signal 11 (SIGSEGV, Segmentation fault)"});
  EXPECT_EQ(job->exit_status(), 139);
  EXPECT_EQ(sent_to<End>(a).at(0).signal, SIGTERM);
  job->handle(a, Done{});
  EXPECT_FALSE(job->over());
  job->handle(b, Done{});
  EXPECT_TRUE(job->over());
}

TEST_F(JobTest, AnAbortCodeBecomesTheStatusButNeverFalseSuccess) {
  for (const auto& [code, status] : {std::pair{7, 7}, {0, 0}, {-1, 255}, {256, 1}, {259, 3}}) {
    run();
    job->handle(a, Aborted{1, {code, ""}});
    EXPECT_TRUE(job->ending());
    EXPECT_EQ(job->exit_status(), status);
  }
}

TEST_F(JobTest, AStatusAfterFinalizeLetsTheOthersFinish) {
  run();
  join_all();
  finish(1, 4);
  finish(0, 5);
  finish(2);
  EXPECT_FALSE(job->ending());
  finish(3);
  EXPECT_EQ(sent_to<End>(a).at(0).signal, 0);
  EXPECT_EQ(told, Lines{"rank 1 on a exited with status 4 after MPI_Finalize"});
  EXPECT_EQ(job->exit_status(), 4);
}

TEST_F(JobTest, LeavingWithoutMpiIsAFailureOnlyOnceAnotherRankUsesIt) {
  run();
  job->handle(a, Exited{0, 0, 0});
  EXPECT_FALSE(job->ending());
  job->handle(b, Joined{2});
  EXPECT_EQ(
      told,
      Lines{
          "rank 0 on a exited without calling MPI_Init, which other ranks call; all of them must"});
  EXPECT_EQ(job->exit_status(), 1);
  EXPECT_EQ(sent_to<Location>(b).at(0).fate, Fate::lost);
}

TEST_F(JobTest, SurvivorsHearOnceOfEachRankOfALostHost) {
  run(JobSpec::OnFailure::keep_going);
  join_all();
  job->handle(b, Vanished{2});
  job->handle(b, Exited{2, 3, 0});
  job->disconnected(b, "cut");
  EXPECT_FALSE(job->ending());
  const std::vector<Location> news = sent_to<Location>(a);
  ASSERT_EQ(news.size(), 2U);
  EXPECT_EQ(std::tuple(news[0].process.index, news[1].process.index, news[1].fate),
            std::tuple(2U, 3U, Fate::lost));
  finish(0);
  finish(1);
  job->handle(a, Done{});
  EXPECT_TRUE(job->over());
  EXPECT_EQ(job->exit_status(), 1);
  EXPECT_EQ(told.size(), 2U);
}

TEST_F(JobTest, NoHostHearsOfALossUntilARankUsesMpi) {
  run(JobSpec::OnFailure::keep_going);
  job->handle(a, Exited{0, 1, 0});
  job->handle(a, Exited{1, 1, 0});
  EXPECT_TRUE(sent_to<Location>(b).empty());
  job->handle(b, Joined{2});
  job->handle(b, Joined{3});
  EXPECT_EQ(sent_to<Location>(b).size(), 2U);
}

TEST_F(JobTest, AnOperationBeginsWithTheLastMpiInitInAnyOrder) {
  std::array<std::uint32_t, 4> order{0, 1, 2, 3};
  do {
    run();
    job->submit(request::Notify{});
    for (const std::uint32_t rank : order) {
      EXPECT_TRUE(sent_to<StepFor>(a).empty());
      job->handle(host_of(rank), Joined{rank});
    }
    EXPECT_EQ(sent_to<StepFor>(a).size(), 1U);
  } while (std::ranges::next_permutation(order).found);
}

TEST_F(JobTest, AHostHearsOfNewPlansOnlyForItsOwnCommunicators) {
  run();
  join_all();
  struct : Operation::Owner {
    void launch(HostId) override {}
    void give_up(HostId, const std::string&) override {}
    void lose_in_transit(std::uint32_t, const std::string&) override {}
    void send_all(const Order&) override {}
    void answer(const Petitioner&, const Outcome&) override {}
    std::uint32_t enrol(Roster::Rank) override { return 0; }
    void retire(std::uint32_t) override {}
    void dismiss(std::uint32_t) override {}
  } owner;
  Roster roster = job->roster();
  const Settings settings = read_settings([](const char*) { return nullptr; });
  const auto replan = make_replan({1, roster, settings, *this, owner});
  replan->advance();
  for (std::uint32_t rank = 0; rank < 4; ++rank) {
    const PlanChange of_world{0, 0, 4, rank}, of_host{rank / 2 * 2, 9, 2, 5};
    replan->on_step_done(
        rank, {.operation = 1, .kind = step::Kind::propose, .changes = {of_world, of_host}});
  }
  replan->advance();
  for (const auto& [host, leader] : {std::pair{a, 0U}, {b, 2U}}) {
    const auto changes = std::get<step::Adopt>(sent_to<StepFor>(host).back().step.what).changes;
    ASSERT_EQ(changes.size(), 2U);
    EXPECT_EQ(std::tuple(changes[0].collective, changes[1].leader), std::tuple(3U, leader));
  }
}

TEST_F(JobTest, FinalizeWaitsForEveryRankThatIsNotLost) {
  run(JobSpec::OnFailure::keep_going);
  join_all();
  for (const std::uint32_t rank : {0, 1, 2}) job->handle(host_of(rank), BeganFinishing{rank});
  job->handle(b, Exited{2, 0, SIGKILL});
  EXPECT_TRUE(sent_to<LetFinish>(a).empty());
  job->handle(b, Vanished{3});
  finish(0);
  EXPECT_EQ(sent_to<LetFinish>(a).size(), 1U);
}

TEST_F(JobTest, AHostThatIsAddedAgainIsNotLostToARecovery) {
  run(JobSpec::OnFailure::keep_going);
  job->disconnected(b, "cut");
  EXPECT_EQ(job->past().hosts[2].state, Roster::Host::State::gone);
  job->submit(request::Grow{"b"});
  job->on_timer();
  EXPECT_EQ(job->past().hosts[2].state, Roster::Host::State::unused);
}

TEST_F(JobTest, ASilentHostIsGivenUpByName) {
  run();
  job->time_out();
  job->handle(a, Done{});
  job->abandon_hosts();
  EXPECT_TRUE(job->over());
  EXPECT_EQ(told, (Lines{"the job reached its timeout, with ranks 0-3 still running",
                         "host b does not answer; processes may be left there"}));
  EXPECT_EQ(job->exit_status(), 124);
}

}  // namespace
}  // namespace shoal::runtime
