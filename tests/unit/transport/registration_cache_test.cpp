#include "transport/ofi/registration_cache.hpp"

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/error.hpp"

namespace shoal::transport::ofi {
namespace {

constexpr std::size_t buffer_bytes = 256 << 10;

// A registration's key is the first byte of its memory at the time, as a device would go on to see.
class Cache : public testing::Test, public Registrar {
 protected:
  struct Counted final : Registration {
    explicit Counted(int& count) : live(++count) {}
    ~Counted() override { --live; }
    int& live;
  };

  void SetUp() override {
    try {
      const UnmapWatch watch;
    } catch (const Error& error) {
      GTEST_SKIP() << error.what();
    }
  }

  std::unique_ptr<Registration> register_memory(Bytes memory, Access) override {
    if (live == live_max) return nullptr;
    ++made;
    auto registration = std::make_unique<Counted>(live);
    registration->key = std::to_integer<int>(memory[0]);
    return registration;
  }

  static std::byte* map(int stamp, void* place = nullptr, int flags = MAP_PRIVATE) {
    auto* memory =
        static_cast<std::byte*>(::mmap(place, 2 * buffer_bytes, PROT_READ | PROT_WRITE,
                                       MAP_ANONYMOUS | flags | (place ? MAP_FIXED : 0), -1, 0));
    *memory = std::byte(stamp);
    return memory;
  }

  std::uint64_t seen_at(std::byte* memory) {
    return cache.get({memory, buffer_bytes}, Access::read_source)->key;
  }

  int made = 0;
  int live = 0;
  int live_max = 1000;
  RegistrationCache cache{*this, 4 * buffer_bytes};
};

TEST_F(Cache, RegistersABufferOnceForEachKindOfAccess) {
  std::byte* const memory = map(1);
  seen_at(memory);
  seen_at(memory);
  cache.get({memory + 5000, 70'000}, Access::read_source);
  EXPECT_EQ(made, 1);
  cache.get({memory, buffer_bytes}, Access::read_target);
  EXPECT_EQ(made, 2);
}

TEST_F(Cache, ForgetsPagesThatAreTakenAway) {
  std::byte* const memory = map(1);
  EXPECT_EQ(seen_at(memory), 1U);
  ::munmap(memory, 2 * buffer_bytes);
  EXPECT_EQ(seen_at(map(2, memory)), 2U);
  EXPECT_EQ(seen_at(map(3, memory)), 3U);
  ::madvise(memory, 4096, MADV_DONTNEED);
  EXPECT_EQ(seen_at(memory), 0U);

  std::byte* const other = map(4);
  EXPECT_EQ(seen_at(other), 4U);
  ASSERT_EQ(
      ::mremap(other, 2 * buffer_bytes, 2 * buffer_bytes, MREMAP_MAYMOVE | MREMAP_FIXED, memory),
      memory);
  EXPECT_EQ(seen_at(map(5, other)), 5U);
  EXPECT_EQ(seen_at(memory), 4U);
  EXPECT_EQ(live, 2);
}

TEST_F(Cache, ForgetsAllAfterMoreChangesThanItCanNote) {
  std::byte* const memory = map(1);
  std::byte* const other = map(1);
  seen_at(memory);
  seen_at(other);
  map(2, memory);
  for (int i = 0; i < 200; ++i) ::madvise(other, 4096, MADV_DONTNEED);
  EXPECT_EQ(seen_at(memory), 2U);
}

// The new page can be seen before the other thread's call has been reported.
TEST_F(Cache, IsNotFooledByAnotherThreadsCallThatIsUnderWay) {
  std::byte* const memory = map(1);
  for (int round = 0; round < 200; ++round) {
    *memory = std::byte{1};
    cache.clear();
    ASSERT_EQ(seen_at(memory), 1U);
    const std::jthread other([&] {
      ::syscall(SYS_mmap, memory, 2 * buffer_bytes, PROT_READ | PROT_WRITE,
                MAP_ANONYMOUS | MAP_PRIVATE | MAP_FIXED, -1, 0);
    });
    while (*static_cast<volatile std::byte*>(memory) != std::byte{0}) ::sched_yield();
    ASSERT_EQ(seen_at(memory), 0U);
  }
}

TEST_F(Cache, KeepsNoSharedMemory) {
  seen_at(map(1, nullptr, MAP_SHARED));
  EXPECT_EQ(live, 0);
}

TEST_F(Cache, KeepsToItsLimitAndGivesWayToTheKernels) {
  for (int i = 0; i < 10; ++i) seen_at(map(1));
  EXPECT_EQ(live, 4);
  cache.clear();
  live_max = 2;
  for (int i = 0; i < 10; ++i) EXPECT_EQ(seen_at(map(i)), std::uint64_t(i));
}

TEST_F(Cache, KeepsNothingWhileSuspended) {
  std::byte* const memory = map(1);
  seen_at(memory);
  cache.suspend(true);
  EXPECT_EQ(seen_at(map(2, memory)), 2U);
  EXPECT_EQ(live, 0);
  cache.suspend(false);
  EXPECT_EQ(seen_at(map(3, memory)), 3U);
  EXPECT_EQ(live, 1);
}

TEST_F(Cache, LeavesNothingWatchedThoughAChildHoldsItsDescriptor) {
  std::byte* const memory = map(1);
  seen_at(memory);
  const pid_t child = ::fork();
  if (child == 0) {
    ::sleep(20);
    ::_exit(0);
  }
  cache.suspend(true);
  ::munmap(memory, 2 * buffer_bytes);
  ::kill(child, SIGKILL);
  int status = 0;
  ::waitpid(child, &status, 0);
  EXPECT_TRUE(WIFSIGNALED(status)) << "munmap() waited for the child to end";
}

}  // namespace
}  // namespace shoal::transport::ofi
