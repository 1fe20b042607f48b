#include "run.hpp"

#include <algorithm>

#include "datatype/constructors.hpp"
#include "datatype/predefined.hpp"
#include "rank.hpp"

namespace shoal::sim {
namespace {

using namespace std::chrono_literals;

constexpr std::uint64_t turns_max = 5'000'000;
constexpr Duration simulated_time_max = 20min;

const datatype::Datatype& every_other_byte() {
  static datatype::Predefined types;
  static const Ref<datatype::Datatype> type = [] {
    Ref<datatype::Datatype> made = datatype::resized(types[datatype::Named::byte], 0, 2);
    made->commit();
    return made;
  }();
  return *type;
}

struct Conditions {
  explicit Conditions(Chance& chance) {
    shape.ranks = chance.one_in(30) ? chance.between(9, 32) : chance.between(1, 6);
    shape.messages = chance.pick({5, 30, 30, 100});
    shape.small_bytes_max = chance.pick({16, 100});
    shape.relies_on_buffering = chance.one_in(6);
    has_death = shape.ranks > 1 && !shape.relies_on_buffering && chance.one_in(5);
    shape.wildcard_sources = !has_death;
    turns_per_detach = chance.pick({0, 30, 100, 500});

    engine::Tuning& tuning = setup.tuning;
    tuning.eager_bytes_max = shape.small_bytes_max;
    tuning.data_frame_bytes_max = chance.pick({7, 64, 1000});
    tuning.envelope_window = chance.pick({1, 2, 8, 1024});
    tuning.budget_bytes = chance.pick({256, 1024, 1 << 20});
    tuning.credit_bytes_least = chance.pick({0, 320, 1024, 1 << 16});
    tuning.credit_bytes_most = tuning.credit_bytes_least + chance.pick({0, 4096});
    tuning.credit_growth_bytes = chance.pick({0, 2048, 1 << 20});
    setup.settings.pool_buffers = chance.pick({0, 0, 0, 1});
    setup.settings.pool_growth_buffers = chance.pick({0, 0, 1});
    setup.settings.pool_bytes_max =
        shape.relies_on_buffering ? 1 << 30 : chance.pick({0, 500, 4096, 1 << 30});
  }

  ScriptShape shape;
  engine::Core::Setup setup;
  bool has_death = false;
  int turns_per_detach = 0;
};

class Run {
 public:
  Run(std::uint64_t seed, Coverage& coverage)
      : coverage_(coverage),
        chance_(seed),
        conditions_(chance_),
        size_(conditions_.shape.ranks),
        script_(write_script(chance_, conditions_.shape)),
        ledger_(script_, every_other_byte()),
        wires_(chance_, chance_.pick({30, 64, 200, 100000})),
        stage_{chance_,
               wires_,
               script_,
               ledger_,
               [this](int asker, int wanted) {
                 questions_.push_back({asker, wanted});
               },
               start},
        fates_(size_, control::Fate::running) {
    wires_.lossy_routes = chance_.one_in(4);
    wires_.holds_output = chance_.one_in(2);
    wires_.ranks.resize(size_);
    if (conditions_.has_death) death_turn_ = chance_.below(20 * conditions_.shape.messages);
    for (int rank = 0; rank < size_; ++rank) {
      conditions_.setup.self.id = id_of(rank);
      ranks_.push_back(std::make_unique<Rank>(stage_, rank, conditions_.setup));
    }
  }

  void play() {
    for (int live = size_; live > 0; live = count_live()) {
      if (turn_ == death_turn_ && !stage_.all_finishing) kill(chance_.below(size_));
      if (++turn_ > turns_max || stage_.now - start > simulated_time_max) hang("it does not end");
      stage_.now += 1us * chance_.below(20);
      take_turn();
      finish_if_all_are_through();
      if (turn_ % 8 == 0) skip_idle_time();
    }
    ledger_.audit(dead_rank_);
    record_coverage();
  }

 private:
  static constexpr Instant start{1h};
  struct Question {
    int asker;
    int wanted;
  };

  void take_turn() {
    if (wires_.has_traffic() && !chance_.one_in(4)) wires_.deliver_some();
    if (!questions_.empty() && chance_.one_in(4)) answer_one();
    const int number = chance_.below(size_);
    Rank* rank = ranks_[number].get();
    if (!rank) return;
    if (conditions_.turns_per_detach != 0 && !stage_.all_finishing &&
        chance_.one_in(conditions_.turns_per_detach)) {
      rank->ask_to_detach(chance_.below(size_));
      ++coverage_.detaches;
    }
    if (!chance_.one_in(4)) rank->run_program();
    if (!chance_.one_in(4)) rank->run_control_thread();
    require(rank->core().flow.committed_bytes() <= Count(conditions_.setup.settings.pool_bytes_max),
            "rank {} committed more than its maximum", number);
    if (rank->has_left()) retire(number);
  }

