// Hosts that `shoal lend` has added to the job, from their arrival until they are given back.
//
// A lender only runs launchers, and says when its hosts are wanted. What becomes of the ranks is
// decided here, by ordinary operations.
#pragma once

#include <map>

#include "runtime/commands/command_link.hpp"
#include "runtime/commands/protocol.hpp"
#include "runtime/coordinator/fleet.hpp"
#include "runtime/coordinator/roster.hpp"

namespace shoal::runtime {

class Loans final : public Fleet::Lender {
 public:
  class Listener {
   public:
    virtual void tell_user(const std::string& message) = 0;
    virtual void happened(const Event& event) = 0;
    virtual void launcher_ended(control::Ticket ticket, const std::string& cause) = 0;

   protected:
    ~Listener() = default;
  };

  // `own` is the allocation that the job runs in.
  Loans(EventLoop& loop, JobView& job, const Roster& roster, std::optional<Grant> own,
        Listener& listener);

  // A lender is known by a number of the caller's. Its link must last until lose(). `key` is that
  // of the card, if it calls from another host.
  void begin(std::uint64_t lender, CommandLink& link, const std::optional<Secret>& key,
             const LendRequest& request);
  void hear(std::uint64_t lender, std::string_view line);
  void lose(std::uint64_t lender);
  std::size_t count() const { return loans_.size(); }

  void operation_ended(control::OperationId operation, const control::Outcome& outcome);

  // For a job that has gone back to a checkpoint, which ended its operations.
  void resume_recalls();

  bool is_lent(const std::string& host) const;
  bool is_recalled(const std::string& host) const;
  std::optional<Tenure> tenure_of(const std::string& host) const;
  // Drained hosts are no longer the job's to use. A loan ends with its last host.
  control::Outcome release(const std::string& hosts);

  void run_launcher(control::Ticket ticket, const std::string& host, const std::string& daemon,
                    const std::string& input) override;
  void stop_launcher(control::Ticket ticket, int signal) override;

 private:
  struct Loan {
    enum class Step { adding, rebalancing, enlarging, resting, shrinking, draining };

    Loan(EventLoop& loop, CommandLink& its_link, LendRequest its_request)
        : link(&its_link), request(std::move(its_request)), retry(loop) {}
    void send(const std::string& line) const {
      if (link) link->send(line);
    }

    CommandLink* link;  // null once the lender has gone
    LendRequest request;
    std::optional<Secret> key;
    std::vector<HostSpec> hosts;
    std::set<control::Ticket> launchers;
    Step step = Step::adding;
    control::OperationId operation = 0;
    bool recalled = false;
    unsigned failed_drains = 0;
    Timer retry;
  };
  using Entry = std::map<std::uint64_t, Loan>::iterator;

  void submit(Loan& loan, Loan::Step step, control::Request request);
  void employ(Loan& loan);
  void rest(Loan& loan, const control::Outcome& outcome);
  void recall(Loan& loan);
  void drain(Loan& loan);
  void retry_drain(Entry entry, const control::Outcome& outcome);
  void end(Entry entry, const std::string& last_line);
  void end_launchers(Loan& loan);
  bool is_member(const std::string& host) const;

  EventLoop& loop_;
  JobView& job_;
  const Roster& roster_;
  std::optional<Grant> own_;
  Listener& listener_;
  std::map<std::uint64_t, Loan> loans_;
  std::map<std::string, std::uint64_t> lenders_;  // by host, in lower case
  std::set<control::Ticket> orphans_;             // launchers of loans that have ended
  Timer orphans_timer_{loop_};
};

}  // namespace shoal::runtime
