// The course of a save and a rebuild, and what a damaged image does.
#include "rig/hop.hpp"

#include <gtest/gtest.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <filesystem>
#include <numeric>
#include <vector>

#include "image/memory/records.hpp"
#include "rig/pages.hpp"

namespace shoal::rig {
namespace {

TEST(Hop, GoesOnInANewProcess) {
  for (const bool on_this_thread : {true, false}) {
    std::vector<int> numbers(100'000, 3);
    const pid_t before = ::getpid();
    const Outcome outcome = hop({.on_this_thread = on_this_thread});
    ASSERT_EQ(outcome.failures, "");
    EXPECT_TRUE(outcome.moved);
    EXPECT_NE(::getpid(), before);
    EXPECT_EQ(std::accumulate(numbers.begin(), numbers.end(), 0), 300'000);
  }
}

TEST(Hop, CanBeTakenBack) {
  const pid_t before = ::getpid();
  const Outcome outcome = hop({.taken_back = true});
  EXPECT_EQ(outcome.failures, "");
  EXPECT_FALSE(outcome.moved);
  EXPECT_EQ(::getpid(), before);
  EXPECT_TRUE(hop().moved);
}

TEST(Checkpoint, RestartsFromItsMoment) {
  volatile int step = 1;
  const Outcome outcome = checkpoint();
  ASSERT_EQ(outcome.failures, "");
  if (!outcome.moved) {
    step = 2;
    restart();
  }
  EXPECT_EQ(step, 1);
}

TEST(Hop, KeepsWhatProcSaysOfTheProcess) {
  const auto said = [] {
    return file_text("/proc/self/cmdline") + file_text("/proc/self/environ") +
           file_text("/proc/self/auxv");
  };
  const std::string before = said();
  ASSERT_TRUE(hop().moved);
  EXPECT_EQ(said(), before);
}

struct Holdings {
  long mappings = std::ranges::count(file_text("/proc/self/maps"), '\n');
  long descriptors = std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
  long mapped_pages = std::stol(file_text("/proc/self/statm"));
};

TEST(Hop, LeavesNothingBehind) {
  const char* const wanted = std::getenv("TEST_HOPS");
  const auto hop_times = [](int count) {
    for (int i = 0; i < count; ++i) ASSERT_TRUE(hop({.live_copy = i % 2 == 0}).moved);
  };
  hop_times(4);
  const Holdings before;
  hop_times(wanted ? std::atoi(wanted) : 16);
  const Holdings after;
  EXPECT_EQ(after.descriptors, before.descriptors);
  EXPECT_EQ(mapping_at(image::restorer_start), "");
  // A sanitizer sets freed memory aside.
  if (has_sanitizer) return;
  // Where two neighbours lie decides whether the kernel joins them.
  EXPECT_LE(after.mappings, before.mappings + 3);
  EXPECT_LE(after.mapped_pages, before.mapped_pages + 64);
}

// No ioctl(2) on the page map, no userfaultfd(2) and no process_vm_readv(2), for this thread.
void act_as_an_old_container() {
  constexpr std::uint32_t pagemap_scan = 0xc0606610;
  sock_filter steps[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_userfaultfd, 4, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_process_vm_readv, 3, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_ioctl, 0, 3),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args[1])),
      BPF_JUMP(BPF_JMP | BPF_JEQ, pagemap_scan, 0, 1),
      BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EPERM),
      BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
  };
  const sock_fprog filter{std::size(steps), steps};
  ASSERT_EQ(::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
  ASSERT_EQ(::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter), 0);
}

TEST(Hop, WorksWhereTheKernelCannotTrackOrScan) {
  constexpr std::size_t far = 1 << 26;
  Pages pages(2 * far);
  pages.fill(far, 1, 4);
  pages.fill(0, 1000, 1);
  pages.fill(2047, 2, 2);
  // The filter stays with the old process.
  const Outcome outcome =
      hop({.before_offer = act_as_an_old_container, .before_stop = [&] { pages.fill(5, 1, 3); }});
  ASSERT_EQ(outcome.failures, "");
  EXPECT_TRUE(pages.hold(0, 5, 1) && pages.hold(5, 1, 3) && pages.hold(6, 994, 1));
  EXPECT_TRUE(pages.hold(1000, 1047, 0) && pages.hold(2047, 2, 2) && pages.hold(far, 1, 4));
}

TEST(Checkpoint, RestartsUnderAnotherKernelsVdso) {
  const auto* vdso = reinterpret_cast<const char*>(::getauxval(AT_SYSINFO_EHDR));
  const std::time_t before = std::time(nullptr);
  if (!checkpoint().moved) {
    std::string bytes = file_text(image_path());
    bytes.at(bytes.rfind(std::string(vdso, 256)) + EI_PAD) = 1;
    write_file(image_path(), bytes);
    restart();
  }
  EXPECT_EQ(vdso[EI_PAD], 1);
  for (int i = 0; i < 2; ++i) {
    // The old code would read these two from its data pages, which are zero.
    timespec coarse{};
    ::clock_gettime(CLOCK_REALTIME_COARSE, &coarse);
    EXPECT_GE(coarse.tv_sec, before);
    EXPECT_GE(std::time(nullptr), before);
    ASSERT_TRUE(hop().moved);
  }
}

TEST(Checkpoint, ATruncatedImageFailsWithACause) {
  ASSERT_EQ(checkpoint().failures, "");
  ASSERT_EQ(try_restart(), "");
  const std::size_t whole = std::filesystem::file_size(image_path());
  for (const std::size_t size : {whole - 1, whole - 5000, whole / 2, whole / 7, 41UL, 7UL, 0UL}) {
    std::filesystem::resize_file(image_path(), size);
    EXPECT_EQ(try_restart(), "cannot be rebuilt: its image ends too early\n") << size;
  }
}

TEST(Checkpoint, AMalformedImageFailsWithACause) {
  using image::Order;
  ASSERT_EQ(checkpoint().failures, "");
  const std::uint64_t free = 0x5530'0000'0000;
  const std::pair<image::Record, std::string> cases[] = {
      {{.check = 0}, "its image is malformed"},
      {{.order = Order{99}, .start = free, .bytes = 4096}, "its image is malformed"},
      {{.order = Order::unmap, .start = image::restorer_start, .bytes = 4096},
       "its image is malformed"},
      {{.order = Order::map_private, .start = free + 1, .bytes = 4096}, "its image is malformed"},
      {{.order = Order::map_held, .start = free, .bytes = 4096, .file = 9999},
       "its image is malformed"},
      {{.order = Order::map_path, .start = free, .bytes = 4096, .file = 9999},
       "its image is malformed"},
      {{.order = Order::fill, .start = free, .bytes = 1 << 20}, "its image is malformed"},
      {{.order = Order::vdso}, "its image is malformed"},
      {{.order = Order::land}, "its image is malformed"},
      {{.order = Order::fill, .start = free, .bytes = 4096, .value = 1},
       "its image has pages that nothing maps, or memory has run out"},
  };
  for (const auto& [record, cause] : cases) {
    write_file(image_path(), std::string(reinterpret_cast<const char*>(&record), sizeof record) +
                                 std::string(8192, 'x'));
    EXPECT_EQ(try_restart(), "cannot be rebuilt: " + cause + "\n");
  }
}

}  // namespace
}  // namespace shoal::rig
