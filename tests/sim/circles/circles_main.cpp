// circle_simulator FIRST_SEED COUNT: agreements and revokes among members that crash at any moment.
// Notes overtake one another between pairs, a crash loses the last ones that its member has sent,
// and each of the others hears of it at a time of its own.
#include <algorithm>
#include <cstdio>
#include <deque>

#include "../chance.hpp"
#include "base/words.hpp"
#include "mpi/fault/circle.hpp"

namespace shoal::sim {
namespace {

using mpi::Note;
using mpi::Place;
using mpi::Tally;

class Assembly {
 public:
  explicit Assembly(std::uint64_t seed) : chance_(seed) {
    for (Place place = 0; place < size_; ++place) members_.emplace_back(*this, place);
    for (int left = chance_.below(size_); left > 0; --left) {
      crash_turns_.insert(chance_.below(4 * size_ * rounds_));
    }
  }

  void play() {
    for (std::uint64_t turn = 0; !all_have_voted() || !lines_.empty(); ++turn) {
      require(turn < 1'000'000, "a hang");
      for (std::size_t left = crash_turns_.erase(turn); left > 0; --left) crash();
      if (chance_.one_in(3)) act(members_[chance_.below(size_)]);
      deliver_one();
    }
    audit();
  }

 private:
  struct Member final : mpi::Circle::Effects {
    Member(Assembly& its_assembly, Place its_place)
        : assembly(its_assembly), place(its_place), circle(place, assembly.size_, *this) {}

    void send(Place to, const Note& note) override {
      assembly.lines_[{place, to}].emplace_back(note);
    }
    void revoked() override { is_revoked = true; }
    void decided(std::uint64_t round, const Tally& decision) override {
      require(decisions.emplace(round, decision).second, "{} decided round {} twice", place, round);
    }

    Assembly& assembly;
    const Place place;
    mpi::Circle circle;
    std::map<std::uint64_t, Tally> decisions;
    bool is_revoked = false;
    bool crashed = false;
  };

  bool all_have_voted() const {
    return std::ranges::all_of(members_, [&](const Member& member) {
      return member.crashed || std::cmp_equal(member.circle.minutes.next_round, rounds_);
    });
  }

  void act(Member& member) {
    if (member.crashed) return;
    if (chance_.below(8 * size_) == 0) member.circle.revoke();
    const std::uint64_t round = member.circle.minutes.next_round;
    if (std::cmp_equal(round, rounds_) || (is_blocking_ && member.decisions.size() < round)) return;
    member.circle.vote({.flags = {~(1U << member.place), ~0U}, .cards = {{member.place, {}}}});
  }

  // Often the root.
  void crash() {
    Place place = chance_.one_in(2) ? 0 : chance_.below(size_);
    while (place < size_ && members_[place].crashed) ++place;
    if (place == size_) return;
    members_[place].crashed = true;
    for (Place other = 0; other < size_; ++other) {
      Line& line = lines_[{place, other}];
      line.resize(chance_.below(line.size() + 1));
      line.emplace_back();
    }
  }

  void deliver_one() {
    if (lines_.empty()) return;
    const auto line = std::next(lines_.begin(), chance_.below(lines_.size()));
    const auto [from, to] = line->first;
    std::optional<Note> note = std::move(line->second.front());
    line->second.pop_front();
    if (line->second.empty()) lines_.erase(line);
    if (members_[to].crashed) return;
    note ? members_[to].circle.hear(from, std::move(*note)) : members_[to].circle.lose(from);
  }

  void audit() const {
    const Member* first = nullptr;
    for (const Member& member : members_) {
      if (member.crashed) continue;
      if (!first) first = &member;
      require(member.is_revoked == first->is_revoked, "a revoke has not reached all");
      require(std::ssize(member.decisions) == rounds_, "{} has not decided", member.place);
      require(!member.circle.has_open_rounds(), "{} has a round left open", member.place);
      for (const auto& [round, decision] : member.decisions) {
        const Tally& other = first->decisions.at(round);
        require(decision.flags == other.flags && decision.gone == other.gone,
                "{} and {} differ in round {}", first->place, member.place, round);
        audit(decision);
      }
    }
  }

  void audit(const Tally& decision) const {
    for (const Member& member : members_) {
      const bool has_voted = (decision.flags[0] >> member.place & 1) == 0;
      const bool is_gone = std::ranges::count(decision.gone, member.place) > 0;
      require(std::ranges::count(decision.cards, member.place, &Tally::Entry::place) == has_voted,
              "the card of {} does not go with its vote", member.place);
      require(is_gone ? member.crashed : has_voted, "{} is left out", member.place);
    }
  }

  // An empty entry is word that the sender has crashed.
  using Line = std::deque<std::optional<Note>>;

  Chance chance_;
  const Place size_ = chance_.one_in(10) ? chance_.between(10, 32) : chance_.between(1, 9);
  const int rounds_ = chance_.between(1, 4);
  const bool is_blocking_ = chance_.one_in(2);
  std::deque<Member> members_;
  std::map<std::pair<Place, Place>, Line> lines_;
  std::multiset<std::uint64_t> crash_turns_;
};

}  // namespace
}  // namespace shoal::sim

int main(int argc, char** argv) {
  using namespace shoal;
  std::uint64_t seed = 0;
  try {
    sim::require(argc == 3, "usage: circle_simulator FIRST_SEED COUNT");
    const std::uint64_t first = parse_number(argv[1], 0, INT64_MAX);
    const std::uint64_t count = parse_number(argv[2], 1, INT64_MAX);
    for (seed = first; seed < first + count; ++seed) sim::Assembly(seed).play();
    std::puts(text("{} seeds passed", count).c_str());
  } catch (const std::exception& error) {
    std::fputs(text("seed {}: {}\n", seed, error.what()).c_str(), stderr);
    return 1;
  }
}
