#include "image/threads/signals.hpp"

#include <algorithm>
#include <bit>

#include "base/raw_call.hpp"

namespace shoal::image::threads {
namespace {

using machine::raw_call;

bool dequeue_signal(SignalSet set, siginfo_t& info) {
  const timespec at_once{};
  return raw_call(SYS_rt_sigtimedwait, &set, &info, &at_once, sizeof set) > 0;
}

void queue_for_this_thread(const siginfo_t& info) {
  raw_call(SYS_rt_tgsigqueueinfo, raw_call(SYS_getpid), raw_call(SYS_gettid), info.si_signo, &info);
}

}  // namespace

SignalSet set_mask(SignalSet mask) {
  SignalSet old = 0;
  raw_call(SYS_rt_sigprocmask, SIG_SETMASK, &mask, &old, sizeof mask);
  return old;
}

SignalSet pending_signals() {
  SignalSet set = 0;
  raw_call(SYS_rt_sigpending, &set, sizeof set);
  return set & ~only(park_signal);
}

Disposition Disposition::of(int signal) {
  Disposition disposition;
  raw_call(SYS_rt_sigaction, signal, nullptr, &disposition, sizeof(SignalSet));
  return disposition;
}

void Disposition::apply_to(int signal) const {
  raw_call(SYS_rt_sigaction, signal, this, nullptr, sizeof(SignalSet));
}

void Dispositions::record() {
  for (int signal = 1; signal <= 64; ++signal) all_[signal - 1] = Disposition::of(signal);
}

void Dispositions::restore() const {
  for (int signal = 1; signal <= 64; ++signal) all_[signal - 1].apply_to(signal);
}

bool SignalQueue::take_one(SignalSet set) {
  siginfo_t info{};
  if (!dequeue_signal(set, info)) return false;
  signals_.push_back(info);
  return true;
}

void SignalQueue::put_back() const {
  for (const siginfo_t& info : signals_) {
    if (owner_ == Owner::thread) {
      queue_for_this_thread(info);
    } else {
      // It reaches the whole process, but only a call that names the caller may forge the sender.
      raw_call(SYS_rt_sigqueueinfo, raw_call(SYS_gettid), info.si_signo, &info);
    }
  }
}

Interruption claim_signals(SignalSet mask) {
  constexpr int first_queued_signal = 32;
  Interruption interruption = Interruption::none;
  for (SignalSet left = pending_signals() & ~mask; left != 0; left &= left - 1) {
    const int signal = std::countr_zero(left) + 1;
    const Disposition disposition = Disposition::of(signal);
    if (!disposition.has_handler()) continue;
    // To take one from a queue and put it back would change their order.
    if (signal < first_queued_signal) {
      siginfo_t info;
      if (!dequeue_signal(only(signal), info)) continue;
      queue_for_this_thread(info);
    }
    interruption =
        std::max(interruption, disposition.flags & SA_RESTART ? Interruption::unless_restartable
                                                              : Interruption::always);
  }
  return interruption;
}

}  // namespace shoal::image::threads
