#include "rank/witness/witness.hpp"

#include <dlfcn.h>

#include <algorithm>

#include "engine/gate.hpp"
#include "rank/witness/census.hpp"
#include "rank/witness/stack.hpp"
#include "rank/witness/waits.hpp"

namespace shoal::rank {
namespace {

using control::Hope;
using Depth = control::Question::Depth;

constexpr std::size_t testimonies_max = 64;
constexpr std::size_t callers_max = 12;
constexpr std::size_t stack_bytes_max = 4096;

struct OwnCall {
  std::string name;
  control::Stack callers;
  std::uintptr_t stack_end = 0;  // of the library's frames
};

// It enters the dynamic linker, so the gate must not be held.
OwnCall find_own_call() {
  const auto backtrace = std::make_unique<Backtrace>();
  backtrace->take();
  const auto frames = backtrace->frames();
  OwnCall call;
  auto caller = frames.begin();
  for (; caller != frames.end() && is_in_this_library(caller->place); ++caller) {
    Dl_info symbol{};
    ::dladdr(reinterpret_cast<void*>(caller->function), &symbol);
    if (symbol.dli_sname) call.name = symbol.dli_sname;
  }
  if (call.name.starts_with("PMPI")) call.name.erase(0, 1);
  if (caller == frames.end()) return call;
  call.stack_end = caller->bottom;
  call.callers.resize(stack_bytes_max);
  StackWriter writer(call.callers);
  for (std::size_t count = 0; caller != frames.end() && count < callers_max; ++caller, ++count) {
    writer.add_frame(caller->place);
  }
  call.callers.resize(writer.written().size());
  return call;
}

bool waits_for_all_sends(std::string_view call) {
  return std::ranges::any_of(std::array{"inalize", "Buffer_", "_buffer", "disconnect"},
                             [&](const char* part) { return call.find(part) != call.npos; });
}

}  // namespace

control::Statement Witness::answer(const control::Question& question, bool awaits_coordinator) {
  control::Statement statement;
  statement.number = question.number;
  control::Pulse& pulse = statement.pulse;
  pulse.asleep = core_.waiter.has_sleepers();
  pulse.wakings = core_.waiter.wakings();
  if (pulse.asleep) pulse.hope = find_hope(pulse, awaits_coordinator);
  if (question.depth == Depth::collect) {
    statement.awaits_testimony =
        testimonies_.size() <
        std::min(std::max(begun_.size(), core_.waiter.sleepers()), testimonies_max);
    statement.testimonies = testimonies_;
    statement.attendance = attendance_of(instance_);
  } else {
    begun_.clear();
    testimonies_.clear();
    core_.waiter.set_hearing(question.depth == Depth::open ? this : nullptr);
  }
  return statement;
}

Hope Witness::feel_channels(control::Pulse& pulse) {
  using State = engine::Link::State;
  bool is_busy = core_.sender.has_work();
  core_.for_each_peer([&](const engine::Peer& peer) {
    if (peer.link.is_gone()) return;
    is_busy |= peer.in.body_left > 0 || core_.sender.has_output(peer) ||
               (peer.link.state != State::idle && peer.link.state != State::attached);
    if (peer.link.state == State::attached) {
      pulse.frames_written += peer.out.frames;
      pulse.frames_read += peer.in.frames;
    }
    if (peer.account.fetchable.empty()) return;
    (core_.flow.valve_can_help(peer) ? is_busy : pulse.pool_full) = true;
  });
  return is_busy ? Hope::transfer : Hope::none;
}

Hope Witness::find_hope(control::Pulse& pulse, bool awaits_coordinator) {
  if (awaits_coordinator || core_.connector.is_held()) return Hope::coordinator;
  if (instance_.is_connected_to_another_job()) return Hope::other_job;
  if (feel_channels(pulse) != Hope::none) return Hope::transfer;
  if (instance_.startup.thread_level != mpi::ThreadLevel::multiple) return Hope::none;
  const std::optional<std::uint64_t> switches = switches_of_blocked_threads();
  pulse.thread_switches = switches.value_or(0);
  return switches ? Hope::none : Hope::threads;
}

// The caller's transfers are linked into the engine, so nothing may unwind through it.
bool Witness::testify(const engine::Lull* lull) try {
  if (begun_.size() == testimonies_max || std::ranges::count(begun_, ::pthread_self()) > 0) {
    return false;
  }
  begun_.push_back(::pthread_self());
  control::Testimony testimony = describe_own_call(lull);
  // The hearing may have ended meanwhile.
  if (std::ranges::count(begun_, ::pthread_self()) > 0)
    testimonies_.push_back(std::move(testimony));
  return true;
} catch (const std::exception&) {
  return true;
}

control::Testimony Witness::describe_own_call(const engine::Lull* lull) {
  OwnCall call = [&] {
    const engine::Left outside(core_.gate());
    return find_own_call();
  }();
  control::Testimony testimony{call.name, lull == nullptr, std::move(call.callers), {}, 0};
  WaitLister lister(core_, instance_, testimony);

  // A blocking call has its transfers on its stack, or else the schedule that observes them.
  const auto stack_start = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  const auto is_on_stack = [&](const void* object) {
    const auto address = reinterpret_cast<std::uintptr_t>(object);
    return address >= stack_start && address < call.stack_end;
  };
  std::vector<const void*> requests;
  if (lull && lull->awaited) requests = lull->awaited->observers();
  std::ranges::sort(requests);
  lister.add_transfers([&](const engine::Transfer& transfer, Direction) {
    const void* const observer = dynamic_cast<const void*>(transfer.observer);
    return is_on_stack(&transfer) || is_on_stack(observer) ||
           std::ranges::binary_search(requests, observer);
  });
  if (!testimony.waits.empty() || !requests.empty()) return testimony;

  const bool probes = call.name.ends_with("robe");
  if (!probes && (testimony.polls || waits_for_all_sends(call.name))) {
    lister.add_programs_transfers(testimony.polls);
  } else {
    lister.add_probe(probes);
  }
  return testimony;
}

}  // namespace shoal::rank
