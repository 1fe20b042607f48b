#include "cli/shoal/session.hpp"

#include <set>
#include <thread>

#include "base/words.hpp"
#include "cli/shoal/failure.hpp"
#include "runtime/allocation.hpp"
#include "runtime/commands/protocol.hpp"
#include "runtime/rank_environment.hpp"

namespace shoal::cli {
namespace {

using namespace std::chrono_literals;

// For a job that was started a moment ago.
constexpr auto any_job_patience = 300ms;
constexpr auto search_interval = 20ms;
constexpr int card_search_rounds = 15;
// For a coordinator's first word.
constexpr auto listing_patience = 2s;
constexpr auto hello_patience = 10s;

Json identity_of(const JobLink& link) {
  Json identity{{"id", link.id()}, {"pid", link.pid() == 0 ? Json() : Json(link.pid())}};
  if (link.card()) identity["host"] = link.host();
  return identity;
}

Json descriptions_of(std::vector<JobLink>& links) {
  const Instant deadline = Clock::now() + listing_patience;
  Json jobs = Json::array();
  for (JobLink& link : links) {
    Json job = identity_of(link);
    for (const char* field :
         {"name", "size", "hosts", "operation", "queued_operations", "started", "arguments"}) {
      job[field] = nullptr;
    }
    job["state"] = "unresponsive";
    if (const auto line = link.read_line(deadline)) {
      const Json hello = Json::parse(*line, nullptr, false);
      if (hello.contains("job") && hello["job"].is_object()) job.update(hello["job"]);
    }
    if (!link.closed()) jobs.push_back(std::move(job));
  }
  return jobs;
}

// A job on this host may have a card too.
void add_jobs_of_other_hosts(std::vector<JobLink>& links) {
  std::set<std::string> known;
  for (const JobLink& link : links) known.insert(text("{}:{}", link.host(), link.pid()));
  std::ranges::move(JobLink::to_carded_jobs([&](const runtime::Card& card) {
                      return !known.contains(JobLink::id_of(card));
                    }),
                    std::back_inserter(links));
}

[[noreturn]] void fail_for_unknown_job(const std::string& wanted) {
  std::vector<JobLink> links = JobLink::to_all_jobs();
  add_jobs_of_other_hosts(links);
  std::string known;
  for (const Json& job : descriptions_of(links)) {
    known += known.empty() ? "your jobs are " : ", ";
    known += text("{} (id {})", job["name"].is_string() ? job["name"].get<std::string>() : "?",
                  job["id"].get<std::string>());
  }
  throw Failure("no-job",
                {text("there is no job {} on this host; {}", in_quotes(wanted),
                      known.empty() ? "you have none running, and mpiexec starts one" : known)});
}

std::optional<JobLink> choose_link(std::vector<JobLink> links, const std::string& wanted) {
  std::vector<JobLink*> named;
  std::string ids;
  for (JobLink& link : links) {
    if (link.id() == wanted) return std::move(link);
    if (!link.is_named(wanted)) continue;
    named.push_back(&link);
    ids += (ids.empty() ? "" : ", ") + link.id();
  }
  if (named.empty()) return std::nullopt;
  if (named.size() == 1) return std::move(*named[0]);
  throw Failure("ambiguous",
                {text("the name {} is ambiguous; give one of the ids {}", in_quotes(wanted), ids)});
}

// Empty outside any. One that cannot be read is unlike all others.
std::string own_allocation_label() try {
  const auto allocation = runtime::find_allocation(runtime::own_environment());
  return allocation ? runtime::allocation_label(runtime::grant_of(*allocation)) : "";
} catch (const Error&) {
  return "unknown";
}

JobLink link_to(const std::string& wanted, const Search& search) {
  std::optional<std::string> own;  // asking may take a while
  const auto is_wanted = [&](const runtime::Card& card) {
    if (JobLink::id_of(card) == wanted) return true;
    if (card.name != wanted) return false;
    if (!own) own = search.crosses_allocations ? "" : own_allocation_label();
    return own->empty() || *own == card.allocation;
  };
  const Instant deadline = Clock::now() + search.patience;
  // A job that is only starting here must come before one of its name on another host.
  for (int round = 1;; ++round, std::this_thread::sleep_for(search_interval)) {
    const bool last_try = Clock::now() >= deadline;
    std::optional<JobLink> link = choose_link(JobLink::to_all_jobs(), wanted);
    const bool names_a_host = wanted.find(':') != std::string::npos;
    if (!link && (round % card_search_rounds == 0 || last_try || (names_a_host && round == 1))) {
      link = choose_link(JobLink::to_carded_jobs(is_wanted), wanted);
    }
    if (link) return std::move(*link);
    if (last_try) fail_for_unknown_job(wanted);
  }
}

}  // namespace

Json describe_jobs(bool on_all_hosts) {
  const Instant deadline = Clock::now() + any_job_patience;
  for (;; std::this_thread::sleep_for(search_interval)) {
    const bool last_try = Clock::now() >= deadline;
    std::vector<JobLink> links = JobLink::to_all_jobs();
    if (on_all_hosts) add_jobs_of_other_hosts(links);
    if (!links.empty() || last_try) return descriptions_of(links);
  }
}

// No request is sent before the hello, for a stopped mpiexec would carry it out much later.
Session::Session(const std::string& job, const Search& search)
    : link_(link_to(job, search)), job_(identity_of(link_)) {
  const auto line = link_.read_line(Clock::now() + hello_patience);
  if (link_.closed()) throw Failure("no-job", {text("job {} has ended", in_quotes(job))});
  if (!line) {
    throw Failure("unreachable",
                  {text("job {} gave no answer within {} s; its mpiexec (id {}) may be stopped",
                        in_quotes(job), hello_patience.count(), link_.id())});
  }
  const Json description = Json::parse(*line).at("job");
  job_["name"] = description.at("name");
  size_ = description.at("size");
}

void Session::ask(Json request) {
  request["protocol"] = runtime::command_protocol;
  tell(request);
}

void Session::tell(const Json& message) {
  link_.send(message.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n');
}

Json Session::exchange(Json request) {
  ask(std::move(request));
  return await_result([](const std::string&, const Json&) {});
}

std::string Session::unsealed(const std::string& bytes) const {
  const std::optional<runtime::Card>& card = link_.card();
  return card ? runtime::unseal(card->key, bytes) : bytes;
}

Json Session::await_result(const std::function<void(const std::string&, Json&)>& on_message,
                           int interruption, Instant deadline) {
  while (const auto line = link_.read_line(deadline, interruption)) {
    Json message = Json::parse(*line);
    const std::string type = message.at("type");
    message.erase("type");
    if (type != "result") {
      on_message(type, message);
    } else if (message.at("ok").get<bool>()) {
      return message;
    } else {
      throw Failure(message.at("error"), message.at("causes"));
    }
  }
  if (!link_.closed()) return nullptr;
  throw Failure("unreachable", {text("lost the connection to the job's mpiexec (id {}), which may "
                                     "have been killed",
                                     link_.id())});
}

void Session::await_closing(Duration patience) {
  const Instant deadline = Clock::now() + patience;
  while (link_.read_line(deadline)) continue;
}

}  // namespace shoal::cli
