// A rank's part in the operations on its job: it takes the steps of control/operations.hpp one at a
// time. It does no I/O and keeps no thread, so that the simulator can drive it. The control thread
// calls it, with the gate held.
#pragma once

#include <deque>
#include <optional>

#include "engine/core.hpp"
#include "rank/desk.hpp"
#include "rank/succession.hpp"

namespace shoal::rank {

class Participant {
 public:
  using Failures = std::vector<std::string>;

  // None of these may call back into the participant.
  class Effects {
   public:
    virtual void report(const control::FromRank& message) = 0;
    // At a new address. Throws an Error if it cannot.
    virtual control::Address listen(bool for_other_hosts) = 0;
    virtual void stop_listening() = 0;

    // These queue the program's callbacks, and say whether there are any. If so, each call is
    // answered by callbacks_returned().
    virtual bool start_hooks(Occasion occasion) = 0;
    virtual bool start_notice(const control::step::Notice& notice) = 0;

    // Each is answered by image_done(), or in a new process by arrived(). After freeze(), nothing
    // else happens in the process until then.
    virtual void start_survey(const control::step::Offer& offer) = 0;
    virtual void start_offer(control::OperationId operation, const control::step::Offer& offer) = 0;
    virtual void start_copy() = 0;
    virtual void freeze() = 0;
    virtual void drop_image(control::OperationId operation) = 0;

    // With `binding`, the rank gains no others until drop_image().
    virtual std::vector<std::uint32_t> companions(bool binding) = 0;
    virtual void offer_resize() = 0;
    // Once the channels are quiet. Throws an Error whose words complete "rank N ...".
    virtual Testament write_testament() = 0;
    virtual std::vector<control::PlanChange> propose_plans(const control::step::Propose& news) = 0;
    virtual void adopt_plans(const std::vector<control::PlanChange>& changes) = 0;

   protected:
    ~Effects() = default;
  };

  Participant(engine::Core& core, Effects& effects, Duration operation_timeout);

  // Publishes the rank's first address, unless the job is paused.
  void begin(bool for_other_hosts, bool paused);

  // For a rank that has met another job. Where it cannot listen for other hosts, it stays as it is.
  void open_to_other_jobs();

  // When the engine has left its peers. Ranks of other worlds may still call, and get no answer.
  void end();

  // After any of these events, advance() is to be called.
  void take(control::Step step) { steps_.push_back(std::move(step)); }
  void callbacks_returned();
  void image_done(Failures failures);
  void arrived(const control::Arrived& arrival);
  // The program's answer, while wants_handover(): it goes ahead, unless there are failures.
  void hand_over(Failures failures);

  // Goes on as far as it can. Says whether it did anything, which the engine must then follow up.
  bool advance();
  // When advance() is due at the latest.
  Instant deadline() const;
  // Whether no step is left. The program is woken when that comes true.
  bool is_idle() const { return steps_.empty(); }
  bool wants_handover() const { return wait_ == Wait::program; }
  // From hand_over() until that is taken back. The program is woken then.
  bool is_handing_over() const { return handing_over_; }
  // Whether it waits for the channels to close.
  bool is_detaching() const { return wait_ == Wait::quiet; }

 private:
  enum class Wait : std::uint8_t { nothing, callbacks, image, quiet, program };
  // How far the first of the steps has come.
  enum class Stage : std::uint8_t { fresh, surveyed, hooked, held, worked };

  bool wait_is_over();
  void go_on(const control::step::Pause& step);
  void go_on(const control::step::Resume& step);
  void go_on(const control::step::Notice& step);
  void go_on(const control::step::Widen& step);
  void go_on(const control::step::Offer& step);
  void go_on(const control::step::Copy& step);
  void go_on(const control::step::Freeze& step);
  void go_on(const control::step::Thaw& step);
  void go_on(const control::step::Propose& step);
  void go_on(const control::step::Adopt& step);
  void go_on(const control::step::Survey& step);
  void go_on(const control::step::Resize& step);
  void go_on(const control::step::Handover& step);
  void go_on(const control::step::Fetch& step);
  void go_on(const control::step::Feed& step);
  void wait_for(Wait what, Stage then);
  void finish();

  bool refuse_if_callbacks_overdue();
  void count_callbacks(bool started);
  void run_owed_hooks(std::optional<Occasion>& owed);
  bool is_called_off() const;
  void widen();
  void publish();
  void hold();
  void release();

  engine::Core& core_;
  Effects& effects_;
  const Duration callback_time_max_;
  std::deque<control::Step> steps_;
  Stage stage_ = Stage::fresh;
  Wait wait_ = Wait::nothing;
  control::StepDone answer_;

  std::uint32_t running_callbacks_ = 0;
  Instant callbacks_due_;
  // The AFTER hooks that belong to BEFORE hooks which were started.
  std::optional<Occasion> owed_after_pause_;
  std::optional<Occasion> owed_after_image_;
  bool has_image_ = false;  // its offer was taken, and it has not failed since
  std::optional<Testament> testament_;
  bool handing_over_ = false;
  bool for_other_hosts_ = false;
  bool for_other_jobs_ = false;
  bool paused_ = false;
};

}  // namespace shoal::rank
