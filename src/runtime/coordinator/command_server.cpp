#include "runtime/coordinator/command_server.hpp"

#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <deque>
#include <map>
#include <set>

#include "runtime/commands/address.hpp"
#include "runtime/commands/command_link.hpp"
#include "runtime/commands/protocol.hpp"
#include "runtime/coordinator/loans.hpp"
#include "runtime/explain/investigator.hpp"

namespace shoal::runtime {
namespace {

// Past each of these limits a command is refused, and the job is not touched.
constexpr std::size_t commands_max = 256;
constexpr std::size_t followers_max = 64;
constexpr std::size_t submitted_operations_max = 128;
constexpr std::size_t unfinished_requests_bytes_max = 32 << 20;
// The oldest events are forgotten, and a follower that is twice as far behind is let go.
constexpr std::size_t history_bytes_max = 2 << 20;

constexpr std::chrono::seconds inquiry_patience(1);  // since the last rank that answered
constexpr std::chrono::seconds farewell_patience(1);
constexpr std::chrono::milliseconds accept_pause(100);  // when out of descriptors

class SocketCommandServer final : public CommandServer {
 public:
  SocketCommandServer(EventLoop& loop, const JobSpec& spec, JobView& job, Loans& loans,
                      Investigator* investigator)
      : loop_(loop),
        spec_(spec),
        job_(job),
        loans_(loans),
        investigator_(investigator),
        accept_timer_(loop) {
    try {
      listener_.emplace(loop, listen_for_commands(spec.name));
      await_command();
    } catch (const Error& error) {
      warn(text("the shoal command will not find this job: {}", error.what()));
    }
  }

  ~SocketCommandServer() override {
    listener_.reset();
    for (auto& [number, client] : clients_) {
      if (client.follows) client.link.send(end_of_events_line());
      if (client.lends) client.link.send_last(loan_end_line("job-ended", {}));
      if (client.inquiry) answer_status(client);
      if (client.operation || client.asks_why || client.link.awaits_request()) {
        client.link.send(rejection_line({"refused", "the job has ended"}));
      }
    }
    const auto deadline = Clock::now() + farewell_patience;
    for (auto& [number, client] : clients_) client.link.flush(deadline);
  }

  void admit(Fd socket, const Secret& key) override { greet(std::move(socket), key); }

  void operation_advanced(control::OperationId operation, const char* step,
                          std::uint64_t bytes) override {
    progress_ = {operation, step, bytes};
    Client* const client = submitter_of(operation);
    if (!client) return;
    const bool is_new = std::exchange(client->step, step) != step;
    if (is_new || client->link.unsent_bytes() == 0) client->link.send(progress_line(step, bytes));
  }

  void operation_ended(control::OperationId operation, const control::Outcome& outcome) override {
    submitted_.erase(operation);
    if (progress_.operation == operation) progress_ = {};
    Client* const client = submitter_of(operation);
    if (!client) return;
    client->operation.reset();
    if (client->stops_job && outcome.done()) {
      client->link.send(outcome_line(outcome));  // the closing tells it that the job is gone
    } else {
      client->link.send_last(outcome_line(outcome));
    }
  }

  void happened(const Event& event) override {
    const std::string line = event_line(++events_, std::chrono::system_clock::now(), event);
    last_event_ = event.words;
    history_.push_back(line);
    history_bytes_ += line.size();
    while (history_bytes_ > history_bytes_max && history_.size() > 1) {
      history_bytes_ -= history_.front().size();
      history_.pop_front();
    }
    for (auto& [number, client] : clients_) {
      if (!client.follows) continue;
      if (client.link.unsent_bytes() > 2 * history_bytes_max) {
        client.follows = false;
        client.link.send_last(rejection_line({"failed", "the events were not read in time"}));
      } else {
        client.link.send(line);
      }
    }
  }

