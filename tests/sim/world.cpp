#include "world.hpp"

#include <cstdio>

#include "datatype/constructors.hpp"
#include "datatype/predefined.hpp"
#include "rank.hpp"

namespace shoal::sim {
namespace {

const datatype::Datatype& every_other_byte() {
  static datatype::Predefined types;
  static const Ref<datatype::Datatype> type = [] {
    Ref<datatype::Datatype> made = datatype::resized(types[datatype::Named::byte], 0, 2);
    made->commit();
    return made;
  }();
  return *type;
}

}  // namespace

Conditions::Conditions(Chance& chance) {
  shape.ranks = chance.one_in(30) ? chance.between(9, 32) : chance.between(1, 6);
  shape.messages = chance.pick({5, 30, 30, 100});
  shape.small_bytes_max = chance.pick({16, 100});
  shape.relies_on_buffering = chance.one_in(6);
  deadly = shape.ranks > 1 && !shape.relies_on_buffering && chance.one_in(3);
  survives_failures = !chance.one_in(5);
  shape.wildcard_sources = !deadly;
  reshapes = chance.one_in(2);
  first_ranks = reshapes && chance.one_in(2) ? chance.between(1, shape.ranks) : shape.ranks;
  standbys = reshapes ? chance.pick({0, 0, 1, 2}) : 0;
  hosts = chance.between(2, 4);
  requests = chance.pick({0, 2, 6, 12});
  turns_per_detach = chance.pick({0, 30, 100, 500});
  steps_per_fault = chance.pick({0, 8, 30});
  chores_per_mishap = chance.pick({0, 0, 15, 60});

  engine::Tuning& tuning = setup.tuning;
  tuning.eager_bytes_max = shape.small_bytes_max;
  tuning.data_frame_bytes_max = chance.pick({7, 64, 1000});
  tuning.envelope_window = chance.pick({1, 2, 8, 1024});
  tuning.budget_bytes = chance.pick({256, 1024, 1 << 20});
  tuning.credit_bytes_least = chance.pick({0, 320, 1024, 1 << 16});
  tuning.credit_bytes_most = tuning.credit_bytes_least + chance.pick({0, 4096});
  tuning.credit_growth_bytes = chance.pick({0, 2048, 1 << 20});

  Settings& settings = setup.settings;
  settings.pool_buffers = chance.pick({0, 0, 0, 1});
  settings.pool_growth_buffers = chance.pick({0, 0, 1});
  settings.pool_bytes_max =
      shape.relies_on_buffering ? 1 << 30 : chance.pick({0, 500, 4096, 1 << 30});
  settings.allow_tcp = true;
  settings.operation_timeout = std::chrono::seconds(chance.pick({5, 20}));
  settings.host_timeout = std::chrono::seconds(chance.pick({2, 10, 25}));
  settings.start_timeout = settings.operation_timeout;
  settings.step_delay = std::chrono::milliseconds(chance.pick({0, 0, 0, 1}));
}

World::World(std::uint64_t seed, Coverage& seen, bool with_trace)
    : coverage(seen),
      traced(with_trace),
      chance(seed),
      conditions(chance),
      size(conditions.shape.ranks),
      script(write_script(chance, conditions.shape)),
      ledger(script, every_other_byte()),
      wires(chance, chance.pick({30, 64, 200, 100000})),
      post(chance) {
  wires.lossy_routes = chance.one_in(4);
  wires.holds_output = chance.one_in(2);
  make_room(conditions.first_ranks);
}

World::World(Conditions given, Script programs, Coverage& seen, Meter& its_meter)
    : coverage(seen),
      traced(false),
      meter(&its_meter),
      chance(1),
      conditions(std::move(given)),
      size(conditions.first_ranks),
      script(std::move(programs)),
      ledger(script, every_other_byte()),
      wires(chance, 1 << 16),
      post(chance) {
  make_room(size);
}

void World::make_room(int count) {
  if (count <= born()) return;
  ranks.resize(count);
  doomed.resize(count);
  notices.resize(count);
  wires.ranks.resize(count);
}

World::~World() = default;

void World::note(const std::string& what) {
  ++coverage[what];
  trace(what);
}

void World::trace(const std::string& what) const {
  if (!traced) return;
  const std::chrono::duration<double> elapsed = post.now - Post::start;
  std::puts(text("{:10.6f} {}", elapsed.count(), what).c_str());
}

}  // namespace shoal::sim
