#include "rank/daemon_link.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>

#include "base/error.hpp"
#include "base/version.hpp"
#include "base/words.hpp"
#include "rank/adoption.hpp"
#include "rank/direct_launch.hpp"

namespace shoal::rank {
namespace {

Fd connect_to(std::string_view name) {
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  const std::size_t length = name.copy(address.sun_path + 1, sizeof address.sun_path - 1);
  Fd socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  while (!socket || ::connect(socket.get(), reinterpret_cast<sockaddr*>(&address),
                              offsetof(sockaddr_un, sun_path) + 1 + length) != 0) {
    if (!socket || errno != EINTR) fail_with_errno("cannot reach the job's daemon on this host");
  }
  ucred daemon{};
  socklen_t size = sizeof daemon;
  if (::getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &daemon, &size) != 0 ||
      daemon.uid != ::geteuid()) {
    fail(ErrorClass::other, "the job's daemon runs as another user than this program");
  }
  mark_as_shoals(socket.get());
  return socket;
}

// Another thread may be reading the environment, so the value is overwritten where it is.
void overwrite_variable(const char* name, const std::string& words) {
  char* const value = std::getenv(name);
  if (value && std::strlen(value) == words.size()) words.copy(value, words.size());
}

void end_with_job(const control::JobEnds& news) {
  struct sigaction action {};
  ::sigaction(news.signal, nullptr, &action);
  if (action.sa_handler == SIG_DFL) std::_Exit(news.status);
  ::kill(::getpid(), news.signal);
}

}  // namespace

std::optional<DaemonLink> DaemonLink::join(bool run_alone) {
  const StartedBy starter = find_who_started(run_alone);
  if (starter == StartedBy::pmix) {
    std::optional<DaemonLink> adopted;
    meet_through_pmix([&](const std::string& socket, std::uint32_t rank) {
      adopted = join_as_adopted(socket, rank);
    });
    return adopted;
  }
  const char* name = std::getenv(control::daemon_socket_variable);
  const char* index = std::getenv(control::process_index_variable);
  if (starter == StartedBy::nobody || !name || !index) return std::nullopt;
  DaemonLink link(connect_to(name));
  const auto number = static_cast<std::uint32_t>(parse_number(index, 0, UINT32_MAX));
  if (const std::optional<control::Refused> refusal = link.enter(number)) {
    if (refusal->nested) return std::nullopt;
    fail(ErrorClass::other, "cannot join the job: {}", refusal->reason);
  }
  // An MPI program that this one runs must be seen to be its child.
  if (control::is_candidate(number)) {
    overwrite_variable(control::process_index_variable,
                       text("{:0{}}", link.admission_.self.index, std::strlen(index)));
  }
  return link;
}

DaemonLink DaemonLink::found_job(std::uint32_t job) {
  start_coordinator({job, program_invocation_short_name, {}, {control::Adoption::Rank{}}});
  return join_as_adopted(read_adoption_answer(), 0);
}

DaemonLink DaemonLink::join_as_adopted(const std::string& socket, std::uint32_t index) {
  DaemonLink link(connect_to(socket));
  link.is_adopted_ = true;
  if (const std::optional<control::Refused> refusal = link.enter(index)) {
    fail(ErrorClass::other, "cannot join the mpiexec that was started: {}", refusal->reason);
  }
  return link;
}

std::optional<control::Refused> DaemonLink::enter(std::uint32_t index) {
  send(control::Join{protocol_number, index});
  while (std::optional<control::ToRank> message = receive()) {
    if (auto* const refusal = std::get_if<control::Refused>(&*message)) return std::move(*refusal);
    if (auto* const admission = std::get_if<control::Admitted>(&*message)) {
      admission_ = std::move(*admission);
      return std::nullopt;
    }
    const auto& step = std::get<control::Step>(*message);
    control::StepDone done{step.operation, step.kind()};
    try {
      inheritance_.add(std::get<control::step::Feed>(step.what).piece);
    } catch (const std::bad_alloc&) {
      done.failures = {"has no memory for what is handed over"};
    }
    send(done);
  }
  return control::Refused{false, "its daemon has gone"};
}

void DaemonLink::send(const control::FromRank& message) const {
  const std::vector<std::uint8_t> bytes = control::encode(message);
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t sent = ::send(socket_.get(), &bytes[done], bytes.size() - done, MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return;
    if (sent > 0) done += sent;
  }
}

// A resource manager may kill the daemon as soon as this process is gone, before it has passed the
// reason on.
void DaemonLink::abort(control::Abort abort) const {
  if (is_adopted_ && !abort.reason.empty()) warn(std::exchange(abort.reason, {}));
  send(std::move(abort));
}

// A child that the program has forked would keep the socket open.
void DaemonLink::leave() const {
  if (!is_adopted_) return;
  ::shutdown(socket_.get(), SHUT_RDWR);
  await_adopter_at_exit();
}

bool DaemonLink::read_exactly(void* data, std::size_t bytes) {
  for (std::size_t done = 0; done < bytes;) {
    std::array<int, 2> numbers{};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof numbers)> control{};
    iovec piece{static_cast<char*>(data) + done, bytes - done};
    msghdr header{nullptr, 0, &piece, 1, control.data(), control.size(), 0};
    const ssize_t got = ::recvmsg(socket_.get(), &header, MSG_CMSG_CLOEXEC);
    if (got == 0 || (got < 0 && errno != EINTR)) return false;
    if (got < 0) continue;
    done += got;
    const cmsghdr* const enclosed = CMSG_FIRSTHDR(&header);
    if (!enclosed || enclosed->cmsg_type != SCM_RIGHTS) continue;
    const std::size_t count = (enclosed->cmsg_len - CMSG_LEN(0)) / sizeof(int);
    std::memcpy(numbers.data(), CMSG_DATA(enclosed), count * sizeof(int));
    for (const int number : std::span(numbers).first(count)) {
      mark_as_shoals(enclosures_.emplace_back(number).get());
    }
  }
  return true;
}

// The number stays, because a thread that aborts may be using it.
control::Arrived DaemonLink::reconnect(const Fd& socket) {
  mark_as_shoals(socket.get());
  if (::dup3(socket.get(), socket_.get(), O_CLOEXEC) < 0) fail_with_errno("cannot keep the daemon");
  std::optional<control::ToRank> first = receive();
  auto* const arrived = first ? std::get_if<control::Arrived>(&*first) : nullptr;
  if (!arrived) fail(ErrorClass::other, "the daemon of this rank's new host has gone");
  // A program that this one runs must find the new daemon.
  overwrite_variable(control::daemon_socket_variable, arrived->daemon_socket);
  return std::move(*arrived);
}

std::optional<control::ToRank> DaemonLink::receive() {
  enclosures_.clear();
  std::uint32_t length = 0;
  if (!read_exactly(&length, sizeof length)) return std::nullopt;
  length = le32toh(length);
  if (length > control::message_bytes_max) {
    fail(ErrorClass::intern, "the daemon sent a message of {} bytes", length);
  }
  std::vector<std::uint8_t> cbor(length);
  if (!read_exactly(cbor.data(), length)) return std::nullopt;
  control::ToRank message = control::decode_to_rank(cbor);
  if (const auto* const news = std::get_if<control::JobEnds>(&message)) end_with_job(*news);
  return message;
}

}  // namespace shoal::rank
