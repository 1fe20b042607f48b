// Anonymous memory, and what a program may do to it while it is being copied.
#include <gtest/gtest.h>
#include <sys/shm.h>
#include <unistd.h>

#include <atomic>
#include <random>
#include <thread>

#include "image/memory/pagemap.hpp"
#include "image/memory/records.hpp"
#include "rig/hop.hpp"
#include "rig/pages.hpp"

namespace shoal::rig {
namespace {

constexpr std::size_t mebibyte = 256;  // in pages

TEST(Memory, UntouchedAndZeroPagesCostNothing) {
  const std::uint64_t plain = hop().image_bytes;
  const std::size_t terabyte = mebibyte << 20;
  const Pages reserved(terabyte, PROT_NONE);
  const Pages sparse(terabyte);
  const Pages shared(mebibyte << 10, Pages::writable, MAP_SHARED | MAP_ANONYMOUS);
  sparse.fill(0, 32 * mebibyte, 0);
  sparse.fill(terabyte / 2, 1, 7);
  shared.fill(99, 1, 8);
  const Outcome outcome = hop();
  ASSERT_EQ(outcome.failures, "");
  EXPECT_LT(outcome.image_bytes, plain + (8 << 20));
  EXPECT_TRUE(sparse.hold(terabyte / 2, 1, 7) && sparse.hold(0, 10, 0) && shared.hold(99, 1, 8));
  EXPECT_TRUE(reserved.shows(terabyte - 1, " ---p "));
}

TEST(Memory, ProtectedPagesKeepTheirDataAndProtection) {
  const Pages pages(40);
  pages.fill(0, 30, 5);
  pages.protect(0, 10, PROT_READ);
  pages.protect(10, 10, PROT_READ | PROT_EXEC);
  pages.protect(25, 15, PROT_NONE);
  ASSERT_TRUE(hop({.before_stop = [&] { pages.protect(20, 2, PROT_NONE); }}).moved);
  EXPECT_TRUE(pages.shows(0, " r--p ") && pages.shows(10, " r-xp ") && pages.shows(20, " ---p "));
  EXPECT_TRUE(pages.shows(22, " rw-p ") && pages.shows(25, " ---p ") && pages.shows(39, " ---p "));
  pages.protect(0, 40, PROT_READ);
  EXPECT_TRUE(pages.hold(0, 30, 5) && pages.hold(30, 10, 0));
}

TEST(Memory, ChangesAfterTheLiveCopyArrive) {
  const Pages pages(100);
  pages.fill(0, 100, 1);
  pages.fill(60, 10, 6);
  const auto change = [&] {
    pages.fill(10, 5, 2);
    pages.fill(15, 5, 0);
    pages.advise(20, 10, MADV_DONTNEED);
    EXPECT_TRUE(pages.hold(25, 5, 0));  // maps the zero page
    pages.replace(30, 10);
    pages.fill(35, 5, 3);
    ::munmap(pages.at(40), Pages::size);
    ::mremap(pages.at(60), 10 * Pages::size, 10 * Pages::size,
             MREMAP_MAYMOVE | MREMAP_FIXED | MREMAP_DONTUNMAP, pages.at(80));
  };
  ASSERT_TRUE(hop({.before_stop = change}).moved);
  EXPECT_EQ(::msync(pages.at(40), Pages::size, MS_ASYNC), -1);
  EXPECT_TRUE(pages.hold(0, 10, 1) && pages.hold(10, 5, 2) && pages.hold(15, 20, 0));
  EXPECT_TRUE(pages.hold(35, 5, 3) && pages.hold(41, 19, 1) && pages.hold(60, 10, 0));
  EXPECT_TRUE(pages.hold(70, 10, 1) && pages.hold(80, 10, 6) && pages.hold(90, 10, 1));
}

// Such runs are sent from where they lie, unless a page of zeros is among them.
TEST(Memory, LongRunsThatChangedLastArrive) {
  const Pages pages(4 * mebibyte);
  pages.fill(0, 4 * mebibyte, 1);
  const auto change = [&] {
    pages.fill(3, 3 * mebibyte, 2);
    pages.fill(mebibyte, 1, 0);
    pages.protect(2 * mebibyte, mebibyte / 2, PROT_NONE);
  };
  ASSERT_TRUE(hop({.before_stop = change}).moved);
  pages.protect(2 * mebibyte, mebibyte / 2, PROT_READ);
  EXPECT_TRUE(pages.hold(0, 3, 1) && pages.hold(3, mebibyte - 3, 2) && pages.hold(mebibyte, 1, 0));
  EXPECT_TRUE(pages.hold(mebibyte + 1, 2 * mebibyte + 2, 2));
  EXPECT_TRUE(pages.hold(3 * mebibyte + 3, mebibyte - 3, 1));
}

TEST(Memory, OnlyWhatWasWrittenSinceTheLiveCopyIsLeftForTheStop) {
  if (image::Pagemap pagemap; !pagemap.open() || !pagemap.start_tracking()) {
    GTEST_SKIP() << "this kernel cannot track writes";
  }
  const Pages pages(64 * mebibyte);
  pages.fill(0, 64 * mebibyte, 1);
  const Outcome outcome = hop({.before_stop = [&] { pages.fill(0, 4 * mebibyte, 2); }});
  EXPECT_GT(outcome.live_bytes, 64 << 20);
  EXPECT_GT(outcome.image_bytes - outcome.live_bytes, 4 << 20);
  EXPECT_LT(outcome.image_bytes - outcome.live_bytes, 16 << 20);
}

// Does at random all that a program can do to a range, and keeps what each page should hold.
class Churn {
 public:
  Churn() {
    pages_.fill(0, count, 1);
    wanted_.fill(1);
  }

