#include "runtime/coordinator/loans.hpp"

#include <algorithm>

#include "base/words.hpp"
#include "runtime/commands/card.hpp"
#include "runtime/host_list.hpp"

namespace shoal::runtime {
namespace {

constexpr std::size_t loans_max = 1024;

std::vector<std::string> names_of_hosts(const std::vector<HostSpec>& hosts) {
  std::vector<std::string> names(hosts.size());
  std::ranges::transform(hosts, names.begin(), &HostSpec::name);
  return names;
}

// As -hosts takes them.
std::string list_of_hosts(const std::vector<HostSpec>& hosts) {
  std::string list;
  for (const HostSpec& host : hosts) {
    list += text("{}{}:{}", list.empty() ? "" : ",", host.name, host.slots);
  }
  return list;
}

Event event_of_hosts(const char* kind, const char* words, const std::vector<HostSpec>& hosts) {
  return {kind,
          text("{} {}", words, comma_list(names_of_hosts(hosts))),
          {},
          hosts.size() == 1 ? hosts.front().name : ""};
}

}  // namespace

Loans::Loans(EventLoop& loop, JobView& job, const Roster& roster, std::optional<Grant> own,
             Listener& listener)
    : loop_(loop), job_(job), roster_(roster), own_(std::move(own)), listener_(listener) {}

// The lender.

void Loans::begin(std::uint64_t lender, CommandLink& link, const std::optional<Secret>& key,
                  const LendRequest& request) {
  if (loans_.size() == loans_max) {
    return link.send_last(rejection_line({"refused", text("the job has {} loans", loans_max)}));
  }
  // A host has one daemon, which lives in one allocation.
  std::vector<HostSpec> fresh, known;
  for (const HostSpec& host : request.hosts) {
    (is_member(host.name) || is_lent(host.name) ? known : fresh).push_back(host);
  }
  if (!known.empty()) {
    const std::string cause = text("the job has {} already", comma_list(names_of_hosts(known)));
    if (fresh.empty()) return link.send_last(rejection_line({"refused", cause}));
    link.send(warning_line(cause));
  }
  Loan& loan = loans_.try_emplace(lender, loop_, link, request).first->second;
  loan.key = key;
  loan.hosts = std::move(fresh);
  for (const HostSpec& host : loan.hosts) lenders_[lower_case(host.name)] = lender;
  submit(loan, Loan::Step::adding, control::request::Grow{list_of_hosts(loan.hosts)});
}

void Loans::hear(std::uint64_t lender, std::string_view line) {
  const auto entry = loans_.find(lender);
  if (entry == loans_.end()) return;
  Loan& loan = entry->second;
  const LenderWord word = decode_lender_word(line);
  if (const auto* const ended = std::get_if<LauncherEnd>(&word)) {
    if (loan.launchers.erase(ended->ticket)) listener_.launcher_ended(ended->ticket, ended->cause);
  } else if (std::holds_alternative<Recall>(word) && !std::exchange(loan.recalled, true)) {
    listener_.happened(event_of_hosts("recalled", "the lender wants back", loan.hosts));
    if (loan.step == Loan::Step::resting) recall(loan);
  }
}

// Its hosts are likely to be lost already, and else soon will be.
void Loans::lose(std::uint64_t lender) {
  const auto entry = loans_.find(lender);
  if (entry == loans_.end()) return;
  Loan& loan = entry->second;
  loan.link = nullptr;
  loan.recalled = true;
  listener_.happened(event_of_hosts("recalled", "the lender has gone from", loan.hosts));
  end_launchers(loan);
  if (loan.step == Loan::Step::resting) drain(loan);
}

void Loans::run_launcher(control::Ticket ticket, const std::string& host, const std::string& daemon,
                         const std::string& input) {
  const auto lender = lenders_.find(lower_case(host));
  if (lender == lenders_.end() || !loans_.at(lender->second).link) {
    fail(ErrorClass::other, "its lender has gone");
  }
  Loan& loan = loans_.at(lender->second);
  loan.launchers.insert(ticket);
  loan.send(launch_line(ticket, host, daemon, loan.key ? seal(*loan.key, input) : input));
}

void Loans::stop_launcher(control::Ticket ticket, int signal) {
  for (const auto& [lender, loan] : loans_) {
    if (loan.launchers.contains(ticket)) loan.send(stop_line(ticket, signal));
  }
}

// By a timer, because the job may be in the middle of ending an operation.
void Loans::end_launchers(Loan& loan) {
  orphans_.merge(loan.launchers);
  orphans_timer_.set({}, [this] {
    for (const control::Ticket ticket : std::exchange(orphans_, {})) {
      listener_.launcher_ended(ticket, "its lender has gone");
    }
  });
}

// The operations.

void Loans::submit(Loan& loan, Loan::Step step, control::Request request) {
  loan.step = step;
  loan.operation = job_.submit(std::move(request));
}

void Loans::operation_ended(control::OperationId operation, const control::Outcome& outcome) {
  const auto entry =
      std::ranges::find(loans_, operation, [](const auto& one) { return one.second.operation; });
  if (entry == loans_.end()) return;
  Loan& loan = entry->second;
  if (loan.step == Loan::Step::adding) {
    if (!outcome.done()) return end(entry, outcome_line(outcome));
    listener_.happened(event_of_hosts("lent", "the job is lent", loan.hosts));
    return employ(loan);
  }
  if (loan.step < Loan::Step::resting) return rest(loan, outcome);
  if (outcome.done()) return end(entry, loan_end_line("recalled", outcome));
  loan.step == Loan::Step::shrinking ? drain(loan) : retry_drain(entry, outcome);
}

void Loans::employ(Loan& loan) {
  if (loan.recalled || loan.request.idle) return rest(loan, {});
  const std::optional<Malleable>& malleable = roster_.malleable;
  if (!malleable || loan.request.rebalance) {
    return submit(loan, Loan::Step::rebalancing,
                  control::request::Grow{list_of_hosts(loan.hosts), true});
  }
  std::uint64_t ranks = 0;
  for (const HostSpec& host : loan.hosts) ranks += host.slots;
  submit(loan, Loan::Step::enlarging,
         control::request::Resize{
             static_cast<std::uint32_t>(std::min<std::uint64_t>(ranks, malleable->most)),
             {},
             0,
             true});
}

void Loans::rest(Loan& loan, const control::Outcome& outcome) {
  const bool resized = std::exchange(loan.step, Loan::Step::resting) == Loan::Step::enlarging;
  for (const std::string& cause : outcome.causes) {
    loan.send(warning_line("the hosts stand idle: " + cause));
  }
  const std::vector<std::uint32_t> none;
  const std::vector<std::uint32_t>& ranks = outcome.done() ? outcome.ranks : none;
  loan.send(lent_line(names_of_hosts(loan.hosts), resized ? none : ranks, resized ? ranks : none));
  if (loan.recalled) recall(loan);
}

// A program that can shrink is asked first, for moved ranks would crowd the hosts that are left.
void Loans::recall(Loan& loan) {
  if (!roster_.malleable || loan.request.rebalance || !loan.link) return drain(loan);
  submit(loan, Loan::Step::shrinking,
         control::request::Resize{0, list_of_hosts(loan.hosts), loan.request.timeout_s});
}

void Loans::drain(Loan& loan) {
  loan.retry.cancel();
  submit(loan, Loan::Step::draining, control::request::Drain{list_of_hosts(loan.hosts)});
}

// What stands in the way often passes, such as a rank's child, and the lender's end would be the
// end of the ranks. So it is kept waiting.
void Loans::retry_drain(Entry entry, const control::Outcome& outcome) {
  Loan& loan = entry->second;
  loan.step = Loan::Step::resting;
  const bool is_finishing = std::string_view(job_.status().state) == "ending" ||
                            std::ranges::none_of(roster_.present, [&](auto index) {
                              return roster_.ranks[index].working;
                            });
  if (is_finishing) return;
  if (loan.failed_drains == 0) {
    const std::string words = text("cannot give back {}:{}", comma_list(names_of_hosts(loan.hosts)),
                                   cause_lines(outcome));
    listener_.tell_user(words);
    loan.send(warning_line(words));
  }
  if (!loan.link) return end(entry, {});
  const std::chrono::milliseconds pause(500 << std::min(loan.failed_drains++, 4U));
  loan.retry.set(pause, [this, &loan] { drain(loan); });
}

void Loans::resume_recalls() {
  for (auto& [lender, loan] : loans_) {
    if (loan.recalled && loan.step == Loan::Step::resting) drain(loan);
  }
}

void Loans::end(Entry entry, const std::string& last_line) {
  Loan& loan = entry->second;
  if (loan.link) loan.link->send_last(last_line);
  for (const HostSpec& host : loan.hosts) lenders_.erase(lower_case(host.name));
  end_launchers(loan);
  loans_.erase(entry);
}

// The hosts.

bool Loans::is_member(const std::string& host) const {
  const std::optional<HostId> id = roster_.find_host(host);
  return id && roster_.host(*id).belongs();
}

bool Loans::is_lent(const std::string& host) const { return lenders_.contains(lower_case(host)); }

bool Loans::is_recalled(const std::string& host) const {
  const auto lender = lenders_.find(lower_case(host));
  return lender != lenders_.end() && loans_.at(lender->second).recalled;
}

std::optional<Tenure> Loans::tenure_of(const std::string& host) const {
  const std::string name = lower_case(host);
  if (const auto lender = lenders_.find(name); lender != lenders_.end()) {
    const LendRequest& request = loans_.at(lender->second).request;
    return Tenure{request.manager, request.id, true};
  }
  if (own_ && own_->hosts.contains(name)) return Tenure{own_->manager, own_->id, false};
  return std::nullopt;
}

control::Outcome Loans::release(const std::string& hosts) try {
  const std::vector<HostSpec> released = hosts_in(hosts);
  for (const HostSpec& host : released) {
    if (is_member(host.name))
      fail(ErrorClass::unsupported_operation, "{} is not drained", host.name);
  }
  listener_.happened(event_of_hosts("released", "the job has released", released));
  for (const HostSpec& host : released) {
    const std::string name = lower_case(host.name);
    const auto lender = lenders_.extract(name);
    if (!lender) {
      if (own_) own_->hosts.erase(name);
      continue;
    }
    const auto entry = loans_.find(lender.mapped());
    std::vector<HostSpec>& left = entry->second.hosts;
    std::erase_if(left, [&](const HostSpec& one) { return lower_case(one.name) == name; });
    if (left.empty()) end(entry, loan_end_line("released", {}));
  }
  return {};
} catch (const Error& error) {
  return {error.error_class(), {error.what()}};
}

}  // namespace shoal::runtime
