#include "runtime/daemon/transits.hpp"

#include <sstream>

namespace shoal::runtime {
namespace {

namespace transit = control::transit;
using image::Word;
using Way = TransitKey::Way;

Way way_of(const control::TransitOrder& order) {
  if (const auto* release = std::get_if<transit::Release>(&order.what)) {
    return release->source ? Way::out : Way::in;
  }
  const bool out = std::holds_alternative<transit::Depart>(order.what) ||
                   std::holds_alternative<transit::Save>(order.what) ||
                   std::holds_alternative<transit::Write>(order.what) ||
                   std::holds_alternative<transit::Leave>(order.what);
  return out ? Way::out : Way::in;
}

std::vector<std::string> failure_lines(const std::string& words) {
  std::vector<std::string> lines;
  std::istringstream stream(words);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  if (lines.empty()) lines.emplace_back("cannot be saved");
  return lines;
}

}  // namespace

template <class Action>
void Transits::attempt(TransitKey key, Action action) {
  try {
    action();
  } catch (const Error& error) {
    if (!transits_.contains(key)) return report(key, transit::Failed{error.what()});
    failed(key, error.what());
  }
}

// Orders.

void Transits::obey(const control::TransitOrder& order) {
  const TransitKey key{order.operation, order.index, way_of(order)};
  attempt(key, [&] { std::visit([&](const auto& what) { take(key, what); }, order.what); });
}

void Transits::take(TransitKey key, const transit::Depart& order) {
  if (!may_offer(key)) return;
  transits_[key] = {.state = State::dialling, .dry_run = order.dry_run};
  effects_.dial(key, order.doorway);
}

void Transits::take(TransitKey key, const transit::Save& order) {
  if (!may_offer(key)) return;
  transits_[key] = {.state = State::offered, .checkpoint = true, .dry_run = order.dry_run};
  effects_.start_storing(key, order);
  effects_.offer(key, {.checkpoint = true, .dry_run = order.dry_run, .ticket = order.ticket});
}

bool Transits::may_offer(TransitKey key) {
  const std::string obstacle = effects_.obstacle(key.index);
  if (!obstacle.empty()) answer_for_rank(key, control::step::Kind::offer, {obstacle});
  return obstacle.empty();
}

void Transits::take(TransitKey key, const transit::Write&) {
  require(key, State::parked, State::copying);
  effects_.say(key, Word::copy);
}

// The target may be ready before this daemon has heard `copied`, or even `parked`.
void Transits::take(TransitKey key, const transit::Leave&) {
  const auto entry = transits_.find(key);
  if (entry == transits_.end()) fail(ErrorClass::other, "its process has ended");
  effects_.disown(key.index);
  entry->second.state = State::leaving;
  effects_.say(key, Word::leave);
}

void Transits::take(TransitKey key, const transit::Expect& order) {
  transits_[key] = {.state = State::examining, .dry_run = order.dry_run};
  report(key, transit::Expecting{effects_.open_doorway(key, order.newcomer)});
}

void Transits::take(TransitKey key, const transit::Restore& order) {
  transits_[key] = {.state = State::examining, .checkpoint = true};
  effects_.examine(key, order);
}

void Transits::take(TransitKey key, const transit::Rewind&) {
  require(key, State::ready, State::rewinding);
  effects_.say(key, Word::rewind);
}

void Transits::take(TransitKey key, const transit::Go& order) {
  require(key, State::ready, State::ready);
  effects_.say(key, Word::go);
  report(key, effects_.adopt(key, order, transits_.at(key).checkpoint));
  let_go(key);
}

void Transits::take(TransitKey key, const transit::Release& order) {
  let_go(key);
  if (!order.source) return report(key, transit::Released{});
  effects_.pass_step(key.index, {key.operation, control::step::Thaw{}});
}

// Events.

void Transits::connected(TransitKey key) {
  if (!advance(key, State::dialling, State::offered)) return;
  attempt(key, [&] {
    // The rank has had time to end.
    if (!may_offer(key)) return let_go(key);
    effects_.offer(key, {.dry_run = transits_.at(key).dry_run});
    effects_.say(key, Word::copy);
  });
}

void Transits::examined(TransitKey key) {
  if (!advance(key, State::examining, State::examined) || transits_.at(key).dry_run) return;
  transits_.at(key).state = State::rebuilding;
  attempt(key, [&] { effects_.start_restorer(key); });
}

// Only the end of a stream that follows `copied` is the end of an image.
void Transits::stored(TransitKey key, const control::ImageRecord& image) {
  const auto entry = transits_.find(key);
  if (entry == transits_.end() || entry->second.dry_run) return;
  if (entry->second.state != State::copied) return failed(key, "its image was cut short");
  attempt(key, [&] { report(key, transit::Saved{image, effects_.copy_input(key.index)}); });
}

void Transits::advanced(TransitKey key, std::uint64_t image_bytes) {
  const auto entry = transits_.find(key);
  if (entry == transits_.end() || entry->second.state == State::failed) return;
  Transit& transit = entry->second;
  transit.image_bytes = std::max(transit.image_bytes, image_bytes);
  report(key, transit::Progress{transit.image_bytes});
}

void Transits::heard(TransitKey key, Word word, std::uint64_t image_bytes,
                     const std::string& words) {
  const auto entry = transits_.find(key);
  if (entry == transits_.end()) return;
  if (word == Word::progress) return advanced(key, image_bytes);
  if (word == Word::copied) entry->second.image_bytes = image_bytes;
  if (key.way == Way::out) return hear_old_process(key, entry->second, word, words);
  hear_new_process(key, entry->second, word, words);
}

void Transits::hear_old_process(TransitKey key, Transit& transit, Word word,
                                const std::string& words) {
  if (transit.state == State::failed || transit.state == State::leaving) return;
  if (word == Word::parked && transit.state == State::offered) {
    transit.state = transit.checkpoint ? State::parked : State::copying;
    report(key, transit::Parked{});
  } else if (word == Word::copied && transit.state == State::copying) {
    transit.state = State::copied;
    if (transit.checkpoint) effects_.end_stream(key);
  } else if (word == Word::failed) {
    // The stream stays open, or its other end might be heard first, with a poorer cause.
    transit.state = State::failed;
    answer_for_rank(key, control::step::Kind::freeze, failure_lines(words));
  } else {
    failed(key, "its process spoke out of turn");
  }
}

void Transits::hear_new_process(TransitKey key, Transit& transit, Word word,
                                const std::string& words) {
  if (word == Word::ready && transit.state == State::rebuilding) {
    transit.state = State::ready;
    report(key, transit::Ready{});
  } else if (word == Word::rewound && transit.state == State::rewinding) {
    transit.state = State::ready;
    report(key, transit::Rewound{});
  } else if (word == Word::failed) {
    failed(key, words.substr(0, words.find_last_not_of('\n') + 1));
  } else {
    failed(key, "the new process spoke out of turn");
  }
}

// Of an old process that was not told to leave, the rank's own answer or its exit says more.
void Transits::hung_up(TransitKey key) {
  const auto entry = transits_.find(key);
  if (entry == transits_.end()) return;
  if (key.way == Way::in) return failed(key, "the new process has ended");
  if (entry->second.state == State::leaving) {
    transit::Departed departed = effects_.remove_rank(key.index);
    departed.bytes = entry->second.image_bytes;
    report(key, departed);
  }
  transits_.erase(entry);
  effects_.close(key);
}

void Transits::rank_exited(std::uint32_t index) {
  for (auto entry = transits_.begin(); entry != transits_.end();) {
    const TransitKey key = (entry++)->first;
    if (key.way == Way::out && key.index == index) hung_up(key);
  }
}

void Transits::failed(TransitKey key, const std::string& cause) {
  const auto entry = transits_.find(key);
  if (entry == transits_.end()) return;
  State& state = entry->second.state;
  if (state == State::failed || state == State::leaving) return;
  report(key, transit::Failed{cause});
  if (key.way == Way::in) return let_go(key);
  state = State::failed;
  effects_.end_stream(key);
}

void Transits::clear() {
  while (!transits_.empty()) let_go(transits_.begin()->first);
}

// Helpers.

bool Transits::advance(TransitKey key, State from, State to) {
  const auto entry = transits_.find(key);
  if (entry == transits_.end() || entry->second.state != from) return false;
  entry->second.state = to;
  return true;
}

void Transits::require(TransitKey key, State from, State to) {
  if (!advance(key, from, to)) fail(ErrorClass::other, "its process is not waiting any more");
}

void Transits::answer_for_rank(TransitKey key, control::step::Kind kind,
                               std::vector<std::string> failures) {
  effects_.report(control::StepDoneBy{key.index, {key.operation, kind, std::move(failures)}});
}

// A process that was told to leave is past recall, and reads no further.
void Transits::let_go(TransitKey key) {
  if (transits_.erase(key) == 0) return;
  if (key.way == Way::out) effects_.say(key, Word::resume);
  effects_.close(key);
}

void Transits::report(TransitKey key, const What& what) {
  effects_.report(control::TransitReport{key.operation, key.index, what});
}

}  // namespace shoal::runtime
