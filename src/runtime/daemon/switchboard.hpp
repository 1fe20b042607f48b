// Routes messages between the coordinator and the ranks of one host. It does no I/O.
//
// It answers lookups of those ranks itself, and keeps no answer about any other running process,
// because that may have moved or ended since.
#pragma once

#include <map>

#include "control/daemon_messages.hpp"
#include "runtime/directory.hpp"

namespace shoal::runtime {

class Switchboard {
 public:
  // Neither may call back into the switchboard.
  class Effects {
   public:
    virtual void tell(std::uint32_t index, const control::ToRank& message) = 0;
    virtual void report(control::Report report) = 0;

   protected:
    ~Effects() = default;
  };

  struct Setup {
    HostId host{};
    std::uint32_t job = 0;
    bool survives_failures = false;
  };

  Switchboard(const Setup& setup, Effects& effects) : setup_(setup), effects_(effects) {}

  // A rank's stay on this host: add() and join(), or else arrive(); then hang_up() or depart().
  // A candidate's: add() and join(), which admits nobody; then promote() or depart().
  void add(std::uint32_t index) { members_.try_emplace(index); }
  // It fills in `self`, `paused` and `widened`.
  void join(std::uint32_t index, std::uint32_t pid, control::Admitted admission);
  void arrive(std::uint32_t index, const control::Arrived& arrival);
  // It fills in `self`.
  void promote(std::uint32_t candidate, std::uint32_t index, control::Admitted admission);
  // As depart(), for one that has ended.
  void forget(std::uint32_t index);
  void hang_up(std::uint32_t index) { members_.at(index).linked = false; }
  void depart(std::uint32_t index);

  // It is a rank that has joined or arrived, and has not ended.
  bool is_present(std::uint32_t index) const;
  // It has sent Finalize or Abort, or has been relieved.
  bool said_farewell(std::uint32_t index) const { return members_.at(index).said_farewell; }

  // From a rank that has joined or arrived.
  void serve(std::uint32_t index, const control::FromRank& message);

  // From the coordinator.
  void obey(const control::Location& location);
  void obey(const control::Release& order);
  void obey(const control::LetFinish& order);
  void obey(const control::JobLost& order) { tell_all(order); }
  void obey(const control::StepFor& order);
  void obey(const control::VerdictFor& order);
  void obey(const control::Inquiry& order) { tell_all(order); }
  void obey(const control::Question& order);

  void relieve(std::uint32_t index);

  // To every rank that is present.
  void tell_all(const control::ToRank& message);

 private:
  struct Member {
    bool linked = false;
    bool leaving = false;  // it takes no more steps
    bool said_farewell = false;
  };

  void hear(std::uint32_t index, const control::Join& message);
  void hear(std::uint32_t index, const control::Publish& message);
  void hear(std::uint32_t index, const control::Withdraw& message);
  void hear(std::uint32_t index, const control::Lookup& message);
  void hear(std::uint32_t index, const control::Finishing& message);
  void hear(std::uint32_t index, const control::Finalize& message);
  void hear(std::uint32_t index, const control::Abort& message);
  void hear(std::uint32_t index, const control::Petition& message);
  void hear(std::uint32_t index, const control::StepDone& message);
  void hear(std::uint32_t index, const control::Standing& message);
  void hear(std::uint32_t index, const control::Statement& message);
  void hear(std::uint32_t index, const control::Crash& message);
  void hear(std::uint32_t index, const control::Watch& message);
  void hear(std::uint32_t index, const control::Trace& message);

  void link(std::uint32_t index, const control::ToRank& first);
  void pass_step(std::uint32_t index, const control::Step& step);
  void answer_askers(const control::Location& location);
  void tell(std::uint32_t index, const control::ToRank& message);

  const Setup setup_;
  Effects& effects_;
  std::map<std::uint32_t, Member> members_;
  Directory<std::uint32_t> directory_;
  // For ranks that come later.
  std::vector<control::Location> losses_;
  bool paused_ = false;
  bool widened_ = false;
};

}  // namespace shoal::runtime
