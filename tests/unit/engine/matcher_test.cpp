// The matcher against MPI's rule as it is written: search a list from the front.

#include "engine/matcher.hpp"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <algorithm>
#include <deque>
#include <random>

namespace shoal::engine {
namespace {

class Model {
 public:
  explicit Model(unsigned seed)
      : random_(seed),
        sources_(1 + below(5)),
        tags_(1 + below(60)),
        wildcard_odds_(2 + below(30)) {}

  // Receives and messages take turns to run ahead, so that both queues get long and then empty.
  void run() {
    for (int phase = 0; phase < 6; ++phase) {
      const int receive_share = 1 + below(9);
      for (int step = below(400); step > 0; --step) {
        if (below(12) == 0) {
          withdraw();
        } else if (below(10) < receive_share) {
          receive();
        } else {
          arrive();
        }
      }
    }
  }

 private:
  int below(int bound) { return static_cast<int>(random_() % bound); }
  Envelope any_envelope() { return {ContextId(below(2)), below(sources_), below(tags_)}; }

  static bool accepts(Envelope wanted, Envelope sent) {
    if (wanted.source == any_source) wanted.source = sent.source;
    if (wanted.tag == any_tag) wanted.tag = sent.tag;
    return wanted == sent;
  }

  template <class T, class Test>
  static T* take_first(std::vector<T*>& list, Test test) {
    const auto found = std::ranges::find_if(list, test);
    if (found == list.end()) return nullptr;
    T* element = *found;
    list.erase(found);
    return element;
  }

  void receive() {
    Envelope wanted = any_envelope();
    if (below(wildcard_odds_) == 0) wanted.source = any_source;
    if (below(wildcard_odds_) == 0) wanted.tag = any_tag;
    Message* expected =
        take_first(plain_messages_, [&](Message* one) { return accepts(wanted, one->envelope); });
    RC_ASSERT(unmatched_.find(wanted) == expected);
    if (expected) return unmatched_.remove(*expected);
    Transfer& transfer = transfers_.emplace_back();
    transfer.envelope = wanted;
    posted_.post(transfer);
    plain_receives_.push_back(&transfer);
  }

  void arrive() {
    const Envelope sent = any_envelope();
    Transfer* expected =
        take_first(plain_receives_, [&](Transfer* one) { return accepts(one->envelope, sent); });
    RC_ASSERT(posted_.take(sent) == expected);
    if (expected) return;
    Message& message = messages_.emplace_back();
    message.envelope = sent;
    unmatched_.add(message);
    plain_messages_.push_back(&message);
  }

  // As a cancel does, from anywhere in either queue.
  void withdraw() {
    const auto by_chance = [&](auto*) { return below(10) == 0; };
    if (Transfer* transfer = take_first(plain_receives_, by_chance)) posted_.remove(*transfer);
    if (Message* message = take_first(plain_messages_, by_chance)) unmatched_.remove(*message);
    posted_.give_back_memory();
    unmatched_.give_back_memory();
    RC_ASSERT(posted_.empty() == plain_receives_.empty());
    RC_ASSERT(unmatched_.empty() == plain_messages_.empty());
  }

  std::mt19937 random_;
  const int sources_;
  const int tags_;
  const int wildcard_odds_;
  std::deque<Transfer> transfers_;
  std::deque<Message> messages_;
  PostedReceives posted_;
  UnmatchedMessages unmatched_;
  std::vector<Transfer*> plain_receives_;
  std::vector<Message*> plain_messages_;
};

TEST(Matcher, AgreesWithPlainLists) {
  EXPECT_TRUE(
      rc::check([] { Model(*rc::gen::resize(100, rc::gen::arbitrary<unsigned>())).run(); }));
}

}  // namespace
}  // namespace shoal::engine
