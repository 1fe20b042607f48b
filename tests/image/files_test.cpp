// Files, locks and the process's surroundings, across a move and across a restart.
#include <dirent.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <map>
#include <set>
#include <vector>

#include "rig/scratch.hpp"

namespace shoal::rig {
namespace {

namespace fs = std::filesystem;

using Files = InScratchFolder;
using Restart = InScratchFolder;

struct stat status_of(int descriptor) {
  struct stat status {};
  EXPECT_EQ(::fstat(descriptor, &status), 0);
  return status;
}

std::vector<std::string> files_beginning(const std::string& prefix) {
  std::vector<std::string> found;
  for (const auto& entry : fs::directory_iterator(fs::current_path())) {
    if (entry.path().filename().string().starts_with(prefix)) found.push_back(entry.path());
  }
  return found;
}

TEST_F(Files, KeepTheirFlagsAndOffsets) {
  const std::string odd_name = "in put\n (deleted)";
  write_file(odd_name, "abcdef");
  const Fd input = open_file(odd_name, O_RDONLY | O_CLOEXEC);
  const Fd output = open_file("out", O_WRONLY | O_CREAT | O_EXCL | O_TRUNC | O_DSYNC);
  const Fd log = open_file("log", O_RDWR | O_CREAT | O_APPEND | O_NONBLOCK);
  const Fd handle = open_file("log", O_PATH);
  const auto flags = [&] {
    std::vector<int> all;
    for (const Fd* file : {&input, &output, &log, &handle}) {
      all.insert(all.end(), {::fcntl(file->get(), F_GETFL), ::fcntl(file->get(), F_GETFD)});
    }
    return all;
  };
  const std::vector<int> before = flags();
  EXPECT_EQ(take(input, 2), "ab");
  put(output, "one ");
  ASSERT_MOVES();
  EXPECT_EQ(flags(), before);
  EXPECT_EQ(take(input), "cdef");
  put(output, "two");
  EXPECT_EQ(file_text("out"), "one two");
}

TEST_F(Files, ShareAnOffsetOnlyIfTheyDid) {
  write_file("in", "abcdef");
  const Fd first = open_file("in", O_RDONLY);
  const Fd apart = open_file("in", O_RDONLY);
  const Fd copy(::fcntl(first.get(), F_DUPFD_CLOEXEC, 100));
  ASSERT_MOVES();
  EXPECT_EQ(take(first, 2), "ab");
  EXPECT_EQ(take(copy, 2), "cd");
  EXPECT_EQ(take(apart, 2), "ab");
  EXPECT_EQ(::fcntl(copy.get(), F_GETFD), FD_CLOEXEC);
  EXPECT_EQ(::fcntl(first.get(), F_GETFD), 0);
  EXPECT_EQ(::fcntl(apart.get(), F_GETSIG), 0);
}

TEST_F(Files, MoveInThousands) {
  constexpr int pairs = 1500;
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
  write_file("in", "");
  std::vector<Fd> originals;
  std::vector<Fd> copies;
  for (int i = 0; i < pairs; ++i) {
    ASSERT_EQ(::lseek(originals.emplace_back(open_file("in", O_RDONLY)).get(), i, SEEK_SET), i);
  }
  for (const Fd& original : originals) ASSERT_TRUE(copies.emplace_back(::dup(original.get())));
  ASSERT_MOVES();
  for (const Fd& original : originals) ::lseek(original.get(), 7, SEEK_CUR);
  for (int i = 0; i < pairs; ++i) ASSERT_EQ(::lseek(copies[i].get(), 0, SEEK_CUR), i + 7);
}

TEST_F(Files, AFolderIsReadOnFromWhereItWas) {
  constexpr std::size_t count = 400;  // more than one buffer of entries
  for (std::size_t i = 0; i < count; ++i) write_file(std::string(200, 'x') + std::to_string(i), "");
  DIR* const folder = ::opendir(".");
  ASSERT_NE(folder, nullptr);
  std::multiset<std::string> names{::readdir(folder)->d_name};
  ASSERT_MOVES();
  while (const dirent* entry = ::readdir(folder)) names.insert(entry->d_name);
  ::closedir(folder);
  EXPECT_EQ(names.size(), count + 2);
  EXPECT_EQ(std::set(names.begin(), names.end()).size(), count + 2);
}

TEST_F(Files, DevicesAndProcFilesAreTheNewProcesss) {
  const Fd zero = open_file("/dev/zero", O_RDONLY);
  const Fd random = open_file("/dev/urandom", O_RDONLY);
  const Fd null = open_file("/dev/null", O_RDWR);
  const Fd own = open_file("/proc/self/stat", O_RDONLY);
  const Fd memory = open_file("/proc/meminfo", O_RDONLY);
  ASSERT_MOVES();
  EXPECT_EQ(take(zero, 3), std::string(3, '\0'));
  EXPECT_EQ(take(random, 16).size(), 16U);
  EXPECT_EQ(take(null), "");
  EXPECT_FALSE(is_shoals(null.get()));
  EXPECT_EQ(std::stoi(take(own)), ::getpid());
  EXPECT_HAS(take(memory), "MemTotal");
}

TEST_F(Files, ARedirectedStreamIsAFileAndItsCopyIsAStream) {
  const Fd error(::dup(STDERR_FILENO));
  ::dup2(open_file("log", O_WRONLY | O_CREAT).get(), STDERR_FILENO);
  ::dprintf(STDERR_FILENO, "one ");
  const ino_t stream = status_of(error.get()).st_ino;
  const Outcome outcome = hop();
  ::dprintf(STDERR_FILENO, "two");
  ::dup2(error.get(), STDERR_FILENO);
  ASSERT_TRUE(outcome.moved) << outcome.failures;
  EXPECT_EQ(file_text("log"), "one two");
  EXPECT_EQ(status_of(error.get()).st_ino, stream);
}

TEST_F(Files, ShoalsOwnComeBackAsNull) {
  write_file("in", "abc");
  const Fd own = open_file("in", O_RDONLY);
  mark_as_shoals(own.get());
  ASSERT_MOVES();
  EXPECT_EQ(fs::read_symlink("/proc/self/fd/" + std::to_string(own.get())), "/dev/null");
  EXPECT_TRUE(is_shoals(own.get()));
}

TEST_F(Files, AnUnlinkedOneTravelsWithItsHoles) {
  constexpr off_t far = off_t{5} << 30;
  const Fd writer = open_file("gone", O_WRONLY | O_CREAT);
  const Fd reader = open_file("gone", O_RDONLY);
  ::unlink("gone");
  const std::string head(600'000, 'h');
  put(writer, head);
  ::lseek(writer.get(), far, SEEK_SET);
  put(writer, "far");
  ASSERT_EQ(::ftruncate(writer.get(), 2 * far), 0);
  EXPECT_EQ(take(reader, 1), "h");
  ASSERT_MOVES();
  put(writer, "ther");
  EXPECT_TRUE(take(reader, head.size()) == head.substr(1) + '\0');
  ::lseek(reader.get(), far, SEEK_SET);
  EXPECT_EQ(take(reader, 7), "farther");
  const struct stat status = status_of(reader.get());
  EXPECT_EQ(status.st_size, 2 * far);
  EXPECT_LT(status.st_blocks * 512, 16 << 20);
  EXPECT_EQ(status.st_nlink, 0U);
  EXPECT_TRUE(fs::is_empty("."));
}

TEST_F(Files, AMemfdKeepsItsNameSealsAndMapping) {
  constexpr int seals = F_SEAL_GROW | F_SEAL_SHRINK;
  const Fd file(::memfd_create("table", MFD_ALLOW_SEALING));
  put(file, "abc");
  ::fcntl(file.get(), F_ADD_SEALS, seals);
  auto* const view =
      static_cast<char*>(::mmap(nullptr, 3, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0));
  ASSERT_MOVES();
  view[1] = 'B';
  ::lseek(file.get(), 0, SEEK_SET);
  EXPECT_EQ(take(file), "aBc");
  EXPECT_EQ(::fcntl(file.get(), F_GET_SEALS), seals);
  EXPECT_HAS(fs::read_symlink("/proc/self/fd/" + std::to_string(file.get())), "memfd:table");
  ::munmap(view, 3);
}

TEST_F(Files, LocksAreHeldAgain) {
  const Fd posix = open_file("posix", O_RDWR | O_CREAT);
  const Fd described = open_file("described", O_RDWR | O_CREAT);
  const Fd whole = open_file("whole", O_RDONLY | O_CREAT);
  struct flock range = {F_WRLCK, SEEK_SET, 10, 5, 0};
  ASSERT_EQ(::fcntl(posix.get(), F_SETLK, &range), 0);
  range = {F_RDLCK, SEEK_SET, 20, 0, 0};
  ASSERT_EQ(::fcntl(described.get(), F_OFD_SETLK, &range), 0);
  ASSERT_EQ(::flock(whole.get(), LOCK_EX), 0);
  ASSERT_MOVES();
  const auto lock_on = [](const char* name) {
    struct flock found = {F_WRLCK, SEEK_SET, 0, 0, 0};
    ::fcntl(open_file(name, O_RDWR).get(), F_OFD_GETLK, &found);
    return std::vector<long>{found.l_type, found.l_start, found.l_len, found.l_pid};
  };
  EXPECT_EQ(lock_on("posix"), (std::vector<long>{F_WRLCK, 10, 5, ::getpid()}));
  EXPECT_EQ(lock_on("described"), (std::vector<long>{F_RDLCK, 20, 0, -1}));
  EXPECT_NE(::flock(open_file("whole", O_RDONLY).get(), LOCK_SH | LOCK_NB), 0);
}

TEST_F(Files, FolderUmaskAndLimitsStay) {
  const mode_t mask = ::umask(027);
  rlimit before{};
  ::getrlimit(RLIMIT_NOFILE, &before);
  rlimit limit{123, before.rlim_max};
  ::setrlimit(RLIMIT_NOFILE, &limit);
  ASSERT_MOVES();
  EXPECT_EQ(fs::current_path() / "x", path("x"));
  EXPECT_EQ(::umask(mask), 027U);
  ::getrlimit(RLIMIT_NOFILE, &limit);
  EXPECT_EQ(limit.rlim_cur, 123U);
  ::setrlimit(RLIMIT_NOFILE, &before);
}

TEST_F(Restart, CutsOutputBackAndKeepsTheTail) {
  const Fd log = open_file("log", O_WRONLY | O_CREAT | O_APPEND);
  const Fd out = open_file("out", O_WRONLY | O_CREAT);
  write_file("in", "abc");
  const Fd input = open_file("in", O_RDONLY);
  for (const Fd* file : {&log, &out}) put(*file, "before ");
  const Outcome outcome = checkpoint();
  ASSERT_EQ(outcome.failures, "");
  for (const Fd* file : {&log, &out}) put(*file, outcome.moved ? "again" : "in the first run");
  if (!outcome.moved) {
    write_file("in", "abcdef");
    restart();
  }
  for (const std::string name : {"log", "out"}) {
    EXPECT_EQ(file_text(name), "before again");
    const std::vector<std::string> tails = files_beginning(name + ".tail-");
    ASSERT_EQ(tails.size(), 1U);
    EXPECT_EQ(file_text(tails[0]), "in the first run");
    EXPECT_HAS(outcome.remarks, tails[0]);
  }
  EXPECT_EQ(file_text("in"), "abcdef");
}

TEST_F(Restart, RefusesAFileThatIsShorterOrMissingAndCutsNoOther) {
  const Fd log = open_file("log", O_WRONLY | O_CREAT | O_APPEND);
  const Fd data = open_file("data", O_WRONLY | O_CREAT);
  put(data, "0123456789");
  ASSERT_EQ(checkpoint().failures, "");
  put(log, "later");
  fs::resize_file("data", 4);
  EXPECT_HAS(try_restart(),
             path("data") + "', which had 10 bytes at the checkpoint and has only 4");
  fs::remove("data");
  EXPECT_HAS(try_restart(), path("data"));
  EXPECT_EQ(file_text("log"), "later");
}

TEST_F(Restart, PutsBackWhatWasChangedInPlace) {
  const std::map<std::string, std::string> later{
      {"changed", "count=2 and more"}, {"shortened", "count"}, {"lengthened", "count=1 and more"}};
  std::vector<Fd> files;
  for (const auto& [name, contents] : later) {
    put(files.emplace_back(open_file(name, O_RDWR | O_CREAT)), "count=1");
  }
  const Outcome outcome = checkpoint();
  ASSERT_EQ(outcome.failures, "");
  if (!outcome.moved) {
    for (const auto& [name, contents] : later) write_file(name, contents);
    restart();
  }
  for (const auto& [name, contents] : later) {
    EXPECT_EQ(file_text(name), "count=1");
    const std::vector<std::string> kept = files_beginning(name + ".");
    ASSERT_EQ(kept.size(), 1U);
    EXPECT_EQ(file_text(kept[0]), name == "lengthened" ? " and more" : contents);
    EXPECT_HAS(outcome.remarks, kept[0]);
  }
}

TEST_F(Restart, GoesOnWithALogThatWasRotated) {
  const Fd log = open_file("log", O_WRONLY | O_CREAT | O_APPEND);
  put(log, "before ");
  const Outcome outcome = checkpoint();
  ASSERT_EQ(outcome.failures, "");
  if (!outcome.moved) {
    fs::resize_file("log", 0);
    restart();
  }
  put(log, "after");
  EXPECT_EQ(file_text("log"), "after");
  EXPECT_HAS(outcome.remarks, path("log") + "' had 7 bytes at the checkpoint, and has only 0 now");
}

TEST_F(Restart, BringsBackScratchFilesThatAreGone) {
  const std::string before = fs::temp_directory_path();
  fs::create_directory("job");
  ::setenv("TMPDIR", path("job").c_str(), 1);
  const Fd scratch = open_file("job/scratch", O_RDWR | O_CREAT);
  const Fd work = open_file("work", O_RDWR | O_CREAT);
  put(scratch, "before ");
  put(work, "state");
  const Outcome outcome = checkpoint();
  ::setenv("TMPDIR", before.c_str(), 1);
  ASSERT_EQ(outcome.failures, "");
  if (!outcome.moved) {
    fs::remove_all("job");
    fs::remove("work");
    restart();
  }
  put(scratch, "after");
  EXPECT_EQ(file_text("job/scratch"), "before after");
  EXPECT_EQ(file_text("work"), "state");
  EXPECT_HAS(outcome.remarks, path("work") + "' was missing");
}

}  // namespace
}  // namespace shoal::rig
