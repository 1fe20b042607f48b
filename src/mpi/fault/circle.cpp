#include "mpi/fault/circle.hpp"

#include <algorithm>
#include <iterator>

namespace shoal::mpi {

void Tally::add(const Tally& other) {
  const Tally own = std::exchange(*this, {});
  flags = {own.flags[0] & other.flags[0], own.flags[1] & other.flags[1]};
  std::ranges::set_union(own.gone, other.gone, std::back_inserter(gone));
  std::ranges::set_intersection(own.acknowledged, other.acknowledged,
                                std::back_inserter(acknowledged));
  std::ranges::set_union(own.cards, other.cards, std::back_inserter(cards), {}, &Entry::place,
                         &Entry::place);
  oldest_open_round = std::min(own.oldest_open_round, other.oldest_open_round);
}

void Circle::hear(Place from, Note note) {
  using Kind = Note::Kind;
  if (note.kind == Kind::revoke) return revoke();
  if (note.kind == Kind::pass) {
    passed_.insert(from);
    return tell_successor();
  }
  const bool is_over = note.round < minutes.next_round && !open_.contains(note.round);
  if (is_over) {
    const auto decision = minutes.decisions.find(note.round);
    if (note.kind == Kind::decision || decision == minutes.decisions.end()) return;
    effects_.send(from, {Kind::decision, note.round, decision->second});
  } else if (note.kind == Kind::decision) {
    decide(note.round, std::move(note.tally));
  } else if (note.kind == Kind::vote) {
    open_[note.round].votes[from] = std::move(note.tally);
    advance(note.round);
  } else if (note.round < minutes.next_round) {
    // The decision may yet come from the parent that the asker knows to have gone.
    open_.at(note.round).askers.insert(from);
  }
}

void Circle::lose(Place member) {
  if (member == self_ || !gone_.insert(member).second) return;
  tell_successor();
  for (auto round = open_.begin(); round != open_.end();) advance((round++)->first);
}

// Revoking.

void Circle::revoke() {
  if (std::exchange(revoked_, true)) return;
  effects_.revoked();
  tell_successor();
  for (std::uint64_t distance = 2; distance < size_; distance *= 2) {
    const Place other = (self_ + distance) % size_;
    if (!gone_.contains(other) && other != told_successor_) effects_.send(other, {});
  }
}

void Circle::tell_successor() {
  if (!revoked_) return;
  Place next = told_successor_.value_or((self_ + 1) % size_);
  while (gone_.contains(next) || passed_.contains(next)) next = (next + 1) % size_;
  if (std::exchange(told_successor_, next) != next && next != self_) effects_.send(next, {});
}

// Agreeing.

void Circle::vote(Tally own) {
  const std::uint64_t number = minutes.next_round++;
  Round& round = open_[number];
  own.oldest_open_round = open_.begin()->first;
  round.votes[self_] = std::move(own);
  advance(number);
}

void Circle::advance(std::uint64_t number) {
  Round& round = open_.at(number);
  const std::optional<Place> above = parent();
  if (!round.votes.contains(self_) || (above && above == round.sent_to)) return;
  bool is_complete = true;
  for (const Place child : children()) {
    if (round.votes.contains(child)) continue;
    is_complete = false;
    const bool is_adopted = (child - 1) / 2 != self_;
    if (is_adopted && round.asked.insert(child).second)
      effects_.send(child, {Note::Kind::ask, number});
  }
  if (!is_complete) return;

  Tally sum = round.votes.at(self_);
  sum.gone.assign(gone_.begin(), gone_.end());
  for (const auto& [voter, tally] : round.votes) {
    if (voter != self_) sum.add(tally);
  }
  if (!above) return decide(number, std::move(sum));
  round.sent_to = above;
  effects_.send(*above, {Note::Kind::vote, number, std::move(sum)});
}

void Circle::decide(std::uint64_t number, Tally decision) {
  const auto round = open_.extract(number);
  if (!round) return;
  const Note note{Note::Kind::decision, number, std::move(decision)};
  std::set<Place>& waiting = round.mapped().askers;
  for (const auto& [voter, tally] : round.mapped().votes) waiting.insert(voter);
  for (const Place member : waiting) {
    if (member != self_ && !gone_.contains(member)) effects_.send(member, note);
  }
  auto& decisions = minutes.decisions;
  decisions.erase(decisions.begin(), decisions.lower_bound(note.tally.oldest_open_round));
  effects_.decided(number, decisions[number] = note.tally);
}

std::optional<Place> Circle::parent() const {
  for (Place above = self_; above > 0;) {
    above = (above - 1) / 2;
    if (!gone_.contains(above)) return above;
  }
  Place root = 0;
  while (gone_.contains(root)) ++root;
  return root == self_ ? std::nullopt : std::optional(root);
}

std::vector<Place> Circle::children() const {
  std::vector<Place> found;
  if (!parent()) add_tops(0, found);
  std::erase(found, self_);
  for (const std::uint64_t side : {1, 2}) add_tops(2 * std::uint64_t{self_} + side, found);
  return found;
}

// Those in the subtree that have not gone, and have no ancestor in it that has not.
void Circle::add_tops(std::uint64_t subtree, std::vector<Place>& tops) const {
  if (subtree >= size_) return;
  if (!gone_.contains(subtree)) return tops.push_back(subtree);
  for (const std::uint64_t side : {1, 2}) add_tops(2 * subtree + side, tops);
}

}  // namespace shoal::mpi
