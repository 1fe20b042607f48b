#include "runtime/coordinator/operations/staged.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "base/words.hpp"
#include "runtime/host_list.hpp"

namespace shoal::runtime {

namespace {

using Standing = Roster::Host::Standing;

constexpr std::array stage_words{"",       "wait",   "survey",  "launch", "widen",  "start",
                                 "expect", "check",  "ask",     "copy",   "freeze", "commit",
                                 "resume", "settle", "release", "undo"};

}  // namespace

// The list.

void Staged::then(Stage stage, Action act, std::function<bool()> is_done, Action time_out) {
  entries_.push_back({stage, std::move(act), std::move(is_done), std::move(time_out)});
}

void Staged::then(Action work) { entries_.push_back({Stage::fresh, std::move(work)}); }

void Staged::next() {
  if (entries_.empty()) {
    if (!undoing_) return conclude();
    restore_hosts();
    return finish();
  }
  current_ = std::move(entries_.front());
  entries_.pop_front();
  if (current_.stage != Stage::fresh) {
    return enter(stage_words.at(static_cast<std::size_t>(stage_ = current_.stage)));
  }
  current_.is_done = [] { return true; };
  attempt(current_.act);
}

void Staged::undo() {
  entries_.clear();
  undoing_ = true;
  take_back();
  next();
}

void Staged::attempt(const Action& action) try {
  if (action) action();
} catch (const Error& error) {
  fail(error.error_class(), error.what());
}

bool Staged::stage_is_done() const {
  return current_.is_done ? current_.is_done() : awaited_.empty();
}

void Staged::time_out() { current_.time_out ? current_.time_out() : fail_for_awaited(); }

std::string Staged::silence() const {
  return text("no answer within {} s during a {}", settings_.operation_timeout.count(), name());
}

// Common stages.

void Staged::then_wait_for(const std::function<std::vector<std::uint32_t>()>& ranks) {
  then(
      Stage::wait, {}, [=, this] { return can_begin_with(ranks()); },
      [=, this] { fail_for_absentees(ranks()); });
}

void Staged::then_launch() {
  const auto is_late = [this](HostId host) {
    return roster_.host(host).state != Roster::Host::State::prepared;
  };
  then(
      Stage::launch,
      [this] {
        for (const HostId host : targets_) owner_.launch(host);
      },
      [=, this] { return none_is(targets_, is_late); },
      [=, this] {
        for (const HostId host : targets_) {
          if (!is_late(host)) continue;
          fail(ErrorClass::other, text("host {}: {}", roster_.name_of(host), silence()));
          give_up_if_idle(host, silence());
        }
      });
}

void Staged::then_widen(const std::set<HostId>& hosts) {
  if (roster_.several_hosts || hosts.size() < 2) return;
  if (!settings_.allow_tcp) {
    throw Error(ErrorClass::unsupported_operation,
                "the job would span several hosts, but SHOAL_TRANSPORTS does not allow tcp");
  }
  then(Stage::widen, [this] {
    rank_error_ = ErrorClass::unsupported_operation;
    step_all(control::step::Widen{});
  });
  then([this] { roster_.several_hosts = true; });
}

const Roster::Rank& Staged::active_rank(std::uint32_t index) const {
  if (index >= roster_.ranks.size()) {
    throw Error(ErrorClass::rank, text("the job has no rank {}; its ranks are 0 to {}", index,
                                       roster_.ranks.size() - 1));
  }
  if (!roster_.ranks[index].ended()) return roster_.ranks[index];
  throw Error(ErrorClass::unsupported_operation, text("rank {} has ended", index));
}

// Hosts.

void Staged::on_host_lost(HostId host, const std::string& cause) {
  if (!targets_.contains(host) || stage_ < Stage::launch || undoing_) return;
  fail(ErrorClass::other,
       text("{} {}: {}", stage_ == Stage::launch ? "cannot start on host" : "lost host",
            roster_.name_of(host), printable_lines(cause)));
}

void Staged::give_up_if_idle(HostId host, const std::string& cause) {
  if (!roster_.has_ranks_on(host)) owner_.give_up(host, cause);
}

HostId Staged::listed_host(const std::string& name) const {
  const std::optional<HostId> found = roster_.find_host(name);
  if (found && roster_.host(*found).standing != Standing::withdrawn) return *found;
  std::set<HostId> members;
  for (std::uint32_t id = 0; id < roster_.hosts.size(); ++id) {
    if (roster_.hosts[id].belongs()) members.insert(HostId{id});
  }
  throw Error(ErrorClass::arg, text("{} is not a host of the job, which has {}", in_quotes(name),
                                    host_list(roster_, members)));
}

HostId Staged::known_host(const std::string& name) const {
  const HostId host = listed_host(name);
  if (roster_.host(host).belongs()) return host;
  throw Error(ErrorClass::arg,
              text("{} has been drained; `shoal grow` adds it again", roster_.name_of(host)));
}

HostId Staged::add_host(const HostSpec& spec) {
  std::optional<HostId> id = roster_.find_host(spec.name);
  if (!id) {
    if (roster_.hosts.size() == hosts_max) {
      throw Error(ErrorClass::arg, text("a job has at most {} hosts", hosts_max));
    }
    id = roster_.add_host({.spec = spec, .standing = Standing::withdrawn});
  }
  Roster::Host& host = roster_.host(*id);
  hosts_before_.emplace_back(*id, host);
  host.spec = {host.spec.name, host.belongs() ? std::max(host.spec.slots, spec.slots) : spec.slots,
               spec.spare, spec.ranks_max};
  if (!host.belongs()) host.standing = Standing::member;
  if (!host.live()) host.state = Roster::Host::State::unused;
  return *id;
}

void Staged::restore_hosts() {
  for (; !hosts_before_.empty(); hosts_before_.pop_back()) {
    const auto& [id, before] = hosts_before_.back();
    Roster::Host& host = roster_.host(id);
    host.spec = before.spec;
    if (before.belongs()) continue;
    host.standing = before.standing;
    owner_.give_up(id, {});
  }
}

}  // namespace shoal::runtime
