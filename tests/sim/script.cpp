#include "script.hpp"

#include <algorithm>
#include <map>
#include <tuple>

namespace shoal::sim {
namespace {

using Action = Step::Action;

// Each context has receives of one shape, so that none can take a message meant for another kind.
constexpr engine::ContextId any_tag_bit = 1;
constexpr engine::ContextId any_source_bit = 2;
constexpr engine::ContextId contested_context = 4;

class Author {
 public:
  Author(Chance& chance, const ScriptShape& shape)
      : chance_(chance),
        shape_(shape),
        spread_(chance.pick({1, 5, shape.messages})),
        tags_(chance.pick({1, 3, 50})),
        hot_receiver_(chance.one_in(3)) {}

  Script write() {
    for (int number = 0; number < shape_.messages; ++number) {
      script_.exchanges.push_back(new_exchange(number));
      place_steps(number);
    }
    std::ranges::stable_sort(placed_, {}, &Placed::place);
    script_.steps.resize(shape_.ranks);
    for (const Placed& one : placed_) script_.steps[one.rank].push_back(one.step);
    script_.incoming.resize(shape_.ranks);
    for (int number = 0; number < shape_.messages; ++number) {
      script_.incoming[script_.exchanges[number].to].push_back(number);
    }
    return std::move(script_);
  }

 private:
  struct Placed {
    int place;
    int rank;
    Step step;
  };

  Exchange new_exchange(int number) {
    Exchange exchange;
    exchange.from = chance_.below(shape_.ranks);
    exchange.to = hot_receiver_ && !chance_.one_in(4) ? 0 : chance_.below(shape_.ranks);
    const bool plain = shape_.relies_on_buffering;
    exchange.contested = !plain && chance_.one_in(12);
    const engine::ContextId context =
        exchange.contested ? contested_context : chance_.below(shape_.wildcard_sources ? 4 : 2);
    exchange.sent = {context, exchange.from, exchange.contested ? number : chance_.below(tags_)};
    exchange.wanted = exchange.sent;
    if (context & any_tag_bit) exchange.wanted.tag = engine::any_tag;
    if (context & any_source_bit) exchange.wanted.source = engine::any_source;
    if (!plain && chance_.one_in(6)) exchange.mode = engine::SendMode::synchronous;
    const int small = shape_.small_bytes_max;
    exchange.bytes =
        chance_.between(0, chance_.pick({0, 8, small, small, plain ? small : 4 * small}));
    exchange.capacity = chance_.one_in(10) ? chance_.between(0, exchange.bytes) : 4 * small;
    exchange.send_strided = chance_.one_in(5);
    exchange.receive_strided = chance_.one_in(5);
    return exchange;
  }

  void place_steps(int number) {
    const Exchange& exchange = script_.exchanges[number];
    const int sent = number;
    const int the_end = 10 * shape_.messages;
    add(sent, exchange.from, {Action::send, number});

    // Receives that name the same envelope are posted in the order of their sends.
    const auto [context, source, tag] = exchange.wanted;
    int& posted = last_posted_[{exchange.to, context, source, tag}];
    posted = std::max(
        posted,
        sent + (shape_.relies_on_buffering ? shape_.messages : chance_.between(-spread_, spread_)));
    const bool may_probe = posted >= sent && !exchange.contested && chance_.one_in(4);
    add(posted, exchange.to,
        {may_probe ? chance_.pick({Action::probe_and_receive, Action::claim_and_receive})
                   : Action::receive,
         number});

    if (exchange.contested) {
      const int cancelled = sent + chance_.below(spread_);
      add(cancelled, exchange.from, {Action::cancel_send, number});
      return add_wait(cancelled, exchange.from, Action::wait_for_send, number);
    }
    const int both_started = std::max(sent, posted);
    add_wait(both_started, exchange.to, Action::wait_for_receive, number);
    if (shape_.relies_on_buffering)
      return add(sent, exchange.from, {Action::wait_for_send, number});
    // A wildcard may take another's message first, and this one only with its last receive.
    add_wait(source == engine::any_source ? the_end : both_started, exchange.from,
             Action::wait_for_send, number);
  }

  void add_wait(int earliest, int rank, Action action, int number) {
    const bool from_outside = !shape_.relies_on_buffering && chance_.one_in(8);
    add(earliest + chance_.below(spread_), rank, {action, number, from_outside});
  }
  void add(int place, int rank, Step step) { placed_.push_back({place, rank, step}); }

  Chance& chance_;
  const ScriptShape& shape_;
  const int spread_;
  const int tags_;
  const bool hot_receiver_;
  Script script_;
  std::vector<Placed> placed_;
  std::map<std::tuple<int, engine::ContextId, int, int>, int> last_posted_;
};

}  // namespace

Script write_script(Chance& chance, const ScriptShape& shape) {
  return Author(chance, shape).write();
}

}  // namespace shoal::sim
