// A process as a member of its job: its parts, and what ties them to the daemon and the transports.
#pragma once

#include "mpi/dynamic/agency.hpp"
#include "mpi/instance.hpp"
#include "rank/control_thread.hpp"
#include "rank/imaging.hpp"
#include "rank/meter/meter.hpp"
#include "rank/witness/crash_handler.hpp"
#include "rank/witness/witness.hpp"
#include "transport/host_network.hpp"

namespace shoal::rank {

// See Process, whose calls these are.
class Member final : engine::Surroundings,
                     mpi::Agency,
                     Participant::Effects,
                     ControlThread::Listener {
 public:
  Member(engine::Gate& gate, Calls& calls, mpi::ThreadLevel thread_level, Desk& desk,
         void (*after_move)());
  Member(const Member&) = delete;
  ~Member();

  mpi::Instance& instance() { return instance_; }
  bool has_coordinator() const { return link_ != nullptr; }
  void meet_parents();
  void set_recording(bool recording) { meter_.set_recording(recording); }
  void finalize();
  bool wants_handover() const { return participant_.wants_handover(); }
  void hand_over(std::string_view state, const char* obstacle);
  Inheritance* inheritance();
  [[noreturn]] void abort(control::Abort abort);

 private:
  Instant now() const override { return Clock::now(); }
  void set_alarm(Instant when) override { alarm_.set(when); }
  void look_up(ProcessId process) override { report(control::Lookup{process}); }
  void warn(std::string_view message) override;
  [[noreturn]] void end_job(std::string_view reason) override { abort({1, std::string(reason)}); }

  control::Outcome ask(control::Wish wish) override;
  void meet(const control::JobCard& card) override;
  std::vector<control::JobCard> cards_of(const std::set<std::uint32_t>& jobs) const override;

  void report(const control::FromRank& message) override;
  control::Address listen(bool for_other_hosts) override;
  void stop_listening() override { network_->stop_listening(); }
  bool start_hooks(Occasion occasion) override;
  bool start_notice(const control::step::Notice& notice) override;
  void start_survey(const control::step::Offer& offer) override;
  void start_offer(control::OperationId operation, const control::step::Offer& offer) override;
  void start_copy() override { imaging_.start_copy(); }
  void freeze() override { freezing_ = true; }
  void drop_image(control::OperationId operation) override {
    imaging_.drop(operation);
    instance_.end_transit();
  }
  std::vector<std::uint32_t> companions(bool binding) override {
    return instance_.companions(binding);
  }
  void offer_resize() override;
  Testament write_testament() override;
  std::vector<control::PlanChange> propose_plans(const control::step::Propose& news) override;
  void adopt_plans(const std::vector<control::PlanChange>& changes) override;

  void on_message(control::ToRank& message) override;
  void on_bell() override;
  bool after_turn() override;

  void answer(const control::Inquiry& inquiry);
  void found_job();
  void watch(const control::JobCard& card);
  void send_petitions();
  std::string unfinished_business();
  const char* obstacle_to_image(bool checkpoint);
  void serve_alone(const control::Petition& petition);
  void arrive(const control::Arrived& arrival);
  void suit(const control::Neighbourhood& neighbourhood);

  engine::Gate& gate_;
  Desk& desk_;
  void (*const after_move_)();
  const Settings settings_;
  std::optional<DaemonLink> daemon_;
  std::atomic<DaemonLink*> link_ = daemon_ ? &*daemon_ : nullptr;  // for other threads
  const control::Admitted admission_;
  // In a replacement: its predecessor's record, and what is still to be read of it.
  std::string record_;
  std::string_view unread_record_ = record_;
  const mpi::Startup startup_;
  Alarm alarm_;
  const std::shared_ptr<const Bell> bell_ = std::make_shared<Bell>();
  const std::unique_ptr<transport::HostNetwork> network_;
  engine::Core core_;
  engine::Engine engine_;
  mpi::Instance instance_;
  Participant participant_;
  Imaging imaging_;
  Errands callbacks_;
  Meter meter_;
  Witness witness_{core_, instance_};
  std::optional<CrashHandler> crash_handler_;
  std::uint32_t threads_asking_ = 0;
  std::uint64_t checkpoint_ticket_ = 0;
  std::uint64_t restart_ticket_ = 0;  // the same, while a restart owes it an answer
  std::string_view state_to_hand_over_;
  bool checkpointing_ = false;
  bool freezing_ = false;
  bool finishing_ = false;
  bool all_finishing_ = false;
  bool released_ = false;
  std::optional<ControlThread> control_thread_;
};

}  // namespace shoal::rank