  void rank_answered(std::uint32_t index, const control::Standing& standing) override {
    const auto entry = clients_.find(standing.inquiry);
    if (entry == clients_.end() || !entry->second.inquiry) return;
    Inquiry& inquiry = *entry->second.inquiry;
    if (index >= inquiry.standings.size()) return;
    inquiry.standings[index] = standing;
    inquiry.awaited.erase(index);
    await_standings(entry->second);
  }

 private:
  struct Inquiry {
    explicit Inquiry(EventLoop& loop) : timer(loop) {}

    Timer timer;
    std::vector<std::optional<control::Standing>> standings;
    std::set<std::uint32_t> awaited;
    bool metered = false;
  };

  struct Progress {
    control::OperationId operation = 0;
    const char* step = "";
    std::uint64_t bytes = 0;
  };

  struct Client {
    Client(SocketCommandServer& server, std::uint64_t client_number, Fd socket)
        : number(client_number),
          link(
              server.loop_, std::move(socket), server.request_room_bytes_,
              [&server, this](std::string_view line) { server.obey(*this, line); },
              [&server, client_number] {
                server.loans_.lose(client_number);
                server.clients_.erase(client_number);
              }) {}

    std::uint64_t number;  // also that of its inquiry
    CommandLink link;
    std::optional<control::OperationId> operation;
    std::string step;
    bool stops_job = false;
    bool follows = false;
    bool lends = false;
    bool asks_why = false;
    std::optional<Secret> key;  // if it is on another host
    std::optional<Inquiry> inquiry;
  };

  void await_command() {
    listener_->when_readable([this] {
      Fd socket(::accept4(listener_->get(), nullptr, nullptr, SOCK_CLOEXEC));
      if (!socket && errno != EAGAIN) {
        return accept_timer_.set(accept_pause, [this] { await_command(); });
      }
      if (socket && own_users_peer(socket.get())) greet(std::move(socket));
      await_command();
    });
  }

  void greet(Fd socket, const std::optional<Secret>& key = {}) {
    const bool has_room = clients_.size() < commands_max + loans_.count() || drop_a_silent_client();
    ++last_client_;
    Client& client =
        clients_.try_emplace(last_client_, *this, last_client_, std::move(socket)).first->second;
    client.key = key;
    client.link.send(hello_line(spec_, started_, job_.status()));
    if (has_room) return;
    refuse(client, text("the job is serving {} commands already", commands_max));
    clients_.erase(last_client_);
  }

  bool drop_a_silent_client() {
    const auto oldest = std::ranges::find_if(
        clients_, [](const auto& entry) { return entry.second.link.awaits_request(); });
    if (oldest == clients_.end()) return false;
    refuse(oldest->second, text("the job is serving {} commands already", commands_max));
    clients_.erase(oldest);
    return true;
  }

  static void refuse(Client& client, std::string cause) {
    client.link.send_last(rejection_line({"refused", std::move(cause)}));
  }

  void obey(Client& client, std::string_view line) {
    const JobStatus status = job_.status();
    Command command = decode_command(line, status.ranks.size());
    if (auto* const request = std::get_if<control::Request>(&command)) {
      submit(client, *request, status);
    } else if (const auto* const events = std::get_if<EventsQuery>(&command)) {
      tell_events(client, events->follow);
    } else if (const auto* const query = std::get_if<StatusQuery>(&command)) {
      inquire(client, status, query->metered);
    } else if (const auto* const why = std::get_if<WhyQuery>(&command)) {
      explain(client, why->all);
    } else if (const auto* const loan = std::get_if<LendRequest>(&command)) {
      borrow(client, *loan);
    } else if (const auto* const release = std::get_if<ReleaseRequest>(&command)) {
      client.link.send_last(outcome_line(loans_.release(release->hosts)));
    } else {
      client.link.send_last(rejection_line(std::get<Rejection>(command)));
    }
  }

