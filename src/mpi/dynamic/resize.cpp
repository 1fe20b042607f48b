#include "mpi/dynamic/resize.hpp"

#include <algorithm>

#include "mpi/comm/create.hpp"
#include "mpi/comm/exchange.hpp"
#include "mpi/dynamic/agency.hpp"
#include "mpi/dynamic/bridge.hpp"
#include "mpi/dynamic/lineage.hpp"
#include "mpi/instance.hpp"

namespace shoal::mpi {

namespace {

constexpr const char* work_name = "SHOAL_WORK";

void require_work(const Instance& instance, const Communicator* given) {
  const Lineage& lineage = *instance.lineage;
  if (!lineage.is_malleable) fail(ErrorClass::other, "Shoal_Resize_init has not been called");
  if (!lineage.work && !lineage.joining) fail(ErrorClass::comm, "this rank has left the work");
  if (given != lineage.work.get()) {
    fail(ErrorClass::comm, "work is not what Shoal_Resize_init or the last Shoal_Resize gave");
  }
}

// Nothing, or the plan's numbers in a row.
std::vector<std::byte> claim(Instance& instance) {
  if (!std::exchange(instance.lineage->resize_on_offer, false)) return {};
  const control::Outcome outcome = instance.agency.ask(control::resizing::Claim{});
  if (!outcome.done()) return {};
  std::vector<std::uint32_t> numbers{outcome.ranks.empty() ? 0 : outcome.ranks.front(),
                                     static_cast<std::uint32_t>(outcome.ranks.size())};
  numbers.insert(numbers.end(), outcome.leavers.begin(), outcome.leavers.end());
  return records_from<std::byte>(std::as_bytes(std::span(numbers)));
}

Ref<Communicator> take_in_joiners(Communicator& work, const ResizePlan& plan) {
  if (plan.joiners == 0) return duplicate(work, nullptr);
  const ProcessId first{work.engine().self().job, plan.first_joiner};
  return merge(
      *join_over_bridge(work, 0, [&] { return call_on(work.instance(), first, birth_context); }),
      false);
}

Ref<Communicator> join_the_work(Instance& instance) {
  Lineage::Joining joining = std::move(instance.lineage->joining.value());
  instance.lineage->joining.reset();
  const auto await_root = [&] {
    return await_call(instance, joining.root, std::move(joining.lease));
  };
  return merge(*join_over_bridge(*instance.world, 0, await_root), true);
}

}  // namespace

void prepare_to_join(Instance& instance, ProcessId root) {
  instance.lineage->joining.emplace(
      Lineage::Joining{root, ContextLease(*instance.contexts, birth_context)});
}

Ref<Communicator> become_malleable(Instance& instance, int least, int most) {
  Lineage& lineage = *instance.lineage;
  if (least < 1 || most < least) {
    fail(ErrorClass::arg, "{} to {} is not a range of numbers of ranks", least, most);
  }
  if (lineage.is_malleable) fail(ErrorClass::other, "it has been called before");
  // A process that replaces a working rank has its communicator already.
  if (!lineage.joining && !lineage.work) {
    Communicator& world = *instance.world;
    from_leader(world, 0, [&] {
      instance.agency.require(control::resizing::Declare{static_cast<std::uint32_t>(least),
                                                         static_cast<std::uint32_t>(most)});
      return std::vector<std::byte>();
    });
    lineage.work = duplicate(world, nullptr);
    lineage.work->name = work_name;
  }
  lineage.is_malleable = true;
  return lineage.work;
}

int poll_for_resize(Communicator& work) {
  Instance& instance = work.instance();
  require_work(instance, &work);
  std::optional<ResizePlan>& plan = instance.lineage->plan;
  if (!plan) {
    const auto numbers =
        records_from<std::uint32_t>(from_leader(work, 0, [&] { return claim(instance); }));
    if (numbers.empty()) return 0;
    plan = {numbers.at(0), numbers.at(1), {numbers.begin() + 2, numbers.end()}};
  }
  return static_cast<int>(work.size() + plan->joiners - plan->leavers.size());
}

Resized resize(Instance& instance, Communicator* work) {
  require_work(instance, work);
  Lineage& lineage = *instance.lineage;
  const Ref<Communicator> alive(work);
  const std::optional<ResizePlan> decided = std::exchange(lineage.plan, {});
  const ResizePlan plan = decided.value_or(ResizePlan{});

  Resized resized;
  resized.both = work ? take_in_joiners(*work, plan) : join_the_work(instance);
  const bool leaves = std::ranges::binary_search(plan.leavers, instance.engine.self().index);
  lineage.work = resized.work = split(*resized.both, leaves ? undefined : 0, 0);
  if (resized.work) resized.work->name = work ? work->name : work_name;
  if (decided && work->rank() == 0) instance.agency.require(control::resizing::Done{});
  return resized;
}

}  // namespace shoal::mpi
