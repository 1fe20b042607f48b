// Threads are made again with their registers and kernel state, and glibc can still reach them.
#include <linux/membarrier.h>
#include <sys/resource.h>
#include <sys/rseq.h>

#include <cfenv>
#include <climits>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <latch>
#include <list>
#include <mutex>

#include "base/raw_call.hpp"
#include "rig/watching.hpp"
#include "shim/hooks.hpp"

extern "C" const shoal::shim::Hooks shoal_shim_hooks;
// What a program calls that is built with _FORTIFY_SOURCE.
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" char* __realpath_chk(const char*, char*, std::size_t) noexcept;
extern "C" ssize_t __readlink_chk(const char*, char*, std::size_t, std::size_t) noexcept;
// NOLINTEND(bugprone-reserved-identifier)

namespace shoal::rig {
namespace {

using machine::raw_call;

// Runs `before`, waits for the destructor, and runs `after`.
class Bystander {
 public:
  explicit Bystander(
      const std::function<void()>& before = [] {}, const std::function<void()>& after = [] {})
      : thread_([=, this] {
          before();
          ready_.count_down();
          done_.wait();
          after();
        }) {
    ready_.wait();
  }
  ~Bystander() { done_.count_down(); }

  pthread_t handle() { return thread_.native_handle(); }

