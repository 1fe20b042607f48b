// MPI's matching rules, in expected constant time.
//
// Nearly always the match is among the oldest few entries, and a look at those is quickest. When it
// is not, everything that waits is entered in hash tables, once, and the search goes by key.
#pragma once

#include <array>

#include "engine/fifo_table.hpp"
#include "engine/message.hpp"

namespace shoal::engine {

inline constexpr int scan_length_max = 8;

inline bool matches(Envelope wanted, Envelope message) {
  return wanted.context == message.context &&
         (wanted.source == message.source || wanted.source == any_source) &&
         (wanted.tag == message.tag || wanted.tag == any_tag);
}

inline int shape_of(Envelope wanted) {
  return (wanted.source == any_source ? 2 : 0) + (wanted.tag == any_tag ? 1 : 0);
}

// How a receive of that shape would name the message.
inline Envelope in_shape(Envelope message, int shape) {
  return {message.context, shape & 2 ? any_source : message.source,
          shape & 1 ? any_tag : message.tag};
}

class PostedReceives {
 public:
  bool empty() const { return recent_.empty() && indexed_.empty(); }

  void post(Transfer& receive) { recent_.push_back(receive); }

  // Removes and returns the oldest receive that matches, if any.
  Transfer* take(Envelope message) {
    if (first_if_matching(message)) return &recent_.pop_front();
    return empty() ? nullptr : search(message);
  }
  // It, if it is the oldest of all and in no index, so that it may simply be unlinked. Else null.
  Transfer* first_if_matching(Envelope message) const {
    const bool found =
        indexed_.empty() && !recent_.empty() && matches(recent_.front().envelope, message);
    return found ? &recent_.front() : nullptr;
  }

  void remove(Transfer& receive);
  template <class Action>
  void for_each(Action action) {
    for (List<Transfer>* list : {&indexed_, &recent_}) {
      for (Transfer& receive : *list) action(receive);
    }
  }
  template <class Test>
  std::vector<Transfer*> find_all(Test test) {
    std::vector<Transfer*> found;
    for_each([&](Transfer& receive) {
      if (test(receive)) found.push_back(&receive);
    });
    return found;
  }
  std::vector<Transfer*> posted_for(const Peer& peer) {
    return find_all([&](const Transfer& receive) { return receive.peer == &peer; });
  }
  void give_back_memory() { table_.give_back_memory(); }

 private:
  struct Access {
    static Envelope key(const Transfer& receive) { return receive.envelope; }
    static Alike<Transfer>& links(Transfer& receive) { return receive.alike; }
  };

  Transfer* search(Envelope message);
  Transfer* oldest_indexed(Envelope message) const;
  Transfer* oldest_recent(Envelope message);

  // Every indexed receive is older than every recent one.
  List<Transfer> recent_;
  List<Transfer> indexed_;
  FifoTable<Transfer, Access> table_;
  std::array<std::size_t, shape_count> indexed_by_shape_{};
  std::uint64_t next_number_ = 0;
};

class UnmatchedMessages {
 public:
  UnmatchedMessages();

  bool empty() const { return arrivals_.empty(); }
  List<Message, Arrival>& all() { return arrivals_; }

  void add(Message& message);
  // The oldest message that a receive for `wanted` matches, if any.
  Message* find(Envelope wanted) {
    if (empty()) return nullptr;
    return matches(wanted, arrivals_.front().envelope) ? &arrivals_.front() : search(wanted);
  }
  Message* find_announced(Envelope envelope, const Peer& from, std::uint32_t ticket);
  void remove(Message& message);
  void give_back_memory();

 private:
  struct Access {
    Envelope key(const Message& message) const { return in_shape(message.envelope, shape); }
    Alike<Message>& links(Message& message) const { return message.alike[shape]; }
    int shape = 0;
  };
  // A shape's table holds the messages that arrived before `first_left_out`, or all if that is
  // null.
  struct Index {
    FifoTable<Message, Access> table;
    Message* first_left_out = nullptr;
  };

  Message* search(Envelope wanted);
  void complete(Index& index);

  List<Message, Arrival> arrivals_;
  std::array<Index, shape_count> indexes_;
};

}  // namespace shoal::engine
