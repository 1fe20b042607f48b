// Starts a new world for MPI_Comm_spawn. Its ranks then wait for their parents' root to call.
#include <algorithm>

#include "base/text.hpp"
#include "base/words.hpp"
#include "runtime/coordinator/operations/starting.hpp"
#include "runtime/coordinator/operations/vacancies.hpp"
#include "runtime/host_list.hpp"

namespace shoal::runtime {

namespace {

// The most that fit, or else the fewest.
std::uint32_t count_for(const control::SpawnedProgram& program, std::uint64_t free_slots) {
  if (program.soft.empty()) return program.ranks;
  const auto too_many = std::ranges::upper_bound(program.soft, free_slots);
  return too_many == program.soft.begin() ? *too_many : too_many[-1];
}

class Spawning final : public Starting {
 public:
  Spawning(const Context& context, control::request::Spawn request)
      : Starting(context), request_(std::move(request)), parent_(petitioner_.value().index) {
    then([this] { plan(); });
  }

  const char* name() const override { return "spawn"; }
  // A rank that leaves could not be told to listen for other hosts, but has no need to.
  bool lets_ranks_finish() const override { return stage_ != Stage::widen; }

  void on_rank_ended(std::uint32_t index) override {
    awaited_.erase(index);
    if (index == parent_) fail(ErrorClass::other, text("rank {} has ended", index));
  }

 private:
  void plan() {
    const Roster::Rank& parent = active_rank(parent_);
    std::vector<std::vector<HostId>> named;
    named.reserve(request_.programs.size());
    for (const control::SpawnedProgram& program : request_.programs) {
      named.push_back(named_slots(program, parent.host));
    }
    Vacancies vacancies(roster_);
    for (std::uint32_t number = 0; number < named.size(); ++number) {
      const Program application = application_of(request_.programs[number], *parent.program);
      const std::vector<HostId> hosts = place(request_.programs[number], named[number], vacancies);
      for (const HostId host : hosts) recruit(host, application, number);
      outcome_.counts.push_back(hosts.size());
    }
    then_start_world();
  }

  // Each host that the program's info names, as often as it has slots there.
  std::vector<HostId> named_slots(const control::SpawnedProgram& program, HostId parents_host) {
    HostList list;
    if (!program.hosts.empty()) list.add_list(program.hosts);
    if (!program.host_file.empty()) list.add_file(program.host_file);
    std::vector<HostId> slots;
    for (const HostSpec& spec : list.hosts()) {
      const std::optional<HostId> found = roster_.find_host(spec.name);
      const bool is_listed =
          found && roster_.host(*found).standing != Roster::Host::Standing::withdrawn;
      const HostId host = lower_case(spec.name) == "localhost" ? parents_host
                          : is_listed                          ? known_host(spec.name)
                                                               : add_host(spec);
      const std::size_t room = program.ranks - slots.size();
      if (!spec.spare) slots.insert(slots.end(), std::min<std::size_t>(spec.slots, room), host);
    }
    return slots;
  }

  std::vector<HostId> place(const control::SpawnedProgram& program, std::vector<HostId>& named,
                            Vacancies& vacancies) const {
    std::uint64_t free_slots = named.empty() ? vacancies.free_slots() : 0;
    for (const HostId host : std::set(named.begin(), named.end())) {
      free_slots += vacancies.free_slots(host);
    }
    std::vector<HostId> hosts(count_for(program, free_slots));
    for (std::size_t place = 0; place < hosts.size(); ++place) {
      std::optional<HostId> host;
      if (named.empty()) {
        host = vacancies.take();
      } else if (vacancies.has_room(named[place % named.size()], 1)) {
        vacancies.put(host.emplace(named[place % named.size()]));
      }
      if (!host) {
        throw Error(
            ErrorClass::unsupported_operation,
            text("the hosts' max_slots leave room for {} of {} ranks", place, hosts.size()));
      }
      hosts[place] = *host;
    }
    return hosts;
  }

  Program application_of(const control::SpawnedProgram& program, const Application& parents) const {
    Application application{program.command, parents.environment, program.working_directory,
                            parents.withheld, program.folders};
    for (const auto& [name, value] : program.environment) application.environment[name] = value;
    if (program.working_directory.empty()) {
      application.working_directory = request_.parents_folder;
      application.may_lack_directory = true;
    } else {
      application.folders.push_back(request_.parents_folder);
    }
    return std::make_shared<Application>(std::move(application));
  }

  void conclude() override {
    install_world(control::Origin::spawn, parent_);
    finish(Event{"spawned", text("rank {} has spawned {}", parent_, rank_list(outcome_.ranks)),
                 outcome_.ranks});
  }

  const control::request::Spawn request_;
  const std::uint32_t parent_;
};

}  // namespace

std::unique_ptr<Operation> make_operation(const Operation::Context& context,
                                          control::request::Spawn request) {
  return std::make_unique<Spawning>(context, std::move(request));
}

}  // namespace shoal::runtime
