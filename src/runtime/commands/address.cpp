#include "runtime/commands/address.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <array>
#include <bit>
#include <charconv>
#include <fstream>
#include <set>

#include "base/error.hpp"
#include "base/secret.hpp"
#include "base/words.hpp"

namespace shoal::runtime {
namespace {

std::uint64_t hash_of_job_name(std::string_view name, std::uint64_t token) {
  return XXH64(name.data(), name.size(), token);
}

std::string job_socket_prefix() { return text("shoal-job.{}.", ::geteuid()); }

struct JobSocketName {
  explicit JobSocketName(const JobAddress& job) {
    const std::string name =
        text("{}{:016x}.{:016x}", job_socket_prefix(), job.token, job.name_hash);
    name.copy(address.sun_path + 1, sizeof address.sun_path - 1);
    size = offsetof(sockaddr_un, sun_path) + 1 + name.size();
  }
  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address); }

  sockaddr_un address{AF_UNIX, {}};
  socklen_t size = 0;
};

Fd make_job_socket() {
  Fd socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!socket) fail_with_errno("cannot make a Unix socket");
  return socket;
}

bool read_hex_number(std::string_view digits, std::uint64_t& number) {
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number, 16);
  return error == std::errc{} && end == digits.end();
}

}  // namespace

bool JobAddress::is_named(std::string_view name) const {
  return hash_of_job_name(name, token) == name_hash;
}

Fd listen_for_commands(std::string_view job_name) {
  const auto token = std::bit_cast<std::uint64_t>(random_token<std::array<unsigned char, 8>>());
  const JobSocketName name({token, hash_of_job_name(job_name, token)});
  Fd socket = make_job_socket();
  if (::bind(socket.get(), name.get(), name.size) != 0 || ::listen(socket.get(), SOMAXCONN) != 0) {
    fail_with_errno("cannot listen on a Unix socket");
  }
  return socket;
}

std::vector<JobAddress> list_job_addresses() {
  std::ifstream table("/proc/net/unix");
  if (!table) fail_with_errno("cannot read /proc/net/unix, where jobs are listed");
  const std::string mark = " @" + job_socket_prefix();
  std::set<JobAddress> found;  // an accepted connection is listed under its listener's name too
  for (std::string line; std::getline(table, line);) {
    const std::size_t start = line.find(mark);
    if (start == std::string::npos) continue;
    const std::vector<std::string> parts = split(line.substr(start + mark.size()), ".");
    if (JobAddress address; parts.size() == 2 && read_hex_number(parts[0], address.token) &&
                            read_hex_number(parts[1], address.name_hash)) {
      found.insert(address);
    }
  }
  return {found.begin(), found.end()};
}

Fd dial_job(const JobAddress& address) {
  const JobSocketName name(address);
  Fd socket = make_job_socket();
  if (::connect(socket.get(), name.get(), name.size) != 0) socket.reset();
  return socket;
}

std::optional<pid_t> own_users_peer(int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (::getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 || peer.uid != ::geteuid()) {
    return std::nullopt;
  }
  return peer.pid;
}

}  // namespace shoal::runtime
