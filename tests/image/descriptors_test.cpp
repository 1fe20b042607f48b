// Pipes, socket pairs and event sources across a move, and all that is refused.
#include <netinet/in.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/timerfd.h>
#include <sys/un.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <functional>

#include "rig/scratch.hpp"

namespace shoal::rig {
namespace {

using Descriptors = InScratchFolder;
using Refused = InScratchFolder;

constexpr int patience_ms = 60'000;

std::array<Fd, 2> make_pipe(int flags = 0) {
  std::array<int, 2> ends{};
  EXPECT_EQ(::pipe2(ends.data(), flags), 0);
  return {Fd(ends[0]), Fd(ends[1])};
}

std::array<Fd, 2> make_pair(int type) {
  std::array<int, 2> ends{};
  EXPECT_EQ(::socketpair(AF_UNIX, type | SOCK_NONBLOCK, 0, ends.data()), 0);
  return {Fd(ends[0]), Fd(ends[1])};
}

Fd unix_socket(const std::string& name, decltype(::connect) attach) {
  Fd socket(::socket(AF_UNIX, SOCK_STREAM, 0));
  sockaddr_un address{AF_UNIX, {}};
  name.copy(address.sun_path, name.size());
  EXPECT_EQ(attach(socket.get(), reinterpret_cast<sockaddr*>(&address), sizeof address), 0);
  return socket;
}

std::string patterned(std::size_t bytes) {
  std::string text;
  while (text.size() < bytes) text += std::to_string(text.size());
  return text.substr(0, bytes);
}

std::uint64_t take_count(const Fd& source) {
  eventfd_t count = 0;
  ::eventfd_read(source.get(), &count);
  return count;
}

bool becomes_readable(const Fd& source) {
  pollfd wanted{source.get(), POLLIN, 0};
  return ::poll(&wanted, 1, patience_ms) == 1;
}

// It lives as long as this object.
class Child {
 public:
  explicit Child(const std::function<void()>& work = [] {}) : pid_(::fork()) {
    if (pid_ != 0) return;
    work();
    for (;;) ::pause();
  }
  Child(const Child&) = delete;
  ~Child() {
    ::kill(pid_, SIGKILL);
    ::waitpid(pid_, nullptr, 0);
  }
  pid_t pid() const { return pid_; }

