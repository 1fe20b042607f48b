// Mapped files, and shared memory.
#include <dlfcn.h>
#include <gtest/gtest.h>
#include <linux/aio_abi.h>
#include <semaphore.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <clocale>
#include <filesystem>
#include <optional>

#include "base/fd.hpp"
#include "rig/hop.hpp"
#include "rig/pages.hpp"

namespace shoal::rig {
namespace {

class Mappings : public testing::Test {
 protected:
  Mappings() { write_file(path, std::string(8 * Pages::size, 'a')); }

  // The descriptor is closed again.
  Pages map(int protection, int flags, std::size_t count = 8, std::size_t first = 0) const {
    const bool writes = flags == MAP_SHARED && (protection & PROT_WRITE);
    const Fd file(::open(path.c_str(), writes ? O_RDWR : O_RDONLY));
    return Pages(count, protection, flags, file.get(), first);
  }

  const std::string path = scratch_folder() + "/mapped data";
};

TEST_F(Mappings, AFileThatTheTargetHasIsMappedAgainWithItsPrivateChanges) {
  const Pages pages = map(Pages::writable, MAP_PRIVATE, 7, 1);
  const Pages shared = map(PROT_READ, MAP_SHARED);
  pages.fill(1, 1, 'b');
  pages.fill(2, 1, 0);
  pages.protect(0, 3, PROT_READ);
  ASSERT_TRUE(hop({.before_stop = [&] { pages.fill(6, 1, 'c'); }}).moved);
  EXPECT_TRUE(pages.hold(0, 1, 'a') && pages.hold(1, 1, 'b') && pages.hold(2, 1, 0));
  EXPECT_TRUE(pages.hold(3, 3, 'a') && pages.hold(6, 1, 'c') && shared.hold(0, 8, 'a'));
  EXPECT_TRUE(pages.shows(1, path) && pages.shows(1, " r--p 00001000 ") &&
              shared.shows(0, " r--s "));
  EXPECT_EQ(file_text(path), std::string(8 * Pages::size, 'a'));
}

TEST_F(Mappings, AFileThatTheTargetLacksTravelsUpToItsEnd) {
  const Pages pages = map(PROT_READ, MAP_PRIVATE);
  const Pages beyond = map(PROT_READ, MAP_SHARED, 20);
  const auto change = [&] {
    pages.protect(0, 8, Pages::writable);
    pages.fill(3, 1, 0);
    pages.protect(0, 8, PROT_READ);
  };
  ASSERT_TRUE(hop({.lacks = "mapped data", .before_stop = change}).moved);
  std::filesystem::remove(path);
  ASSERT_TRUE(hop().moved);
  EXPECT_TRUE(pages.hold(0, 3, 'a') && pages.hold(3, 1, 0) && pages.hold(4, 4, 'a'));
  EXPECT_TRUE(beyond.hold(0, 8, 'a') && pages.shows(0, " r--p "));
}

TEST_F(Mappings, AReplacedFileKeepsItsOldContents) {
  const Pages pages = map(PROT_READ, MAP_PRIVATE);
  const auto replace = [&] {
    write_file(path + ".new", std::string(8 * Pages::size, 'z'));
    std::filesystem::rename(path + ".new", path);
  };
  ASSERT_TRUE(hop({.after_offer = replace}).moved);
  EXPECT_TRUE(pages.hold(0, 8, 'a'));
}

TEST_F(Mappings, ACheckpointRestartsWithADeletedFileGone) {
  const Pages pages = map(PROT_READ | PROT_EXEC, MAP_PRIVATE);
  std::filesystem::remove(path);
  if (!checkpoint().moved) restart();
  EXPECT_TRUE(pages.hold(0, 8, 'a') && pages.shows(0, " r-xp "));
}

TEST_F(Mappings, AFileThatIsMappedAfterTheOfferTravels) {
  std::optional<Pages> pages;
  const auto map_it = [&] {
    pages.emplace(8, PROT_READ, MAP_PRIVATE, Fd(::open(path.c_str(), O_RDONLY)).get());
  };
  ASSERT_TRUE(hop({.before_stop = map_it}).moved);
  EXPECT_TRUE(pages->hold(0, 8, 'a'));
}

TEST_F(Mappings, AFileThatVanishesFromTheTargetFailsTheRestartByName) {
  const Pages pages = map(PROT_READ, MAP_PRIVATE);
  ASSERT_EQ(checkpoint().failures, "");
  std::filesystem::remove(path);
  EXPECT_EQ(try_restart(),
            "cannot be rebuilt: cannot open " + path + ": No such file or directory\n");
}

TEST_F(Mappings, WritesStillReachASharedFile) {
  const Pages pages = map(Pages::writable, MAP_SHARED);
  pages.fill(0, 1, 'b');
  pages.protect(0, 8, PROT_READ);
  ASSERT_TRUE(hop().moved);
  pages.protect(0, 8, Pages::writable);
  pages.fill(1, 7, 'c');
  EXPECT_EQ(file_text(path), std::string(Pages::size, 'b') + std::string(7 * Pages::size, 'c'));
}

TEST_F(Mappings, ARestartRewindsWhatWasWrittenThroughAMapping) {
  const Pages pages = map(Pages::writable, MAP_SHARED, 20, 2);
  pages.fill(0, 1, 'b');
  if (!checkpoint().moved) {
    pages.fill(0, 3, 'c');
    ASSERT_EQ(try_restart(), "");
    ASSERT_TRUE(pages.hold(0, 3, 'c'));
    restart();
  }
  EXPECT_TRUE(pages.hold(0, 1, 'b') && pages.hold(1, 5, 'a'));
  EXPECT_EQ(std::filesystem::file_size(path), 8 * Pages::size);
}

TEST_F(Mappings, AnOpenFileStaysOneWithItsMappingAndKeepsItsLock) {
  const Pages pages = map(PROT_READ, MAP_SHARED);
  const Fd file(::open(path.c_str(), O_RDWR));
  ASSERT_EQ(::lockf(file.get(), F_LOCK, 0), 0);
  ASSERT_TRUE(hop({.lacks = "mapped data"}).moved);
  ASSERT_EQ(::write(file.get(), "b", 1), 1);
  EXPECT_EQ(*pages.at(0), 'b');
  EXPECT_NE(file_text("/proc/self/fdinfo/" + std::to_string(file.get())).find("POSIX"),
            std::string::npos);
}

TEST_F(Mappings, AnUnlinkedOpenFileStaysOneWithItsMapping) {
  const Pages pages = map(Pages::writable, MAP_SHARED, 6, 2);
  const Fd file(::open(path.c_str(), O_WRONLY));
  std::filesystem::remove(path);
  pages.fill(1, 1, 'b');
  ASSERT_TRUE(hop().moved && hop().moved);
  ASSERT_EQ(::pwrite(file.get(), "c", 1, 2 * Pages::size), 1);
  EXPECT_EQ(*pages.at(0), 'c');
  EXPECT_TRUE(pages.hold(1, 1, 'b') && pages.hold(2, 4, 'a'));
}

TEST_F(Mappings, TwoViewsOfSharedMemoryStayOne) {
  Fd file(::memfd_create("ring", 0));
  ASSERT_EQ(::ftruncate(file.get(), 8 * Pages::size), 0);
  const Pages whole(8, Pages::writable, MAP_SHARED, file.get());
  const Pages half(4, PROT_READ, MAP_SHARED, file.get(), 4);
  file.reset();
  whole.fill(3, 2, 'b');
  ASSERT_TRUE(hop().moved && hop().moved);
  whole.fill(5, 1, 'c');
  EXPECT_TRUE(whole.hold(3, 2, 'b') && half.hold(0, 1, 'b') && half.hold(1, 1, 'c'));
}

TEST_F(Mappings, AnUnlinkedSemaphoreIsStillSharedWithALaterChild) {
  const std::string name = "/shoal-test-" + std::to_string(::getpid());
  sem_t* const semaphore = ::sem_open(name.c_str(), O_CREAT | O_EXCL, 0600, 3);
  ::sem_unlink(name.c_str());
  ASSERT_TRUE(hop().moved);
  const pid_t child = ::fork();
  if (child == 0) ::_exit(::sem_post(semaphore));
  ::waitpid(child, nullptr, 0);
  int value = 0;
  ::sem_getvalue(semaphore, &value);
  EXPECT_EQ(value, 4);
  ::sem_close(semaphore);
}

TEST_F(Mappings, MemoryThatAnotherProcessSharesIsRefused) {
  const Pages pages(1, Pages::writable, MAP_SHARED | MAP_ANONYMOUS);
  const pid_t child = ::fork();
  if (child == 0) ::_exit(::pause());
  const std::string found = obstacles();
  ::kill(child, SIGKILL);
  ::waitpid(child, nullptr, 0);
  EXPECT_NE(found.find("shares memory with process " + std::to_string(child)), found.npos) << found;
}

TEST_F(Mappings, ADevicesMemoryIsRefused) {
  aio_context_t context = 0;
  if (::syscall(SYS_io_setup, 1L, &context) != 0) GTEST_SKIP() << "this kernel has no AIO";
  EXPECT_EQ(obstacles(), "has a device's memory mapped (/[aio] (deleted))\n");
  ::syscall(SYS_io_destroy, context);
}

// This is last, because the process has no file mapped afterwards.
TEST_F(Mappings, ATargetNeedsNoneOfTheProgramsFiles) {
  ASSERT_NE(std::setlocale(LC_ALL, "C.UTF-8"), nullptr);
  ASSERT_EQ(hop({.lacks = "/"}).failures, "");
  ASSERT_EQ(hop().failures, "");
  EXPECT_EQ(file_text("/proc/self/maps").find("libc.so"), std::string::npos);
  EXPECT_EQ(std::mblen("é", 2), 2);
  EXPECT_NE(::dlopen("libresolv.so.2", RTLD_NOW), nullptr);
}

}  // namespace
}  // namespace shoal::rig
