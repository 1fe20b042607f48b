// Finding a job, and speaking JSON with its coordinator. See docs/shoal.md.
#pragma once

#include <nlohmann/json.hpp>

#include "cli/shoal/job_link.hpp"

namespace shoal::cli {

using Json = nlohmann::json;

// The description of each job. One that does not answer in time is "unresponsive".
Json describe_jobs(bool on_all_hosts);

struct Search {
  Duration patience = std::chrono::seconds(2);  // for a job that was started a moment ago
  // Otherwise a name in a batch script means a job of that allocation. Many copies of the script
  // may run at once, and one whose job has ended must not command another's.
  bool crosses_allocations = false;
};

class Session {
 public:
  // By id or else by name, on this host or else by its card. Throws a Failure unless there is one
  // such job, and it answers.
  explicit Session(const std::string& job, const Search& search = {});

  // Its id, pid and name.
  const Json& job() const { return job_; }
  std::uint32_t size() const { return size_; }
  // Where its mpiexec runs.
  std::string host() const { return link_.host(); }
  int descriptor() const { return link_.descriptor(); }
  // Of a field that is sealed if it comes from another host.
  std::string unsealed(const std::string& bytes) const;

  void ask(Json request);
  // After the request.
  void tell(const Json& message);
  // A request and its result, with no regard for what comes between.
  Json exchange(Json request);
  // Passes each message before the result to `on_message`, and gives the result's fields. Throws a
  // Failure if it is one. Gives null if `interruption` becomes readable, or the deadline passes,
  // first.
  Json await_result(const std::function<void(const std::string& type, Json& fields)>& on_message,
                    int interruption = -1, Instant deadline = Instant::max());
  void await_closing(Duration patience);

 private:
  JobLink link_;
  Json job_;
  std::uint32_t size_ = 0;
};

}  // namespace shoal::cli
