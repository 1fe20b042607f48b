#include "cli/shoal/session.hpp"

#include <thread>

#include "base/words.hpp"
#include "cli/shoal/failure.hpp"
#include "runtime/commands/protocol.hpp"

namespace shoal::cli {
namespace {

using namespace std::chrono_literals;

// For a job that was started a moment ago.
constexpr auto named_job_patience = 2s;
constexpr auto any_job_patience = 300ms;
constexpr auto search_interval = 20ms;
// For a coordinator's first word.
constexpr auto listing_patience = 2s;
constexpr auto hello_patience = 10s;

Json identity_of(const JobLink& link) {
  return {{"id", link.id()}, {"pid", link.pid() == 0 ? Json() : Json(link.pid())}};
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

[[noreturn]] void fail_for_unknown_job(const std::string& wanted, std::vector<JobLink>& links) {
  std::string known;
  for (const Json& job : descriptions_of(links)) {
    known += known.empty() ? "your jobs are " : ", ";
    known += text("{} (id {})", job["name"].is_string() ? job["name"].get<std::string>() : "?",
                  job["id"].get<std::string>());
  }
  throw Failure("no-job", {text("there is no job {} on this host; {}", in_quotes(wanted),
                                known.empty() ? "you have none running" : known)});
}

JobLink link_to(const std::string& wanted) {
  const Instant deadline = Clock::now() + named_job_patience;
  for (;; std::this_thread::sleep_for(search_interval)) {
    const bool last_try = Clock::now() >= deadline;
    std::vector<JobLink> links = JobLink::to_all_jobs();
    std::vector<JobLink*> named;
    std::string ids;
    for (JobLink& link : links) {
      if (link.id() == wanted) return std::move(link);
      if (!link.is_named(wanted)) continue;
      named.push_back(&link);
      ids += (ids.empty() ? "" : ", ") + link.id();
    }
    if (named.size() == 1) return std::move(*named[0]);
    if (named.size() > 1) {
      throw Failure("ambiguous", {text("the name {} is ambiguous; give one of the ids {}",
                                       in_quotes(wanted), ids)});
    }
    if (last_try) fail_for_unknown_job(wanted, links);
  }
}

}  // namespace

Json describe_jobs() {
  const Instant deadline = Clock::now() + any_job_patience;
  for (;; std::this_thread::sleep_for(search_interval)) {
    const bool last_try = Clock::now() >= deadline;
    std::vector<JobLink> links = JobLink::to_all_jobs();
    if (!links.empty() || last_try) return descriptions_of(links);
  }
}

// No request is sent before the hello, for a stopped mpiexec would carry it out much later.
Session::Session(const std::string& job) : link_(link_to(job)), job_(identity_of(link_)) {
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
  link_.send(request.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n');
}

Json Session::await_result(const std::function<void(const std::string&, Json&)>& on_message,
                           int interruption) {
  while (const auto line = link_.read_line(Instant::max(), interruption)) {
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
