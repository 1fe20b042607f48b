// Moves all ranks off some hosts, and then ends the daemons there.
#include <algorithm>

#include "base/text.hpp"
#include "runtime/coordinator/operations/moving.hpp"
#include "runtime/coordinator/operations/vacancies.hpp"
#include "runtime/host_list.hpp"

namespace shoal::runtime {

namespace {

class Draining final : public Moving {
 public:
  Draining(const Context& context, control::request::Drain request)
      : Moving(context, request.dry_run) {
    then([this, list = std::move(request.hosts)] {
      for (const HostSpec& host : hosts_in(list)) {
        const HostId id = listed_host(host.name);
        if (roster_.host(id).belongs()) drained_.insert(id);
      }
    });
    then(
        Stage::wait, {}, [this] { return can_begin_with(residents()) && lingerers().empty(); },
        [this] { fail_to_begin(); });
    then_survey([this] { return residents(); });
    then([this] { plan(); });
  }

  const char* name() const override { return "drain"; }
  bool lets_ranks_finish() const override { return stage_ == Stage::wait; }

 private:
  // For ssh to notice that all is over on the host.
  static constexpr Duration launcher_patience = std::chrono::seconds(2);

  std::vector<std::uint32_t> residents() const {
    std::vector<std::uint32_t> found = roster_.all_ranks();
    std::erase_if(found, [&](auto index) { return !drained_.contains(roster_.ranks[index].host); });
    return found;
  }

  // Those that are done with the job, and are not worth moving.
  std::vector<std::uint32_t> lingerers() const {
    std::vector<std::uint32_t> found = residents();
    std::erase_if(found, [&](std::uint32_t index) {
      return !roster_.ranks[index].ended() && (roster_.paused || !roster_.ranks[index].retiring);
    });
    return found;
  }

  void fail_to_begin() {
    if (lingerers().empty()) return fail_for_absentees(residents());
    fail(ErrorClass::unsupported_operation,
         text("done with the job, but still running: {}", rank_list(lingerers())));
  }

  void plan() {
    Vacancies vacancies(roster_, drained_);
    for (const auto& [source, its_parties] : parties()) {
      for (const Party& party : its_parties) {
        const std::optional<HostId> target = vacancies.take(party.size());
        if (!target) {
          throw Error(ErrorClass::unsupported_operation,
                      text("no other host of the job can take {}; `shoal grow` adds one",
                           rank_list(party)));
        }
        for (const std::uint32_t index : party) send(index, *target);
      }
    }
    then_travel();
    if (!dry_run_) then([this] { then_release(); });
  }

  void then_release() {
    pass_the_point_of_return();
    const auto any_host = [this](auto test) { return std::ranges::any_of(drained_, test); };
    then(
        Stage::release, [this] { end_daemons(); },
        [=, this] { return !any_host([this](HostId host) { return roster_.host(host).live(); }); },
        [this] {
          for (const HostId host : drained_) {
            if (!roster_.host(host).live()) continue;
            blame(ErrorClass::other, text("host {} has no rank any more, but processes may be left "
                                          "there: {}",
                                          roster_.name_of(host), silence()));
            owner_.give_up(host, {});
          }
        });
    then(
        Stage::release, [this] { allow(launcher_patience); },
        [=, this] {
          return out_of_patience_ ||
                 !any_host([this](HostId host) { return effects_.daemon_lingers(host); });
        },
        [this] { out_of_patience_ = true; });
  }

  void end_daemons() {
    // A rank may be lost and still be there, if the job goes on after failures.
    std::erase_if(drained_, [&](HostId host) {
      if (roster_.ranks_on(host).empty()) return false;
      blame(ErrorClass::other,
            text("{} still has {}", roster_.name_of(host), rank_list(roster_.ranks_on(host))));
      roster_.host(host).standing = Roster::Host::Standing::member;
      return true;
    });
    for (auto entry = roster_.candidates.begin(); entry != roster_.candidates.end();) {
      const auto& [index, standby] = *entry++;
      if (!drained_.contains(standby.host)) continue;
      ++roster_.standbys_missing;
      owner_.dismiss(index);
    }
    for (const HostId id : drained_) {
      Roster::Host& host = roster_.host(id);
      host.standing = Roster::Host::Standing::drained;
      if (host.reachable()) {
        effects_.send(id, control::End{0});
      } else {
        owner_.give_up(id, {});
      }
    }
  }

  void take_back() override {
    for (const HostId host : dry_run_ ? std::set<HostId>() : drained_) {
      roster_.host(host).standing = Roster::Host::Standing::member;
    }
    Moving::take_back();
  }

  void conclude() override {
    const bool moved = announce_arrivals();
    for (const HostId host : dry_run_ ? std::set<HostId>() : drained_) {
      const std::string& name = roster_.name_of(host);
      effects_.happened({"drained", name + " is drained", {}, name});
    }
    finish({}, moved ? Sequel::replan : Sequel::nothing);
  }

  std::set<HostId> drained_;
  bool out_of_patience_ = false;
};

}  // namespace

std::unique_ptr<Operation> make_operation(const Operation::Context& context,
                                          control::request::Drain request) {
  return std::make_unique<Draining>(context, std::move(request));
}

}  // namespace shoal::runtime
