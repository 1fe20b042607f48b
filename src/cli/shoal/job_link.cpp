#include "cli/shoal/job_link.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <sys/utsname.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <list>

#include "base/text.hpp"
#include "base/words.hpp"
#include "runtime/io/child.hpp"
#include "runtime/io/handshake.hpp"

namespace shoal::cli {
namespace {

// The card of a job that was killed stays, and may lead to a host that is switched off.
constexpr std::chrono::seconds dial_patience(2);

int poll_timeout_ms(Instant deadline) {
  if (deadline == Instant::max()) return -1;
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
  return std::max(static_cast<int>(left.count()), 0);
}

}  // namespace

std::optional<std::filesystem::path> own_card_folder() {
  const char* const setting = std::getenv("SHOAL_JOB_FOLDER");
  return runtime::card_folder(std::string(trimmed(setting ? setting : "")));
}

std::vector<JobLink> JobLink::to_all_jobs() {
  std::vector<JobLink> links;
  for (const runtime::JobAddress& address : runtime::list_job_addresses()) {
    Fd socket = runtime::dial_job(address);
    if (!socket) continue;
    if (const auto pid = runtime::own_users_peer(socket.get())) {
      links.push_back({address, std::move(socket), *pid});
    }
  }
  std::ranges::stable_sort(links, {}, &JobLink::pid);
  return links;
}

std::vector<JobLink> JobLink::to_carded_jobs(
    const std::function<bool(const runtime::Card&)>& wanted) {
  const std::optional<std::filesystem::path> folder = own_card_folder();
  std::vector<runtime::Card> cards =
      folder ? runtime::read_cards(*folder) : std::vector<runtime::Card>();
  std::erase_if(cards, std::not_fn(wanted));
  std::vector<JobLink> links;
  if (cards.empty()) return links;
  runtime::raise_descriptor_limit();
  runtime::EventLoop loop;
  runtime::Timer deadline(loop);
  deadline.set(dial_patience, [&] { loop.stop(); });
  std::list<runtime::Dialler> diallers;
  std::size_t unanswered = cards.size();
  for (const runtime::Card& card : cards) {
    const auto on_result = [&](Fd socket, const std::string&) {
      if (socket) links.push_back({card, std::move(socket)});
      if (--unanswered == 0) loop.stop();
    };
    diallers.emplace_back(loop, control::Summons{{}, card.key, card.addresses, card.port},
                          on_result, runtime::Builds::any);
  }
  loop.run();
  std::ranges::sort(links, {}, &JobLink::id);
  return links;
}

std::string JobLink::id_of(const runtime::Card& card) { return text("{}:{}", card.host, card.pid); }

std::string JobLink::host() const {
  if (card_) return card_->host;
  utsname system{};
  ::uname(&system);
  return system.nodename;
}

std::string JobLink::id() const {
  if (card_) return id_of(*card_);
  return pid_ != 0 ? std::to_string(pid_) : text("{:016x}", address_.token);
}

void JobLink::send(std::string_view line) {
  while (!line.empty()) {
    const ssize_t size = ::send(socket_.get(), line.data(), line.size(), MSG_NOSIGNAL);
    if (size >= 0) {
      line.remove_prefix(size);
    } else if (pollfd wanted{socket_.get(), POLLOUT, 0}; errno == EAGAIN) {
      ::poll(&wanted, 1, -1);
    } else {
      return;
    }
  }
}

std::optional<std::string> JobLink::read_line(Instant deadline, int interruption) {
  for (std::size_t searched = 0;;) {
    if (const std::size_t end = incoming_.find('\n', searched); end != std::string::npos) {
      std::string line = incoming_.substr(0, end);
      incoming_.erase(0, end + 1);
      return line;
    }
    searched = incoming_.size();
    if (closed_) return std::nullopt;
    std::array<pollfd, 2> wanted{{{socket_.get(), POLLIN, 0}, {interruption, POLLIN, 0}}};
    if (::poll(wanted.data(), wanted.size(), poll_timeout_ms(deadline)) < 0) continue;
    if (wanted[0].revents == 0) return std::nullopt;
    std::array<char, 16 << 10> buffer;
    const ssize_t size = ::recv(socket_.get(), buffer.data(), buffer.size(), 0);
    if (size > 0) incoming_.append(buffer.data(), size);
    closed_ = size == 0 || (size < 0 && errno != EAGAIN);
  }
}

}  // namespace shoal::cli
