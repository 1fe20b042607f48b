#include "cli/shoal/release.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/words.hpp"
#include "cli/shoal/failure.hpp"
#include "cli/shoal/session.hpp"
#include "runtime/host_list.hpp"
#include "runtime/launch/launcher.hpp"
#include "runtime/slurm_job.hpp"

namespace shoal::cli {
namespace {

bool names_host(const std::vector<std::string>& names, const std::string& host) {
  return std::ranges::count(names, lower_case(host), lower_case) > 0;
}

// Why these hosts of a job's status cannot leave their allocation, which keeps others.
std::string obstacle_to_release(const Json& allocation, const std::vector<std::string>& hosts,
                                const std::string& mpiexec_host) {
  const bool lent = allocation.at("lent");
  if (allocation.at("manager") != "slurm") {
    return text("{} cannot leave alone: only Slurm takes back a part of an allocation{}",
                comma_list(hosts), lent ? "; release all of that lender's hosts" : "");
  }
  const std::string id = allocation.at("id");
  const std::string batch_host = runtime::nodes_of_slurm_job(id).batch_host;
  if (names_host(hosts, batch_host)) {
    return text("{} is the batch host of Slurm job {}, which cannot release it{}", batch_host, id,
                lent ? " but with all its others" : "");
  }
  for (const std::string& host : hosts) {
    if (runtime::LocalHost(mpiexec_host, {}).answers_to(host)) return "mpiexec runs on " + host;
  }
  return {};
}

}  // namespace

Release::Release(Session& session, const std::string& hosts) : job_(session.job().at("id")) {
  const Json status = session.exchange({{"command", "status"}});
  std::map<Json, std::vector<std::string>> leaving;  // by allocation
  std::map<Json, std::size_t> held;
  for (const runtime::HostSpec& host : runtime::hosts_in(hosts)) hosts_.push_back(host.name);
  std::vector<std::string> unknown = hosts_;
  for (const Json& host : status.at("hosts")) {
    const Json allocation = host.value("allocation", Json());
    const std::string name = host.at("name");
    if (allocation.is_null()) continue;
    ++held[allocation];
    if (std::erase_if(unknown, [&](const std::string& one) { return names_host({one}, name); })) {
      leaving[allocation].push_back(name);
    }
  }
  std::vector<std::string> obstacles;
  if (!unknown.empty()) {
    obstacles.push_back(
        text("the job does not hold {} from a resource manager, so there is "
             "nobody to release to",
             comma_list(unknown)));
  }
  for (const auto& [allocation, names] : leaving) {
    if (allocation.at("lent").get<bool>() && names.size() == held[allocation]) continue;
    const std::string obstacle = obstacle_to_release(allocation, names, session.host());
    if (!obstacle.empty()) obstacles.push_back(obstacle);
    slurm_nodes_[allocation.at("id")] = names;
  }
  if (!obstacles.empty()) throw Failure("refused", obstacles);
}

void Release::carry_out() const {
  for (const auto& [id, nodes] : slurm_nodes_) {
    try {
      std::vector<std::string> kept = runtime::nodes_of_slurm_job(id).all;
      const std::vector<std::string>& leaving = nodes;
      if (std::erase_if(kept, [&](const std::string& node) { return names_host(leaving, node); })) {
        runtime::shrink_slurm_job(id, kept);
      }
    } catch (const Error& error) {
      throw Failure("failed", {text("the drain is done, but Slurm job {} still has {}: {}", id,
                                    comma_list(nodes), error.what())});
    }
  }
  Session(job_).exchange({{"command", "release"}, {"hosts", comma_list(hosts_)}});
}

}  // namespace shoal::cli
