// Moves ranks to hosts, all of them or none. See control/transit_messages.hpp.
//
// The decision is the sending of Leave, when every new process is ready. Before it, any failure
// leaves the ranks where they were. After it, a lost target is a lost host. A new process gets Go
// only when the old one has departed, so the two never both run.
#pragma once

#include <map>

#include "runtime/coordinator/operations/staged.hpp"

namespace shoal::runtime {

class Moving : public Staged {
 public:
  Moving(const Context& context, bool dry_run) : Staged(context), dry_run_(dry_run) {}

  bool is_moving(std::uint32_t index) const override {
    return stage_ <= Stage::resume && travels_.contains(index);
  }
  bool holds_signals() const override { return ranks_stand(); }
  bool ranks_stand() const override { return stage_ >= Stage::freeze && stage_ != Stage::release; }

  void on_transit(HostId host, const control::TransitReport& report) override;
  void on_host_lost(HostId host, const std::string& cause) override;
  void on_rank_ended(std::uint32_t index) override;

 protected:
  using Party = std::vector<std::uint32_t>;

  // Asks those that `ranks` gives for their companions. parties() then has the ranks of each host,
  // in groups that must stay together.
  void then_survey(const std::function<std::vector<std::uint32_t>()>& ranks);
  std::map<HostId, std::vector<Party>> parties() const;

  // Plans one rank's journey, and then adds the stages for all of them.
  void send(std::uint32_t index, HostId target);
  void then_travel();

  std::vector<std::uint32_t> movers() const;
  void take_back() override;
  // Tells of the ranks that have arrived. Says whether there are any.
  bool announce_arrivals();

  const bool dry_run_;

 private:
  struct Travel {
    HostId source{};
    HostId target{};
    control::Doorway doorway = {};
    control::UnreadInput input = {};
    bool offered = false;
    bool settled = false;
    std::string doom = {};  // why its new process will never run
  };

  void then_step(Stage stage, Action act);
  void expect();
  void offer();
  void commit();
  void resume();
  void release();
  void time_out_step();
  void take(std::uint32_t index, const control::StepDone& done) override;
  HostId destination_of(std::uint32_t index) const;

  void note(HostId, std::uint32_t, Travel&, const control::transit::Expecting&);
  void note(HostId, std::uint32_t, Travel&, const control::transit::Progress&);
  void note(HostId, std::uint32_t, Travel&, const control::transit::Ready&);
  void note(HostId, std::uint32_t, Travel&, const control::transit::Departed&);
  void note(HostId, std::uint32_t, Travel&, const control::transit::Settled&);
  void note(HostId, std::uint32_t, Travel&, const control::transit::Released&);
  void note(HostId, std::uint32_t, Travel&, const control::transit::Failed&);
  template <class Report>
  static void note(HostId, std::uint32_t, Travel&, const Report&) {}

  std::map<std::uint32_t, Party> companions_;
  std::map<std::uint32_t, Travel> travels_;
  std::set<std::uint32_t> unreleased_;  // by their targets
  bool expected_ = false;
  Instant frozen_at_;
};

// The refusal for a rank that would part from those with which it shares a host.
std::string parting_companions(std::uint32_t index, std::vector<std::uint32_t> left_behind);

}  // namespace shoal::runtime
