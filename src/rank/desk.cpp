#include "rank/desk.hpp"

#include <algorithm>
#include <utility>

namespace shoal::rank {
namespace {

thread_local bool in_callback = false;

struct InCallback {
  InCallback() { in_callback = true; }
  InCallback(const InCallback&) = delete;
  ~InCallback() { in_callback = false; }
};

}  // namespace

void Desk::add_hook(Hook hook) {
  const std::lock_guard lock(mutex_);
  hooks_.push_back(std::move(hook));
}

void Desk::set_notice_callback(int tag, NoticeCallback callback) {
  const std::lock_guard lock(mutex_);
  notice_callbacks_.erase(tag);
  if (callback) notice_callbacks_.emplace(tag, std::move(callback));
}

control::Outcome Desk::petition(control::Wish wish) {
  const std::uint64_t ticket = submit(std::move(wish));
  std::unique_lock lock(mutex_);
  for (;; answered_.wait(lock)) {
    if (std::optional<control::Outcome> outcome = take_outcome(ticket)) return std::move(*outcome);
  }
}

std::uint64_t Desk::submit(control::Wish wish) {
  if (in_callback) fail(ErrorClass::other, "a callback may not wait for an operation on the job");
  const std::lock_guard lock(mutex_);
  if (closed_because_) fail(ErrorClass::other, "{}", closed_because_);
  pending_.emplace(++last_ticket_, Pending{std::move(wish)});
  ring_();
  return last_ticket_;
}

std::optional<control::Outcome> Desk::collect(std::uint64_t ticket) {
  const std::lock_guard lock(mutex_);
  return take_outcome(ticket);
}

std::optional<control::Outcome> Desk::take_outcome(std::uint64_t ticket) {
  if (!pending_.at(ticket).outcome && !closed_because_) return std::nullopt;
  return pending_.extract(ticket).mapped().outcome.value_or(
      control::Outcome{ErrorClass::other, {"MPI_Finalize was called meanwhile"}});
}

bool Desk::has_hooks() {
  const std::lock_guard lock(mutex_);
  return !hooks_.empty();
}

void Desk::run_hooks(Occasion occasion) {
  std::unique_lock lock(mutex_);
  std::vector<Hook> hooks = hooks_;
  const bool of_pause = occasion == Occasion::before_pause || occasion == Occasion::after_pause;
  std::size_t& warned = of_pause ? warned_of_pause_ : warned_of_image_;
  if (occasion == Occasion::before_pause || occasion == Occasion::before_move ||
      occasion == Occasion::before_checkpoint) {
    std::ranges::reverse(hooks);
    warned = hooks.size();
  } else {
    hooks.resize(std::exchange(warned, 0));
  }
  lock.unlock();
  const InCallback marked;
  for (const Hook& hook : hooks) hook(occasion);
}

bool Desk::has_notice_callback(int tag) {
  const std::lock_guard lock(mutex_);
  return notice_callbacks_.contains(tag);
}

void Desk::run_notice_callback(int tag, std::string_view data) {
  std::unique_lock lock(mutex_);
  const auto entry = notice_callbacks_.find(tag);
  if (entry == notice_callbacks_.end()) return;
  const NoticeCallback callback = entry->second;
  lock.unlock();
  const InCallback marked;
  callback(data);
}

void Desk::open(std::function<void()> ring) {
  const std::lock_guard lock(mutex_);
  ring_ = std::move(ring);
  closed_because_ = nullptr;
}

void Desk::close(const char* reason) {
  const std::lock_guard lock(mutex_);
  ring_ = nullptr;
  closed_because_ = reason;
  answered_.notify_all();
}

std::vector<control::Petition> Desk::take_petitions() {
  const std::lock_guard lock(mutex_);
  std::vector<control::Petition> petitions;
  for (auto& [ticket, pending] : pending_) {
    if (!std::exchange(pending.taken, true)) petitions.push_back({ticket, pending.wish});
  }
  return petitions;
}

void Desk::answer(const control::Verdict& verdict) {
  const std::lock_guard lock(mutex_);
  const auto entry = pending_.find(verdict.ticket);
  if (entry != pending_.end()) entry->second.outcome = verdict.outcome;
  answered_.notify_all();
}

void Desk::restarted(std::uint64_t ticket) {
  const std::lock_guard lock(mutex_);
  for (auto& [number, pending] : pending_) pending.taken = number == ticket || pending.outcome;
}

}  // namespace shoal::rank
