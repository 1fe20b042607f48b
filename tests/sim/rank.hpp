// What is in a rank's memory: the real engine, participant and control loop, a program, and its
// callbacks. The control thread wakes only when the real one would. It passes from process to
// process as it is, so an image is only a note of the moment at which it was taken.
#pragma once

#include "engine/gate.hpp"
#include "program.hpp"
#include "rank/control_loop.hpp"

namespace shoal::sim {

class Process;

class Rank final : engine::Surroundings, rank::Participant::Effects {
 public:
  using Failures = rank::Participant::Failures;

  Rank(World& world, Process& process, const control::Admitted& admission,
       rank::Inheritance& inheritance);

  // Gives its threads a turn, if they are due.
  void take_turn();
  // When one is next due, if nothing else happens.
  Instant due() const;

  // For the control thread.
  void tell(control::ToRank message);
  void image_done(Failures failures);
  void ask_to_detach(int peer);

  // Null while the memory is only in an image.
  Process* process() const { return process_; }
  void set_process(Process* process) { process_ = process; }
  bool is_parked() const { return parked_; }
  // It changes whenever the memory may.
  std::uint64_t moment() const { return moment_; }
  void unpark(Failures failures);
  void arrive(const control::Arrived& arrival);

  // At its end: hooks came in pairs, and notices as they were sent.
  void audit() const;
  std::string standing();
  Program& program() { return program_; }
  engine::Core& core() { return core_; }
  const SimNetwork& network() const { return network_; }

 private:
  Instant now() const override { return world_.post.now; }
  void set_alarm(Instant when) override { alarm_ = when; }
  void look_up(ProcessId process) override { report(control::Lookup{process}); }
  void warn(std::string_view message) override;
  [[noreturn]] void end_job(std::string_view reason) override;

  void report(const control::FromRank& message) override;
  control::Address listen(bool for_other_hosts) override {
    return network_.listen(for_other_hosts);
  }
  void stop_listening() override { network_.stop_listening(); }
  bool start_hooks(rank::Occasion occasion) override;
  bool start_notice(const control::step::Notice& notice) override;
  void start_survey(const control::step::Offer& offer) override;
  void start_offer(control::OperationId operation, const control::step::Offer& offer) override;
  void start_copy() override;
  void freeze() override { freezing_ = true; }
  void drop_image(control::OperationId operation) override;
  std::vector<std::uint32_t> companions(bool) override { return {}; }
  void offer_resize() override { program_.offer_resize(); }
  rank::Testament write_testament() override;
  std::vector<control::PlanChange> propose_plans(const control::step::Propose& news) override;
  void adopt_plans(const std::vector<control::PlanChange>& changes) override;

  void queue_callback();
  Instant control_thread_due() const;
  void run_control_thread();
  void serve();

  World& world_;
  const int rank_;
  Process* process_;
  SimNetwork network_;
  engine::Gate gate_;
  engine::Core core_;
  rank::Participant participant_;
  rank::ControlLoop loop_;
  Program program_;

  Instant alarm_ = Instant::max();
  std::deque<control::ToRank> mail_;
  std::vector<std::function<void()>> chores_;
  bool freezing_ = false;
  bool parked_ = false;
  std::uint64_t moment_ = 0;

  const bool has_hooks_;
  std::deque<Instant> callback_ends_;
  std::vector<rank::Occasion> open_hooks_;
  std::vector<std::string> notices_;
  bool proposing_ = false;
};

}  // namespace shoal::sim