 private:
  pid_t pid_;
};

// Saving must take nothing away from a process that goes on where it is.
class MovedOrTakenBack : public testing::TestWithParam<bool> {
 protected:
  static void hop_or_not() {
    const Outcome outcome = hop({.taken_back = GetParam()});
    EXPECT_EQ(outcome.failures, "");
    EXPECT_EQ(outcome.moved, !GetParam());
  }
};
INSTANTIATE_TEST_SUITE_P(, MovedOrTakenBack, testing::Bool());

TEST_P(MovedOrTakenBack, PipesKeepWhatIsUnread) {
  constexpr int capacity = 256 << 10;
  const auto [reader, writer] = make_pipe();
  const auto [packet_reader, packet_writer] = make_pipe(O_DIRECT | O_NONBLOCK);
  auto [last_reader, closed_writer] = make_pipe(O_NONBLOCK);
  ASSERT_EQ(::fcntl(reader.get(), F_SETPIPE_SZ, capacity), capacity);
  put(writer, patterned(capacity));
  put(packet_writer, "one");
  put(packet_writer, "two");
  put(closed_writer, "last words");
  closed_writer.reset();
  hop_or_not();
  EXPECT_TRUE(take(reader) == patterned(capacity));
  put(writer, "more");
  EXPECT_EQ(take(reader), "more");
  EXPECT_EQ(::fcntl(reader.get(), F_GETFL) & O_NONBLOCK, 0);
  EXPECT_EQ(take(packet_reader), "one");
  EXPECT_EQ(take(packet_reader), "two");
  EXPECT_EQ(take(last_reader), "last words");
  EXPECT_EQ(take(last_reader), "");
}

TEST_P(MovedOrTakenBack, StreamPairsKeepWhatIsUnread) {
  const auto [left, right] = make_pair(SOCK_STREAM);
  auto [alone, closed] = make_pair(SOCK_STREAM);
  const std::string plenty = patterned(1 << 20);
  const ssize_t sent = ::write(left.get(), plenty.data(), plenty.size());
  put(right, "back");
  ::shutdown(right.get(), SHUT_WR);
  put(closed, "last words");
  closed.reset();
  hop_or_not();
  EXPECT_TRUE(take(right) == plenty.substr(0, sent));
  put(left, "more");
  EXPECT_EQ(take(right), "more");
  EXPECT_EQ(take(left), "back");
  EXPECT_EQ(take(left), "");
  EXPECT_EQ(take(alone), "last words");
  EXPECT_EQ(take(alone), "");
}

TEST_P(MovedOrTakenBack, MessagesInPairsStayApart) {
  const std::array pairs{make_pair(SOCK_DGRAM), make_pair(SOCK_SEQPACKET)};
  const std::array<std::string, 4> messages{"one", patterned(20'000), "", "four"};
  for (const auto& pair : pairs) {
    for (const std::string& message : messages) put(pair[0], message);
  }
  hop_or_not();
  for (const auto& pair : pairs) {
    for (const std::string& message : messages) EXPECT_TRUE(take(pair[1]) == message);
    EXPECT_EQ(take(pair[1]), "(failed)");
  }
}

TEST_P(MovedOrTakenBack, EventCountersKeepTheirCounts) {
  const std::array<std::uint64_t, 4> counts{0, 1, 2, 0xabcdef0123};
  std::array<Fd, 4> plain;
  std::array<Fd, 3> semaphores;
  for (std::size_t i = 0; i < plain.size(); ++i) {
    plain[i].reset(::eventfd(0, EFD_NONBLOCK));
    ::eventfd_write(plain[i].get(), counts[i]);
  }
  for (unsigned i = 0; i < semaphores.size(); ++i) {
    semaphores[i].reset(::eventfd(i, EFD_NONBLOCK | EFD_SEMAPHORE));
  }
  const Fd copy(::dup(plain[0].get()));
  hop_or_not();
  for (std::size_t i = 0; i < plain.size(); ++i) EXPECT_EQ(take_count(plain[i]), counts[i]);
  ::eventfd_write(copy.get(), 5);
  EXPECT_EQ(take_count(plain[0]), 5U);
  for (unsigned i = 0; i < semaphores.size(); ++i) {
    ::eventfd_write(semaphores[i].get(), 2);
    for (unsigned left = i + 2; left > 0; --left) EXPECT_EQ(take_count(semaphores[i]), 1U);
    EXPECT_EQ(take_count(semaphores[i]), 0U);
  }
}

TEST_F(Descriptors, TimersGoOn) {
  const auto make_timer = [](clockid_t clock, int flags, const itimerspec& setting) {
    Fd timer(::timerfd_create(clock, TFD_NONBLOCK));
    ::timerfd_settime(timer.get(), flags, &setting, nullptr);
    return timer;
  };
  const Fd rung = make_timer(CLOCK_MONOTONIC, 0, {{}, {0, 1}});
  const Fd ticking = make_timer(CLOCK_MONOTONIC, 0, {{0, 1'000'000}, {0, 1}});
  const Fd distant = make_timer(CLOCK_MONOTONIC, 0, {{7, 0}, {1000, 0}});
  const Fd dated = make_timer(CLOCK_REALTIME, TFD_TIMER_ABSTIME, {{}, {::time(nullptr) + 1000, 0}});
  ASSERT_TRUE(becomes_readable(rung));
  ASSERT_MOVES();
  EXPECT_EQ(take_count(rung), 1U);
  take_count(ticking);
  EXPECT_TRUE(becomes_readable(ticking));
  itimerspec left{};
  for (const Fd* timer : {&dated, &distant}) {
    ::timerfd_gettime(timer->get(), &left);
    EXPECT_GT(left.it_value.tv_sec, 800);
    EXPECT_LT(left.it_value.tv_sec, 1000);
  }
  EXPECT_EQ(left.it_interval.tv_sec, 7);
}

TEST_F(Descriptors, NestedEpollSetsWatchASignalQueue) {
  sigset_t wanted{};
  ::sigaddset(&wanted, SIGUSR2);
  ::pthread_sigmask(SIG_BLOCK, &wanted, nullptr);
  const Fd outer(::epoll_create1(0));
  const Fd inner(::epoll_create1(0));
  const Fd queue(::signalfd(-1, &wanted, SFD_NONBLOCK));
  epoll_event event{EPOLLIN, {.u64 = 0xfedcba9876543210}};
  ::epoll_ctl(outer.get(), EPOLL_CTL_ADD, inner.get(), &event);
  event = {EPOLLIN | EPOLLONESHOT, {.u64 = 7}};
  ::epoll_ctl(inner.get(), EPOLL_CTL_ADD, queue.get(), &event);
  ASSERT_MOVES();
  EXPECT_EQ(::epoll_wait(outer.get(), &event, 1, 0), 0);
  ::raise(SIGUSR2);
  ASSERT_EQ(::epoll_wait(outer.get(), &event, 1, 0), 1);
  EXPECT_EQ(std::uint64_t{event.data.u64}, 0xfedcba9876543210);
  ASSERT_EQ(::epoll_wait(inner.get(), &event, 1, 0), 1);
  EXPECT_EQ(std::uint64_t{event.data.u64}, 7U);
  EXPECT_EQ(::epoll_wait(inner.get(), &event, 1, 0), 0);
  EXPECT_EQ(take(queue).size(), sizeof(signalfd_siginfo));
}

TEST_F(Descriptors, AConnectionToNscdComesBackClosed) {
  std::filesystem::create_directory("nscd");
  const Fd listener = unix_socket("./nscd/socket", ::bind);
  mark_as_shoals(listener.get());
  ::listen(listener.get(), 1);
  const Fd client = unix_socket("./nscd/socket", ::connect);
  ASSERT_MOVES();
  EXPECT_EQ(take(client), "");
}

TEST_F(Refused, SocketsByKindAndAddress) {
  const auto on_loopback = [](int type, sockaddr_in& address) {
    Fd socket(::socket(AF_INET, type, 0));
    address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
    socklen_t bytes = sizeof address;
    EXPECT_EQ(::bind(socket.get(), reinterpret_cast<sockaddr*>(&address), bytes), 0);
    ::getsockname(socket.get(), reinterpret_cast<sockaddr*>(&address), &bytes);
    return socket;
  };
  const auto text = [](const sockaddr_in& address) {
    return "127.0.0.1:" + std::to_string(ntohs(address.sin_port)) + " ";
  };
  sockaddr_in tcp{};
  sockaddr_in udp{};
  const Fd listener = on_loopback(SOCK_STREAM, tcp);
  const Fd datagrams = on_loopback(SOCK_DGRAM, udp);
  ::listen(listener.get(), 1);
  const Fd client(::socket(AF_INET, SOCK_STREAM, 0));
  ASSERT_EQ(::connect(client.get(), reinterpret_cast<sockaddr*>(&tcp), sizeof tcp), 0);
  const Fd local = unix_socket("door", ::bind);

  const std::string found = obstacles();
  EXPECT_HAS(found, "a TCP socket open, listening on " + text(tcp) + descriptor_text(listener));
  EXPECT_HAS(found, "a TCP socket open, connected to " + text(tcp) + descriptor_text(client));
  EXPECT_HAS(found, "a UDP socket open, bound to " + text(udp) + descriptor_text(datagrams));
  EXPECT_HAS(found, "a Unix socket open, bound to 'door' " + descriptor_text(local));
}

TEST_F(Refused, AChildAndWhatLeadsToIt) {
  auto [reader, writer] = make_pipe();
  auto [ours, theirs] = make_pair(SOCK_STREAM);
  const Fd unlinked = open_file("gone", O_RDWR | O_CREAT);
  ::unlink("gone");
  {
    const Child child;
    reader.reset();
    theirs.reset();
    const std::string found = obstacles();
    EXPECT_HAS(found, "has a child process");
    EXPECT_HAS(found, "shares the unlinked file '" + path("gone"));
    EXPECT_HAS(found, "(pid " + std::to_string(child.pid()) + ")");
    EXPECT_HAS(found, "has a pipe to another process " + descriptor_text(writer));
    EXPECT_HAS(found, "other end is not found in the process " + descriptor_text(ours));
  }
  EXPECT_EQ(obstacles(), "");
}

TEST_F(Refused, DevicesWatchesAndNamedPipes) {
  const Fd terminal(::posix_openpt(O_RDWR | O_NOCTTY));
  const Fd watch(::inotify_init());
  ::mkfifo("queue", 0600);
  const Fd queue = open_file("queue", O_RDWR);
  const std::string found = obstacles();
  EXPECT_HAS(found, "has the device '/dev/");
  EXPECT_HAS(found, "ptmx' open " + descriptor_text(terminal));
  EXPECT_HAS(found, "uses inotify " + descriptor_text(watch));
  EXPECT_HAS(found, "the named pipe '" + path("queue") + "' open " + descriptor_text(queue));
}

TEST_F(Refused, AMoveThatWouldHandALockToAnother) {
  const Fd file = open_file("guard", O_RDWR | O_CREAT);
  ::flock(file.get(), LOCK_EX);
  const Child child([] { ::flock(open_file("guard", O_RDWR).get(), LOCK_EX); });
  const std::string waits = "-> FLOCK  ADVISORY  WRITE " + std::to_string(child.pid());
  while (file_text("/proc/locks").find(waits) == std::string::npos) ::sched_yield();
  EXPECT_HAS(obstacles(), "holds a lock on '" + path("guard") + "' that another process waits for");
}

TEST_F(Refused, ASocketThatIsOpenedAfterTheOffer) {
  Fd late;
  const Outcome outcome = hop({.before_stop = [&] { late = unix_socket("door", ::bind); }});
  EXPECT_FALSE(outcome.moved);
  EXPECT_HAS(outcome.failures, "bound to 'door' " + descriptor_text(late));
}

}  // namespace
}  // namespace shoal::rig
