#include "rank/participant.hpp"

#include <algorithm>

namespace shoal::rank {

namespace step = control::step;

// Callbacks get a little less than the operation, so that the user hears what is to blame.
Participant::Participant(engine::Core& core, Effects& effects, Duration operation_timeout)
    : core_(core), effects_(effects), callback_time_max_(operation_timeout * 9 / 10) {}

void Participant::begin(bool for_other_hosts, bool paused) {
  for_other_hosts_ = for_other_hosts;
  paused_ = paused;
  if (paused) return core_.connector.hold();
  publish();
}

void Participant::open_to_other_jobs() try {
  widen();
  for_other_jobs_ = true;
} catch (const Error&) {
  // Those on this host can still reach it, and the others will say that they cannot.
}

void Participant::end() {
  effects_.stop_listening();
  core_.connector.hold();
}

// Events.

void Participant::hand_over(Failures failures) {
  handing_over_ = failures.empty();
  answer_.failures = std::move(failures);
  wait_ = Wait::nothing;
}

void Participant::callbacks_returned() { --running_callbacks_; }

void Participant::image_done(Failures failures) {
  answer_.failures = std::move(failures);
  wait_ = Wait::nothing;
}

// The image was taken in the middle of a Freeze, which now turns into a Thaw.
void Participant::arrived(const control::Arrived& arrival) {
  core_.connector.relocate(arrival.host, arrival.secret);
  // The new process's timer may ring a little before the time that the engine has noted.
  core_.serve_by({});
  if (arrival.restarted) {
    core_.connector.lose_other_jobs();
    for_other_jobs_ = false;
  }
  for_other_hosts_ = arrival.several_hosts || for_other_jobs_;
  effects_.drop_image(steps_.front().operation);
  steps_ = {{arrival.operation, step::Thaw{}}};
  stage_ = Stage::fresh;
  wait_ = Wait::nothing;
  answer_ = {};
  if (!arrival.restarted) return;
  owed_after_image_ = Occasion::after_restart;
  paused_ = false;
}

// Taking steps.

bool Participant::advance() {
  bool advanced = false;
  while (!steps_.empty() && wait_is_over()) {
    wait_ = Wait::nothing;
    std::visit([this](const auto& what) { go_on(what); }, steps_.front().what);
    advanced = true;
  }
  return advanced;
}

Instant Participant::deadline() const {
  return wait_ == Wait::callbacks ? callbacks_due_ : Instant::max();
}

bool Participant::wait_is_over() {
  switch (wait_) {
    case Wait::nothing: return true;
    case Wait::callbacks: return running_callbacks_ == 0 || refuse_if_callbacks_overdue();
    case Wait::image: return false;
    case Wait::quiet: return is_called_off() || core_.connector.is_quiet();
    case Wait::program: return is_called_off();
  }
  return false;
}

void Participant::wait_for(Wait what, Stage then) {
  wait_ = what;
  stage_ = then;
}

void Participant::finish() {
  answer_.operation = steps_.front().operation;
  answer_.kind = steps_.front().kind();
  // The coordinator hears of a Freeze from the daemon.
  if (answer_.kind != step::Kind::freeze || !answer_.failures.empty()) effects_.report(answer_);
  answer_ = {};
  steps_.pop_front();
  stage_ = Stage::fresh;
  if (is_idle()) core_.waiter.wake_sleepers();
}

// A step comes before the answer to the last one only if the coordinator has given that up.
bool Participant::is_called_off() const { return steps_.size() > 1; }

void Participant::go_on(const step::Pause&) {
  if (stage_ == Stage::fresh && paused_) return finish();
  if (stage_ == Stage::fresh && !refuse_if_callbacks_overdue()) {
    owed_after_pause_ = Occasion::after_pause;
    count_callbacks(effects_.start_hooks(Occasion::before_pause));
    return wait_for(Wait::callbacks, Stage::hooked);
  }
  if (stage_ == Stage::hooked && answer_.failures.empty()) {
    paused_ = true;
    hold();
    return wait_for(Wait::quiet, Stage::held);
  }
  finish();
}

void Participant::go_on(const step::Resume&) {
  if (stage_ != Stage::fresh) return finish();
  paused_ = false;
  release();
  run_owed_hooks(owed_after_pause_);
  wait_for(Wait::callbacks, Stage::hooked);
}

// A notice is queued even behind an overdue callback, so that all ranks get the same ones.
void Participant::go_on(const step::Notice& notice) {
  if (stage_ != Stage::fresh) return finish();
  answer_.had_callback = effects_.start_notice(notice);
  count_callbacks(answer_.had_callback);
  wait_for(answer_.had_callback ? Wait::callbacks : Wait::nothing, Stage::hooked);
}

void Participant::go_on(const step::Widen&) {
  try {
    widen();
  } catch (const Error& error) {
    answer_.failures.push_back(text("cannot listen for other hosts: {}", error.what()));
  }
  finish();
}

// A dry run troubles the hooks only if there is something for them to clear away.
void Participant::go_on(const step::Offer& offer) {
  if (stage_ == Stage::fresh && offer.dry_run) {
    effects_.start_survey(offer);
    return wait_for(Wait::image, Stage::surveyed);
  }
  if (stage_ < Stage::hooked) {
    const bool hooks_needed = !offer.dry_run || !std::exchange(answer_.failures, {}).empty();
    if (refuse_if_callbacks_overdue()) return finish();
    if (hooks_needed) {
      owed_after_image_ = offer.checkpoint ? Occasion::after_checkpoint : Occasion::after_move;
      count_callbacks(effects_.start_hooks(offer.checkpoint ? Occasion::before_checkpoint
                                                            : Occasion::before_move));
    }
    return wait_for(Wait::callbacks, Stage::hooked);
  }
  if (stage_ == Stage::hooked && answer_.failures.empty()) {
    effects_.start_offer(steps_.front().operation, offer);
    return wait_for(Wait::image, Stage::worked);
  }
  has_image_ = answer_.failures.empty();
  answer_.companions = effects_.companions(true);
  finish();
}

void Participant::go_on(const step::Copy&) {
  if (stage_ == Stage::fresh && has_image_) {
    effects_.start_copy();
    return wait_for(Wait::image, Stage::worked);
  }
  has_image_ &= answer_.failures.empty();
  finish();
}

void Participant::go_on(const step::Freeze&) {
  if (stage_ == Stage::worked || !has_image_ || is_called_off()) return finish();
  if (stage_ == Stage::fresh) {
    hold();
    return wait_for(Wait::quiet, Stage::held);
  }
  effects_.freeze();
  wait_for(Wait::image, Stage::worked);
}

void Participant::go_on(const step::Thaw&) {
  if (stage_ != Stage::fresh) return finish();
  if (!paused_) release();
  has_image_ = handing_over_ = false;
  testament_.reset();
  effects_.drop_image(steps_.front().operation);
  run_owed_hooks(owed_after_image_);
  if (!paused_) run_owed_hooks(owed_after_pause_);
  wait_for(Wait::callbacks, Stage::hooked);
}

void Participant::go_on(const step::Propose& news) {
  answer_.changes = effects_.propose_plans(news);
  finish();
}

void Participant::go_on(const step::Adopt& decision) {
  effects_.adopt_plans(decision.changes);
  finish();
}

void Participant::go_on(const step::Survey&) {
  answer_.companions = effects_.companions(false);
  finish();
}

void Participant::go_on(const step::Resize&) {
  effects_.offer_resize();
  finish();
}

void Participant::go_on(const step::Handover&) {
  if (stage_ == Stage::fresh) return wait_for(Wait::program, Stage::hooked);
  if (!handing_over_ || is_called_off()) return finish();
  if (stage_ == Stage::hooked) {
    hold();
    return wait_for(Wait::quiet, Stage::held);
  }
  try {
    testament_ = effects_.write_testament();
    answer_.companions = effects_.companions(true);
  } catch (const std::exception& error) {
    answer_.failures = {error.what()};
  }
  finish();
}

void Participant::go_on(const step::Fetch&) {
  answer_.piece = testament_.value().next_piece();
  finish();
}

// Only a candidate is fed, and it has no participant yet.
void Participant::go_on(const step::Feed&) { finish(); }

// Callbacks.

bool Participant::refuse_if_callbacks_overdue() {
  if (running_callbacks_ == 0 || core_.surroundings.now() < callbacks_due_) return false;
  answer_.failures = {"has a callback that has not returned within SHOAL_OPERATION_TIMEOUT"};
  return true;
}

void Participant::count_callbacks(bool started) {
  if (started && running_callbacks_++ == 0) {
    callbacks_due_ = core_.surroundings.now() + callback_time_max_;
  }
}

void Participant::run_owed_hooks(std::optional<Occasion>& owed) {
  if (const auto occasion = std::exchange(owed, {})) {
    count_callbacks(effects_.start_hooks(*occasion));
  }
}

// Channels.

void Participant::widen() {
  if (for_other_hosts_) return;
  std::optional<Error> failure;
  try {
    effects_.listen(true);
    for_other_hosts_ = true;
  } catch (const Error& error) {
    failure = error;
  }
  if (core_.connector.is_held()) {
    effects_.stop_listening();
  } else {
    publish();
  }
  if (failure) throw Error(*failure);
}

void Participant::publish() {
  effects_.report(
      control::Publish{effects_.listen(for_other_hosts_), core_.connector.next_epoch()});
}

void Participant::hold() {
  if (core_.connector.is_held()) return;
  effects_.report(control::Withdraw{});
  effects_.stop_listening();
  core_.connector.hold();
}

void Participant::release() {
  if (!core_.connector.is_held()) return;
  publish();
  core_.connector.release();
}

}  // namespace shoal::rank
