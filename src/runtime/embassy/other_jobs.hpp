// The links on which this job asks other jobs: for their ports, and where their ranks are. When
// such a link ends, the other job counts as lost.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>

#include "runtime/coordinator/job.hpp"
#include "runtime/embassy/messages.hpp"
#include "runtime/io/connection.hpp"
#include "runtime/io/handshake.hpp"

namespace shoal::runtime {

class OtherJobs {
 public:
  // All news for the ranks goes through it.
  using WhenRanksRun = std::function<void(Callback tell)>;
  OtherJobs(EventLoop& loop, Job& job, JobEffects& effects, WhenRanksRun when_ranks_run)
      : loop_(loop), job_(job), effects_(effects), when_ranks_run_(std::move(when_ranks_run)) {}

  void visit(const control::JobCard& card, const Visit& visit);
  void watch(const control::JobCard& card, HostId asker);
  void look_up(ProcessId process, HostId asker);

 private:
  struct Link {
    control::JobCard card;
    std::optional<Dialler> dialler;
    std::optional<Connection> connection;
    std::vector<FromVisitor> unsent;
    std::set<std::pair<std::uint32_t, std::uint64_t>> visits;  // their ranks and tickets
    std::map<std::uint32_t, std::set<HostId>> askers;
    std::vector<control::Location> losses;
  };

  Link& link_to(const control::JobCard& card);
  static void send(Link& link, const FromVisitor& message);
  void receive(Link& link, std::span<const std::uint8_t> body);
  void close(Secret key, const std::string& cause);
  void tell(HostId host, const control::Location& location);

  EventLoop& loop_;
  Job& job_;
  JobEffects& effects_;
  WhenRanksRun when_ranks_run_;
  // By key, so that a stale or false port's name cannot disturb the link to the job that it names.
  std::map<Secret, Link> links_;
  std::map<std::uint32_t, Secret> watched_;  // by job
};

}  // namespace shoal::runtime
