// Adds hosts to the job, and if asked, evens the ranks out over them.
#include <algorithm>

#include "base/text.hpp"
#include "runtime/coordinator/operations/moving.hpp"
#include "runtime/coordinator/operations/vacancies.hpp"
#include "runtime/host_list.hpp"

namespace shoal::runtime {

namespace {

class Growing final : public Moving {
 public:
  Growing(const Context& context, control::request::Grow request) : Moving(context, false) {
    then([this, request = std::move(request)] {
      for (const HostSpec& host : hosts_in(request.hosts)) added_.insert(add_host(host));
      if (!request.rebalance) return;
      const auto all = [this] { return roster_.active_ranks(); };
      then_wait_for(all);
      then_survey(all);
      then([this] { rebalance(); });
    });
  }

  const char* name() const override { return "grow"; }

 private:
  // The fullest host gives its last ranks to the emptiest new one, for as long as that evens them.
  void rebalance() {
    Vacancies vacancies(roster_);
    std::map<HostId, std::vector<Party>> sources = parties();
    std::erase_if(sources, [&](const auto& entry) { return added_.contains(entry.first); });
    while (!sources.empty()) {
      const auto fullest = std::ranges::max_element(sources, [&](auto& one, auto& other) {
        return vacancies.is_emptier(one.first, 0, other.first, 0);
      });
      const HostId source = fullest->first;
      const Party party = std::move(fullest->second.back());
      fullest->second.pop_back();
      if (fullest->second.empty()) sources.erase(fullest);
      const std::optional<HostId> target = better_host(vacancies, source, party.size());
      if (!target) continue;
      vacancies.put(*target, std::ssize(party));
      vacancies.put(source, -std::ssize(party));
      for (const std::uint32_t index : party) send(index, *target);
    }
    then_travel();
  }

  std::optional<HostId> better_host(const Vacancies& vacancies, HostId source,
                                    std::size_t ranks) const {
    std::optional<HostId> best;
    for (const HostId host : added_) {
      if (roster_.host(host).spec.spare || !vacancies.has_room(host, ranks)) continue;
      if (!best || vacancies.is_emptier(host, ranks, *best, ranks)) best = host;
    }
    if (!best || vacancies.is_emptier(source, 0, *best, ranks)) return std::nullopt;
    const bool evens = vacancies.is_emptier(*best, ranks, source, 0) ||
                       vacancies.load(*best) + ranks < vacancies.load(source);
    return evens ? best : std::nullopt;
  }

  void conclude() override {
    const bool moved = announce_arrivals();
    finish(Event{"grown",
                 "the job has gained " + host_list(roster_, added_),
                 {},
                 added_.size() == 1 ? roster_.name_of(*added_.begin()) : ""},
           moved ? Sequel::replan : Sequel::nothing);
  }

  std::set<HostId> added_;
};

}  // namespace

std::unique_ptr<Operation> make_operation(const Operation::Context& context,
                                          control::request::Grow request) {
  return std::make_unique<Growing>(context, std::move(request));
}

}  // namespace shoal::runtime