 private:
  std::latch ready_{1}, done_{1};
  std::jthread thread_;
};

std::string name_of(pthread_t thread) {
  std::array<char, 16> name{};
  EXPECT_EQ(::pthread_getname_np(thread, name.data(), name.size()), 0);
  return name.data();
}

TEST(Threads, TheMainThreadLeadsTheNewProcess) {
  for (const bool on_this_thread : {false, true}) {
    const Bystander other;
    const pid_t before = ::getpid();
    must_hop({.on_this_thread = on_this_thread});
    EXPECT_NE(::getpid(), before);
    EXPECT_EQ(::gettid(), ::getpid());
  }
}

TEST(Threads, EachKeepsItsOwnState) {
  thread_local int own = 0;
  const int niceness = std::min(::getpriority(PRIO_PROCESS, 0) + 1, 19);
  const auto robust_list = [] {
    std::pair<void*, std::size_t> list;
    raw_call(SYS_get_robust_list, 0, &list.first, &list.second);
    return list;
  };
  thread_local std::pair<void*, std::size_t> list_before;
  std::list<Bystander> threads;
  for (int number = 1; number <= 50; ++number) {
    const int rounding = number % 2 ? FE_UPWARD : FE_DOWNWARD;
    threads.emplace_back(
        [=] {
          own = number;
          list_before = robust_list();
          std::fesetround(rounding);
          ::setpriority(PRIO_PROCESS, 0, niceness);
          ::pthread_setname_np(::pthread_self(), std::to_string(number).c_str());
        },
        [=] {
          EXPECT_EQ(own, number);
          EXPECT_EQ(::getpriority(PRIO_PROCESS, 0), niceness);
          EXPECT_EQ(robust_list(), list_before);
          EXPECT_EQ(std::fegetround(), rounding);
          EXPECT_EQ(name_of(::pthread_self()), std::to_string(number));
          void* area = static_cast<char*>(__builtin_thread_pointer()) + __rseq_offset;
          EXPECT_TRUE(__rseq_size == 0 || raw_call(SYS_rseq, area, 32, 0, RSEQ_SIG) == -EBUSY);
        });
  }
  hop_every_way();
}

// The pattern is in the widest registers, and nowhere else, while the thread spins.
TEST(Threads, VectorRegistersStay) {
  if (!__builtin_cpu_supports("avx")) GTEST_SKIP() << "the processor has no AVX";
  std::array<unsigned char, 96> pattern{}, after{};
  for (std::size_t index = 0; index < pattern.size(); ++index) pattern[index] = index + 1;
  std::atomic<int> stage = 0;
  const int has_avx512 = __builtin_cpu_supports("avx512f");
  std::jthread spinner([&] {
    asm volatile(R"(
        vmovdqu (%0), %%ymm7
        test %3, %3; jz 1f
        vmovdqu64 32(%0), %%zmm30
     1: movl $1, (%2)
     2: pause; cmpl $2, (%2); jne 2b
        vmovdqu %%ymm7, (%1)
        test %3, %3; jz 3f
        vmovdqu64 %%zmm30, 32(%1)
     3: vzeroupper)"
                 :
                 : "r"(pattern.data()), "r"(after.data()), "r"(&stage), "r"(has_avx512)
                 : "xmm7", "cc", "memory");
  });
  wait_until([&] { return stage == 1; });
  hop_every_way();
  stage = 2;
  spinner.join();
  EXPECT_EQ(std::memcmp(pattern.data(), after.data(), has_avx512 ? 96 : 32), 0);
}

TEST(Threads, TheProcessIsStillRegisteredForBarriers) {
  ASSERT_EQ(raw_call(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED), 0);
  must_hop();
  EXPECT_EQ(raw_call(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED), 0);
}

TEST(Threads, MayStartAndEndAllTheWhile) {
  std::atomic<long> started = 0, ran = 0;
  {
    const auto churn = [&](const std::stop_token& stop) {
      for (; !stop.stop_requested(); ++started) std::thread([&] { ++ran; }).join();
    };
    const std::jthread first(churn), second(churn);
    for (int count = 0; count < 15; ++count) must_hop({.taken_back = count % 3 == 0});
  }
  EXPECT_GT(started, 0);
  EXPECT_EQ(ran, started);
}

TEST(Threads, OneThatCannotBeParkedIsNamedAndAllGoOn) {
  const auto set_mask = [](std::uint64_t mask) {
    raw_call(SYS_rt_sigprocmask, SIG_SETMASK, &mask, nullptr, sizeof mask);
  };
  const Bystander ordinary;
  {
    const Bystander deaf(
        [&] {
          set_mask(~0ULL);
          ::pthread_setname_np(::pthread_self(), "deaf");
        },
        [&] { set_mask(0); });
    const Outcome outcome = hop();
    EXPECT_FALSE(outcome.moved);
    EXPECT_NE(outcome.failures.find("has a thread that does not stop (deaf, id "),
              std::string::npos)
        << outcome.failures;
  }
  must_hop();
}

TEST(ThreadIds, ALockThatIsHeldKeepsItsOwner) {
  std::recursive_mutex mutex;
  const std::lock_guard lock(mutex);
  hop_every_way();
  EXPECT_TRUE(std::unique_lock(mutex, std::try_to_lock).owns_lock());
  std::jthread([&] { EXPECT_FALSE(mutex.try_lock()); }).join();
}

TEST(ThreadIds, SignalsReachTheRightThread) {
  static std::atomic<pthread_t> handler;
  ::signal(SIGUSR1, [](int) { handler = ::pthread_self(); });
  Bystander other;
  hop_every_way();
  for (const pthread_t thread : {other.handle(), ::pthread_self()}) {
    handler = 0;
    EXPECT_EQ(::pthread_kill(thread, SIGUSR1), 0);
    wait_until([] { return handler != 0; });
    EXPECT_EQ(handler.exchange(0), thread);
    EXPECT_EQ(::pthread_sigqueue(thread, SIGUSR1, {}), 0);
    wait_until([] { return handler != 0; });
    EXPECT_EQ(handler, thread);
  }
}

TEST(ThreadIds, ASleepingThreadIsCancelled) {
  pthread_t thread{};
  ::pthread_create(
      &thread, nullptr,
      [](void*) -> void* {
        ::sleep(3600);
        return nullptr;
      },
      nullptr);
  hop_every_way();
  EXPECT_EQ(::pthread_cancel(thread), 0);
  void* result = nullptr;
  ::pthread_join(thread, &result);
  EXPECT_EQ(result, PTHREAD_CANCELED);
}

std::pair<void*, std::size_t> stack_of(pthread_t thread) {
  pthread_attr_t attributes;
  std::pair<void*, std::size_t> stack;
  EXPECT_EQ(::pthread_getattr_np(thread, &attributes), 0);
  ::pthread_attr_getstack(&attributes, &stack.first, &stack.second);
  ::pthread_attr_destroy(&attributes);
  return stack;
}

TEST(ThreadIds, NamesAffinitySchedulingAndStacksAreTheRightThreads) {
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(::sched_getcpu(), &one);
  Bystander other([] {},
                  [&] {
                    cpu_set_t own;
                    ::sched_getaffinity(0, sizeof own, &own);
                    EXPECT_TRUE(CPU_EQUAL(&own, &one));
                    EXPECT_EQ(::sched_getscheduler(0), SCHED_BATCH);
                    EXPECT_EQ(name_of(::pthread_self()), "renamed");
                  });
  const auto stacks = std::pair(stack_of(other.handle()), stack_of(::pthread_self()));
  hop_every_way();
  EXPECT_EQ(std::pair(stack_of(other.handle()), stack_of(::pthread_self())), stacks);
  EXPECT_EQ(::pthread_setname_np(other.handle(), "renamed"), 0);
  EXPECT_EQ(name_of(other.handle()), "renamed");
  cpu_set_t set;
  EXPECT_EQ(::pthread_setaffinity_np(other.handle(), sizeof one, &one), 0);
  EXPECT_EQ(::pthread_getaffinity_np(other.handle(), sizeof set, &set), 0);
  EXPECT_TRUE(CPU_EQUAL(&set, &one));
  sched_param parameters{};
  int policy = 0;
  EXPECT_EQ(::pthread_setschedparam(other.handle(), SCHED_BATCH, &parameters), 0);
  EXPECT_EQ(::pthread_getschedparam(other.handle(), &policy, &parameters), 0);
  EXPECT_EQ(policy, SCHED_BATCH);
}

TEST(ThreadIds, AChangeOfGroupReachesEveryThread) {
  must_hop();
  const gid_t original = ::getegid(), group = original + 1;
  if (::setegid(group) != 0) GTEST_SKIP() << "only root has another group to change to";
  ASSERT_EQ(::setegid(original), 0);
  {
    const Bystander other([] {}, [&] { EXPECT_EQ(::getegid(), group); });
    must_hop();
    EXPECT_EQ(::setegid(group), 0);
  }
  EXPECT_EQ(::setegid(original), 0);
}

// The kernel's next ids cannot be chosen, so the shim is told that threads with those have moved.
TEST(ThreadIds, ANewThreadNeverSharesAnOldOnesId) {
  const auto id_in_locks = [] {
    std::recursive_mutex mutex;
    const std::lock_guard lock(mutex);
    return mutex.native_handle()->__data.__owner;
  };
  must_hop();
  int old_id = 0;
  Bystander old([&] { shoal_shim_hooks.thread_arrives(&old_id); });
  const pthread_t handle = old.handle();
  // Another process may take the id first.
  for (bool clashed = false; !clashed;) {
    std::jthread([&] { old_id = ::gettid() + 1; }).join();
    shoal_shim_hooks.process_arrives(&handle, 1);
    std::jthread([&] {
      clashed = ::gettid() == old_id;
      EXPECT_NE(id_in_locks(), old_id);
      EXPECT_NE(stack_of(::pthread_self()).first, nullptr);
    }).join();
  }
}

TEST(Threads, TheProgramsPathStays) {
  static const auto program = std::filesystem::canonical(testing::internal::GetArgvs()[0]);
  must_hop();
  EXPECT_EQ(std::filesystem::read_symlink("/proc/self/exe"), program);
  EXPECT_EQ(std::filesystem::canonical("/proc/self/exe"), program);
  std::array<char, PATH_MAX> path{};
  ASSERT_GT(::__readlink_chk("/proc/self/exe", path.data(), path.size() - 1, path.size()), 0);
  EXPECT_STREQ(path.data(), program.c_str());
  EXPECT_STREQ(::__realpath_chk("/proc/self/exe", path.data(), path.size()), program.c_str());
}

}  // namespace
}  // namespace shoal::rig
