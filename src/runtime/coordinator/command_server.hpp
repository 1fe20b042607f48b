// Serves the `shoal` command, and keeps the job's events.
#pragma once

#include <memory>

#include "runtime/coordinator/job_view.hpp"
#include "runtime/io/event_loop.hpp"
#include "runtime/job_spec.hpp"

namespace shoal::runtime {

class CommandServer : public JobView::Listener {
 public:
  // Makes the job known to this user's commands on this host, for as long as it exists.
  static std::unique_ptr<CommandServer> create(EventLoop& loop, const JobSpec& spec, JobView& job);
  // Sends the last answers first.
  virtual ~CommandServer() = default;
};

}  // namespace shoal::runtime