  void step() {
    const std::size_t size = 1 + random_() % 40;
    const std::size_t first = random_() % (count - size);
    const std::size_t other = random_() % (count - size);
    char value = 0;
    switch (random_() % 8) {
      case 0: pages_.advise(first, size, MADV_DONTNEED); break;
      case 1: pages_.replace(first, size); break;
      case 2:
        pages_.protect(first, size, PROT_NONE);
        return pages_.protect(first, size, Pages::writable);
      case 3: return move_page(first, other);
      default: value = static_cast<char>(random_() % 4); pages_.fill(first, size, value);
    }
    std::fill_n(wanted_.begin() + first, size, value);
  }

  void check() const {
    for (std::size_t i = 0; i < count; ++i) ASSERT_TRUE(pages_.hold(i, 1, wanted_.at(i))) << i;
  }

 private:
  static constexpr std::size_t count = 16 * mebibyte;

  void move_page(std::size_t from, std::size_t to) {
    if (from == to) return;
    ASSERT_EQ(::mremap(pages_.at(from), Pages::size, Pages::size,
                       MREMAP_MAYMOVE | MREMAP_FIXED | MREMAP_DONTUNMAP, pages_.at(to)),
              pages_.at(to));
    wanted_.at(to) = std::exchange(wanted_.at(from), 0);
  }

