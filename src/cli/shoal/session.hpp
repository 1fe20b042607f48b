// Finding a job, and speaking JSON with its coordinator. See docs/shoal.md.
#pragma once

#include <nlohmann/json.hpp>

#include "cli/shoal/job_link.hpp"

namespace shoal::cli {

using Json = nlohmann::json;

// The description of each job. One that does not answer in time is "unresponsive".
Json describe_jobs();

class Session {
 public:
  // By id or else by name. Throws a Failure unless there is one such job, and it answers.
  explicit Session(const std::string& job);

  // Its id, pid and name.
  const Json& job() const { return job_; }
  std::uint32_t size() const { return size_; }

  void ask(Json request);
  // Passes each message before the result to `on_message`, and gives the result's fields. Throws a
  // Failure if it is one. Gives null if `interruption` becomes readable first.
  Json await_result(const std::function<void(const std::string& type, Json& fields)>& on_message,
                    int interruption = -1);
  void await_closing(Duration patience);

 private:
  JobLink link_;
  Json job_;
  std::uint32_t size_ = 0;
};

}  // namespace shoal::cli