  // Nobody else gets a turn for free: a rank that missed a wake-up shows as a hang.
  void skip_idle_time() {
    if (wires_.has_traffic() || !questions_.empty()) return;
    Instant next = Instant::max();
    bool all_read = true;
    for (const auto& rank : ranks_) {
      if (!rank) continue;
      next = std::min(next, rank->next_turn());
      all_read &= rank->core().is_minded() && rank->network().burst() != transport::Burst::holding;
    }
    if (all_read && next > stage_.now) audit_credit();
    if (next == Instant::max() && count_live() > 0) hang("nobody has anything to do");
    if (next != Instant::max()) stage_.now = std::max(stage_.now, next);
  }

  void finish_if_all_are_through() {
    const auto is_through = [](const auto& rank) { return !rank || rank->is_finishing(); };
    if (stage_.all_finishing || !std::ranges::all_of(ranks_, is_through)) return;
    stage_.all_finishing = true;
    for (const auto& rank : ranks_) {
      if (rank) rank->wake_program();
    }
  }

  // While nothing is on its way, both sides of every pair have the same idea of the credit.
  void audit_credit() {
    for (int number = 0; number < size_; ++number) {
      if (!ranks_[number]) continue;
      ranks_[number]->core().for_each_peer([&](const engine::Peer& peer) {
        Rank* other = ranks_[peer.id.index].get();
        // Frames to a rank itself may wait for its alarm.
        if (!other || peer.id == id_of(number) || peer.link.state != engine::Link::State::attached)
          return;
        const Count held = other->core().peer(id_of(number)).out.credit_bytes;
        const Count owed = peer.account.units_owed * engine::credit_unit_bytes;
        require(held + owed == peer.account.credit_bytes, "rank {} has lost credit from rank {}",
                peer.id.index, number);
      });
    }
  }

  void answer_one() {
    std::swap(questions_[chance_.below(questions_.size())], questions_.back());
    const auto [asker, wanted] = questions_.back();
    questions_.pop_back();
    if (!ranks_[asker]) return;
    ranks_[asker]->tell(
        {id_of(wanted), fates_[wanted], 0, {}, {static_cast<std::uint8_t>(wanted)}});
  }

  void kill(int victim) {
    dead_rank_ = victim;
    fates_[victim] = control::Fate::lost;
    ranks_[victim].reset();
    for (int rank = 0; rank < size_; ++rank) questions_.push_back({rank, victim});
  }

  void retire(int number) {
    require(ranks_[number]->network().channels_to_others() == 0, "rank {} left a channel open",
            number);
    fates_[number] = control::Fate::finalized;
    ranks_[number].reset();
  }

  int count_live() const {
    return size_ - static_cast<int>(std::count(ranks_.begin(), ranks_.end(), nullptr));
  }

  [[noreturn]] void hang(std::string_view how) {
    std::string report = text("a hang: {}", how);
    for (const auto& rank : ranks_) {
      if (rank) report += "\n" + rank->standing();
    }
    throw Failure(report);
  }

  void record_coverage() {
    coverage_.messages += script_.exchanges.size();
    coverage_.channels += wires_.channels_opened;
    coverage_.valves_opened += stage_.valve_warnings;
    for (int number = 0; number < std::ssize(script_.exchanges); ++number) {
      const engine::Status& status = ledger_[number].send.transfer.status;
      coverage_.sends_cancelled += status.cancelled;
      coverage_.transfers_failed += status.error == ErrorClass::proc_failed;
    }
  }

  Coverage& coverage_;
  Chance chance_;
  Conditions conditions_;
  const int size_;
  const Script script_;
  Ledger ledger_;
  Wires wires_;
  Stage stage_;
  std::vector<Question> questions_;
  std::vector<control::Fate> fates_;
  std::vector<std::unique_ptr<Rank>> ranks_;
  std::uint64_t turn_ = 0;
  std::uint64_t death_turn_ = turns_max;
  int dead_rank_ = -1;
};

}  // namespace

void run_seed(std::uint64_t seed, Coverage& coverage) { Run(seed, coverage).play(); }

}  // namespace shoal::sim