  Pages pages_{count};
  std::array<char, count> wanted_{};
  std::mt19937 random_{1};
};

TEST(Memory, SurvivesChurnDuringTheCopy) {
  Churn churn;
  for (int i = 0; i < 6 && !HasFailure(); ++i) {
    std::atomic<bool> stop = false;
    std::thread worker([&] {
      // Slow enough that most pages are left as they were copied.
      for (; !stop; ::usleep(50)) churn.step();
    });
    const Outcome outcome = hop({.taken_back = i == 2});
    stop = true;
    worker.join();
    ASSERT_EQ(outcome.failures, "");
    churn.check();
  }
}

TEST(Memory, TheHeapAndTheStackStillGrow) {
  ASSERT_TRUE(hop().moved);
  char* const old_end = static_cast<char*>(::sbrk(1 << 20));
  ASSERT_NE(old_end, MAP_FAILED);
  old_end[(1 << 20) - 1] = 1;
  EXPECT_NE(mapping_at(reinterpret_cast<std::uintptr_t>(old_end)).find("[heap]"),
            std::string::npos);
  ::sbrk(-(1 << 20));
  [] {
    volatile char deep[4 << 20];
    for (std::size_t at = sizeof deep; at > 0; at -= Pages::size) deep[at - 1] = 1;
  }();
}

TEST(Memory, AMappingCanStillBeResized) {
  const Pages pages(64);
  pages.fill(0, 64, 4);
  ASSERT_TRUE(hop({.before_stop = [&] { pages.fill(20, 3, 4); }}).moved);
  const Pages larger(128);
  ASSERT_EQ(::mremap(pages.at(0), 64 * Pages::size, 128 * Pages::size,
                     MREMAP_MAYMOVE | MREMAP_FIXED, larger.at(0)),
            larger.at(0));
  EXPECT_TRUE(larger.hold(0, 64, 4));
}

TEST(Memory, KeepsItsAdvice) {
  const Pages pages(8 * mebibyte);
  const bool has_huge_pages = ::madvise(pages.at(0), 6 << 20, MADV_HUGEPAGE) == 0;
  pages.advise(7 * mebibyte, 1, MADV_DONTFORK);
  pages.advise(7 * mebibyte + 1, 1, MADV_WIPEONFORK);
  pages.fill(0, 8 * mebibyte, 1);
  ASSERT_TRUE(hop({.before_stop = [&] { pages.fill(3 * mebibyte, 1, 2); }}).moved);
  ASSERT_TRUE(hop({.live_copy = false}).moved);
  EXPECT_EQ(pages.shows(0, " hg "), has_huge_pages);
  EXPECT_FALSE(pages.shows(6 * mebibyte, " hg "));
  EXPECT_TRUE(pages.shows(7 * mebibyte, " dc ") && pages.shows(7 * mebibyte + 1, " wf "));
  EXPECT_TRUE(pages.hold(0, 3 * mebibyte, 1) && pages.hold(3 * mebibyte, 1, 2));
}

TEST(Memory, ManyMappingsMove) {
  const Pages pages(10'000);
  for (std::size_t i = 0; i < 10'000; i += 2) {
    *pages.at(i) = static_cast<char>(i % 2000 == 0);
    pages.protect(i, 1, PROT_READ);
  }
  ASSERT_TRUE(hop().moved);
  for (std::size_t i = 0; i < 10'000; ++i) ASSERT_EQ(*pages.at(i), i % 2000 == 0);
  EXPECT_TRUE(pages.shows(9998, " r--p "));
}

TEST(Memory, SystemVSegmentsAreRefused) {
  const int id = ::shmget(IPC_PRIVATE, 4096, 0600);
  void* const segment = ::shmat(id, nullptr, 0);
  ::shmctl(id, IPC_RMID, nullptr);
  EXPECT_EQ(hop().failures,
            "has System V shared memory attached (id " + std::to_string(id) + ")\n");
  ::shmdt(segment);
}

TEST(Memory, AnObstacleThatComesAfterTheOfferLeavesTheProcessRunning) {
  void* const wanted = reinterpret_cast<void*>(image::restorer_start);
  const auto take_the_address = [&] {
    EXPECT_EQ(
        ::mmap(wanted, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0),
        wanted);
  };
  const Outcome outcome = hop({.before_stop = take_the_address});
  EXPECT_FALSE(outcome.moved);
  EXPECT_EQ(outcome.failures, "has memory at 0x552000000000, an address that Shoal needs\n");
  ::munmap(wanted, 4096);
  EXPECT_TRUE(hop().moved);
}

}  // namespace
}  // namespace shoal::rig