  void submit(Client& client, const control::Request& request, const JobStatus& status) {
    if (submitted_.size() >= submitted_operations_max) {
      return refuse(client, text("{} operations are waiting already", submitted_.size()));
    }
    const auto* const checkpoint = std::get_if<control::request::Checkpoint>(&request);
    client.stops_job = checkpoint && checkpoint->stop && !checkpoint->dry_run;
    client.operation = job_.submit(request);
    submitted_.insert(*client.operation);
    client.link.send(queued_line(status.queued_operations + (status.operation.empty() ? 0 : 1)));
  }

  void explain(Client& client, bool all) {
    if (!investigator_) return refuse(client, "the job's ranks cannot be asked");
    client.asks_why = true;
    investigator_->explain([this, number = client.number, all](const Explanation& explanation) {
      const auto asker = clients_.find(number);
      if (asker == clients_.end()) return;
      asker->second.asks_why = false;
      asker->second.link.send_last(why_line(explanation, all));
    });
  }

  void borrow(Client& client, const LendRequest& request) {
    client.lends = true;
    client.link.listen_on(
        [this, number = client.number](std::string_view line) { loans_.hear(number, line); });
    loans_.begin(client.number, client.link, client.key, request);
  }

  Client* submitter_of(control::OperationId operation) {
    for (auto& [number, client] : clients_) {
      if (client.operation == operation) return &client;
    }
    return nullptr;
  }

  void tell_events(Client& client, bool follow) {
    const std::size_t followers =
        std::ranges::count_if(clients_, [](const auto& entry) { return entry.second.follows; });
    if (follow && followers >= followers_max) {
      return refuse(client, text("{} commands follow the job's events already", followers));
    }
    std::string lines;
    for (const std::string& line : history_) lines += line;
    client.follows = follow;
    if (!follow) return client.link.send_last(lines + end_of_events_line());
    client.link.send(lines);
  }

  void inquire(Client& client, const JobStatus& status, bool metered) {
    Inquiry& inquiry = client.inquiry.emplace(loop_);
    inquiry.metered = metered;
    inquiry.standings.resize(status.ranks.size());
    for (std::uint32_t index = 0; index < status.ranks.size(); ++index) {
      if (!status.ranks[index].state) continue;
      const std::string_view state = status.ranks[index].state;
      if (state == "running" || state == "finishing") inquiry.awaited.insert(index);
    }
    job_.inquire({client.number, metered});
    await_standings(client);
  }

  void await_standings(Client& client) {
    client.inquiry->timer.set(
        client.inquiry->awaited.empty() ? Clock::duration() : inquiry_patience,
        [this, &client] { answer_status(client); });
  }

  void answer_status(Client& client) {
    JobStatus status = job_.status();
    for (HostStatus& host : status.hosts) host.tenure = loans_.tenure_of(host.name);
    if (client.inquiry->metered) {
      status.step = progress_.step;
      status.step_bytes = progress_.bytes;
      status.last_event = last_event_;
    }
    client.link.send_last(status_line(spec_, started_, status, client.inquiry->standings));
    client.inquiry.reset();
  }

  EventLoop& loop_;
  const JobSpec& spec_;
  JobView& job_;
  Loans& loans_;
  Investigator* investigator_;
  const WallTime started_ = std::chrono::system_clock::now();
  std::optional<Descriptor> listener_;
  Timer accept_timer_;
  std::size_t request_room_bytes_ = unfinished_requests_bytes_max;
  std::map<std::uint64_t, Client> clients_;  // oldest first
  std::uint64_t last_client_ = 0;
  std::set<control::OperationId> submitted_;  // also by commands that have left
  Progress progress_;
  std::string last_event_;
  std::deque<std::string> history_;
  std::size_t history_bytes_ = 0;
  std::uint64_t events_ = 0;
};

}  // namespace

std::unique_ptr<CommandServer> CommandServer::create(EventLoop& loop, const JobSpec& spec,
                                                     JobView& job, Loans& loans,
                                                     Investigator* investigator) {
  return std::make_unique<SocketCommandServer>(loop, spec, job, loans, investigator);
}

}  // namespace shoal::runtime
