// Serves the `shoal` command, and keeps the job's events.
#pragma once

#include <memory>

#include "base/secret.hpp"
#include "runtime/coordinator/job_view.hpp"
#include "runtime/io/event_loop.hpp"
#include "runtime/job_spec.hpp"

namespace shoal::runtime {

class Investigator;
class Loans;

class CommandServer : public JobView::Listener {
 public:
  // Makes the job known to this user's commands on this host, for as long as it exists. Without
  // an investigator it refuses `why`.
  static std::unique_ptr<CommandServer> create(EventLoop& loop, const JobSpec& spec, JobView& job,
                                               Loans& loans, Investigator* investigator = nullptr);
  // Sends the last answers first.
  virtual ~CommandServer() = default;

  // A command from another host, which has proved that it holds this key.
  virtual void admit(Fd socket, const Secret& key) = 0;
};

}  // namespace shoal::runtime
